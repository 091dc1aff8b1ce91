"""Reads recordings on another core, while the engine is loading and while it works."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from streamer.errors import StreamerError
from streamer.formats.files.ordering import (
    Ordering,
    OutOfOrderError,
    ensuring_order,
    trusting_order,
)
from streamer.formats.files.rows import OnProgress
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.inputs.paths import read_chunks
from streamer.inputs.sources import Source

# A day at 100 Hz, in 170 MB, which can then be read while the engine loads.
PIECES_AHEAD = 32
PIECE_SAMPLES = 2**18


class _Piece(NamedTuple):
    recording: Recording
    share_read: float  # of its file


_Item = _Piece | StreamerError | OutOfOrderError | None  # an error or None ends a reading


class ReadAhead:
    """A reader of several files in turn, which stays ahead of its caller in a `with` block."""

    def __init__(self, sources: Sequence[Source], hints: Hints, trust_order: bool = False) -> None:
        """With `trust_order`, a file's chunks come before it is known to be in time order.

        If it is not, `next_file` raises OutOfOrderError, and the next call gives it again, sorted.
        """
        self._items = _items(sources, hints, trust_order)
        self._reader = ThreadPoolExecutor(1)
        self._coming = deque(self._read_next() for _ in range(PIECES_AHEAD))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.shutdown(cancel_futures=True)

    def next_file(self, progress: OnProgress | None = None) -> Iterator[Recording]:
        """Take all of its chunks before asking for another file."""
        while True:
            self._coming.append(self._read_next())
            item = self._coming.popleft().result()
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            if progress:
                progress(item.share_read)
            yield item.recording

    def _read_next(self) -> Future[_Item]:
        return self._reader.submit(next, self._items, None)


def _items(sources: Sequence[Source], given: Hints, trust_order: bool) -> Iterator[_Item]:
    for source in sources:
        path = source.path
        hints = source.hints(given)
        try:
            if trust_order and _can_be_read_twice(path):
                yield from _pieces_on_trust(path, hints)
            else:
                yield from _pieces(path, hints, ensuring_order)
        except StreamerError as error:
            yield error
        else:
            yield None


def _can_be_read_twice(path: Path) -> bool:
    """A pipe cannot."""
    with suppress(OSError):
        return path.is_file() or path.is_dir()
    return False


def _pieces_on_trust(path: Path, hints: Hints) -> Iterator[_Item]:
    try:
        yield from _pieces(path, hints, trusting_order)
    except OutOfOrderError:
        yield OutOfOrderError()
        yield from _pieces(path, hints, ensuring_order)


def _pieces(path: Path, hints: Hints, ordering: Ordering) -> Iterator[_Piece]:
    share_read = 0.0

    def note_progress(share: float) -> None:
        nonlocal share_read
        share_read = share

    for chunk in read_chunks(path, hints, note_progress, ordering):
        for start in range(0, len(chunk.t), PIECE_SAMPLES):
            yield _Piece(chunk.rows(slice(start, start + PIECE_SAMPLES)), share_read)
