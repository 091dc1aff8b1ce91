"""Shows how far long work has come."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PLAIN_PROGRESS_S = 5.0

log = logging.getLogger(__name__)


@contextmanager
def progress(task: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. A terminal gets a bar; a log, a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(
            console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
        ) as bar:
            number = bar.add_task(escape(task if task.isprintable() else ascii(task)), total=1)
            yield lambda share: bar.update(number, completed=share)
        return
    said_at = time.monotonic()

    def say(share: float) -> None:
        nonlocal said_at
        if time.monotonic() - said_at >= PLAIN_PROGRESS_S:
            said_at = time.monotonic()
            log.info("%s: %d%%", task, 100 * share)

    yield say
