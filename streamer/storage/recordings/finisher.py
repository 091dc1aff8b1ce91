"""Does the work on closed files, on a thread of its own and when there is time for it."""

import math
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from streamer.storage.recordings import layout
from streamer.storage.recordings.compression import (
    ABANDONED_S,
    add_missing_indexes,
    compress,
    compress_abandoned,
    decode_shed,
)

CALM_S = 10.0  # with no shed message, after which an overload has passed
SHED_SILENCE_S = 30.0  # after which no writer adds to a file of shed messages
STOP_S = 2.0  # for which a stop goes on compressing


class Finisher:
    """The compressor of parts and decoder of shed messages. Call it from one thread."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._thread = ThreadPoolExecutor(1, "compressor")
        self._stopped_at = math.inf
        self._look_again_at = math.inf
        self._shed_at = -math.inf
        self._shed_parts: deque[Path] = deque()
        self._found: deque[Path] = deque()  # of earlier runs, or of another worker
        self._decoding: Future[None] | None = None

    @property
    def is_calm(self) -> bool:
        return time.monotonic() - self._shed_at >= CALM_S

    def start(self) -> None:
        self._thread.submit(self._found.extend, layout.shed_parts(self._folder))
        self._thread.submit(compress_abandoned, self._folder, self._is_stopping)
        self._thread.submit(add_missing_indexes, self._folder, self._is_interrupted)
        # Until then, what the last run left could be another worker's live captures.
        self._look_again_at = time.monotonic() + ABANDONED_S

    def close(self) -> None:
        """Compress for a little longer. The rest, and shed messages, wait for the next run."""
        self._stopped_at = time.monotonic()
        self._thread.shutdown()

    def finish(self, part: Path) -> None:
        if layout.is_shed(part):
            self._shed_parts.append(part)
        else:
            self._thread.submit(compress, part, self._is_out_of_time)

    def note_shedding(self) -> None:
        self._shed_at = time.monotonic()

    def use_spare_time(self) -> None:
        if self.is_calm and time.monotonic() > self._look_again_at:
            self._look_again_at = math.inf
            self._thread.submit(compress_abandoned, self._folder, self._is_stopping)
        idle = self._decoding is None or self._decoding.done()
        if idle and self.is_calm and (self._shed_parts or self._found):
            self._decoding = self._thread.submit(self._decode)

    def _is_stopping(self) -> bool:
        return self._stopped_at < math.inf

    def _is_out_of_time(self) -> bool:
        return time.monotonic() - self._stopped_at >= STOP_S

    def _is_interrupted(self) -> bool:
        return self._is_stopping() or not self.is_calm

    def _decode(self) -> None:
        while self._found and _is_closed(self._found[0]):
            self._shed_parts.append(self._found.popleft())
        self._found.rotate(-1)
        while self._shed_parts and not self._is_interrupted():
            part = self._shed_parts.popleft()
            if not decode_shed(part, self._is_interrupted):
                self._shed_parts.append(part)


def _is_closed(part: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - part.stat().st_mtime > 2 * SHED_SILENCE_S
    return True
