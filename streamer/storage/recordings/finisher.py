"""Does the work on closed files, on a thread of its own and when there is time for it."""

import math
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from streamer.storage.recordings import layout
from streamer.storage.recordings.compression import compress, decode_shed, finish_abandoned

CALM_S = 10.0  # with no shed message, after which an overload has passed
SHED_SILENCE_S = 30.0  # after which no writer adds to a file of shed messages


class Finisher:
    """The compressor of parts and decoder of shed messages. Call it from one thread."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._thread = ThreadPoolExecutor(1, "compressor")
        self._stopping = False
        self._shed_at = -math.inf
        self._shed_parts: deque[Path] = deque()
        self._found: deque[Path] = deque()  # of earlier runs, or of another worker
        self._decoding: Future[None] | None = None

    @property
    def is_calm(self) -> bool:
        return time.monotonic() - self._shed_at >= CALM_S

    def start(self) -> None:
        self._thread.submit(self._found.extend, layout.shed_parts(self._folder))
        self._thread.submit(finish_abandoned, self._folder, self._is_interrupted)

    def close(self) -> None:
        """Wait until all finished parts are compressed. Shed messages wait for the next start."""
        self._stopping = True
        self._thread.shutdown()

    def finish(self, part: Path) -> None:
        if layout.is_shed(part):
            self._shed_parts.append(part)
        else:
            self._thread.submit(compress, part)

    def note_shedding(self) -> None:
        self._shed_at = time.monotonic()

    def use_spare_time(self) -> None:
        idle = self._decoding is None or self._decoding.done()
        if idle and self.is_calm and (self._shed_parts or self._found):
            self._decoding = self._thread.submit(self._decode)

    def _is_interrupted(self) -> bool:
        return self._stopping or not self.is_calm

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
