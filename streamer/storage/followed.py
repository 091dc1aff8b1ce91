"""A file that other processes replace, read again only when it has changed."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class _Cached[Content](NamedTuple):
    stamp: tuple[int, ...]  # changes when the file does
    content: Content | None


class FollowedFile[Content]:
    """The content of a file, for the price of a `stat`. Any thread may ask."""

    def __init__(self, path: Path, read: Callable[[], Content | None]) -> None:
        self._path = path
        self._read = read
        self._cached: _Cached[Content] | None = None

    def content(self) -> Content | None:
        """None if there is no such file."""
        try:
            stat = self._path.stat()
        except FileNotFoundError, NotADirectoryError:
            return None
        stamp = (stat.st_ino, stat.st_mtime_ns, stat.st_size)
        cached = self._cached
        if cached is None or cached.stamp != stamp:
            cached = _Cached(stamp, self._read())
            self._cached = cached
        return cached.content

    def expire(self) -> None:
        """After a change by this process, which a coarse clock might not show."""
        self._cached = None
