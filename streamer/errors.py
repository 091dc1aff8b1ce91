"""The one exception that a user's mistake raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class StreamerError(ValueError):
    """Bad input. The message is one line that names the cause and the fix."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put the subject, such as a file's name, in front of any error raised inside."""
    try:
        yield
    except StreamerError as error:
        raise StreamerError(f"{subject}: {error}") from None
