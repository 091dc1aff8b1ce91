"""Reads recordings on another core, while the engine is loading and while it works."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from streamer.errors import StreamerError
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.inputs.paths import read_chunks

PIECES, PIECE_SAMPLES = 48, 2**16  # under 100 MB in all

_Piece = (
    tuple[Recording, float] | StreamerError | None
)  # with the share of its file that is read; None ends a file


class ReadAhead:
    def __init__(self, paths: Sequence[Path], hints: Hints) -> None:
        self._pieces, self._reader = _pieces(paths, hints), ThreadPoolExecutor(1)
        self._coming = deque(self._reader.submit(next, self._pieces, None) for _ in range(PIECES))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.shutdown(cancel_futures=True)

    def next_file(self, progress: Callable[[float], object] = float) -> Iterator[Recording]:
        """Take all of its chunks before asking for another file."""
        while True:
            self._coming.append(self._reader.submit(next, self._pieces, None))
            if (piece := self._coming.popleft().result()) is None:
                return
            if isinstance(piece, StreamerError):
                raise piece
            progress(piece[1])
            yield piece[0]


def _pieces(paths: Sequence[Path], hints: Hints) -> Iterator[_Piece]:
    for path in paths:
        share = deque([0.0], maxlen=1)
        try:
            for chunk in read_chunks(path, hints, share.append):
                for start in range(0, len(chunk.t), PIECE_SAMPLES):
                    yield chunk.rows(slice(start, start + PIECE_SAMPLES)), share[0]
        except StreamerError as error:
            yield error
        else:
            yield None
