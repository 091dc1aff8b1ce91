"""Does a history's writing on a thread of its own, so that nobody who serves waits for a disk."""

import logging
import math
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Self

from streamer.formats.wallclock import DAY_S
from streamer.storage.history.database import Database
from streamer.storage.history.writer import HistoryWriter

FLUSH_S = 0.25
PRUNE_S = 600.0
COMPLAIN_S = 60.0
MAX_QUEUED = 200_000  # writes; a disk that has failed for so long loses the oldest

Write = Callable[[], object]

log = logging.getLogger(__name__)


class BackgroundWriter:
    """A queue of writes, and inside a `with` block the thread that makes them.

    Writes that fail stay in the queue, in order, and are tried again.
    """

    def __init__(self, database: Database, keep_days: float | None = None) -> None:
        self.writer = HistoryWriter(database)
        self.after_flush: list[Write] = []  # called on the thread, outside any transaction
        self._database = database
        self._keep_days = keep_days
        self._queue: deque[tuple[Write, Write | None]] = deque(maxlen=MAX_QUEUED)
        self._pruned_at = -math.inf
        self._problem = ""
        self._logged_at = -math.inf
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, name="history")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    @property
    def is_stopping(self) -> bool:
        return self._stop.is_set()

    def add(self, write: Write, when_stored: Write | None = None) -> None:
        """From any thread. `write` may be called again, so twice must be the same as once."""
        self._queue.append((write, when_stored))

    def problems(self) -> list[str]:
        return [self._problem] if self._problem else []

    def flush(self) -> None:
        """Make all the writes that wait, in one transaction."""
        try:
            self._write_queued()
            for step in self.after_flush:
                step()
            self._prune_if_due()
            self._problem = ""
        except Exception as error:  # the thread must outlive it, and say so
            self._report(error)

    def _keep_flushing(self) -> None:
        while not self._stop.wait(FLUSH_S):
            self.flush()
        self.flush()
        self._database.close()

    def _write_queued(self) -> None:
        writes = [self._queue.popleft() for _ in range(len(self._queue))]
        if not writes:
            return
        try:
            with self._database.transaction():
                for write, _ in writes:
                    self._try(write)
        except sqlite3.Error:
            self._queue.extendleft(reversed(writes))
            raise
        for _, when_stored in writes:
            if when_stored:
                self._try(when_stored)

    def _try(self, write: Write) -> None:
        """Only a fault of the file is worth another try. Any other must not cost the rest."""
        try:
            write()
        except sqlite3.OperationalError:
            raise
        except Exception as error:
            self._report(error)

    def _prune_if_due(self) -> None:
        if self._keep_days is not None and time.monotonic() - self._pruned_at >= PRUNE_S:
            self.writer.prune(time.time() - self._keep_days * DAY_S)
            self._pruned_at = time.monotonic()

    def _report(self, error: Exception) -> None:
        is_of_file = isinstance(error, sqlite3.Error)
        cause = str(error) if is_of_file else f"an internal error ({type(error).__name__})"
        self._problem = f"the history is not being written: {cause}"
        if time.monotonic() - self._logged_at >= COMPLAIN_S:
            self._logged_at = time.monotonic()
            bug = None if is_of_file else error
            log.error("Cannot write %s: %s.", self._database.path, cause, exc_info=bug)
