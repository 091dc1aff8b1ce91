"""Does a history's writing on a thread of its own, so that nobody who serves waits for a disk."""

import logging
import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable

from streamer.formats.wallclock import DAY_S
from streamer.storage.history.database import Database
from streamer.storage.history.reader import History
from streamer.storage.history.summary.summariser import Summariser
from streamer.storage.history.writer import HistoryWriter
from streamer.threaded import Threaded

FLUSH_S = 0.25
SUMMARISE_S = 0.003  # at a time
SUMMARISE_SHARE = 0.005  # of a core, so that it never takes much from those who serve
PRUNE_S = 600.0
SCRUB_S = DAY_S  # between two rewritings of the file for what was pruned
COMPLAIN_S = 60.0
MAX_QUEUED = 200_000  # writes; a disk that has failed for so long loses the oldest

Write = Callable[[], object]

_FAULTS_OF_THE_FILE = (sqlite3.OperationalError, sqlite3.DatabaseError)  # and not their subclasses

log = logging.getLogger(__name__)


class BackgroundWriter(Threaded):
    """A queue of writes, and inside a `with` block the thread that makes them.

    Writes that fail stay in the queue, in order, and are tried again.
    """

    def __init__(self, database: Database, keep_days: float | None = None) -> None:
        super().__init__("history")
        database.check_writable()
        self.writer = HistoryWriter(database)
        self.after_flush: list[Write] = []  # called on the thread, outside any transaction
        self._database = database
        self._summariser = Summariser(History(database))
        self._keep_days = keep_days
        self._queue: deque[tuple[Write, Write | None]] = deque(maxlen=MAX_QUEUED)
        self._failed: list[tuple[Write, Write | None]] = []
        self._summarise_at = -math.inf
        self._pruned_at = -math.inf
        self._scrubbed_at = -math.inf
        self._has_pruned_since = False
        self._problem = ""
        self._has_failed = False  # in this flush
        self._logged_at = -math.inf

    def close(self) -> None:
        """Wait until all is written, also if it has no thread."""
        if self._thread.ident is None:
            self._stop.set()
            self.flush()
        else:
            self.__exit__()

    @property
    def is_stopping(self) -> bool:
        return self._stop.is_set()

    @property
    def is_behind(self) -> bool:
        """Whether writes have failed, and wait for another try."""
        return bool(self._failed)

    def add(self, write: Write, when_stored: Write | None = None) -> None:
        """From any thread. `write` may be called again, so twice must be the same as once."""
        self._queue.append((write, when_stored))

    def problems(self) -> list[str]:
        return [self._problem] if self._problem else []

    def flush(self) -> None:
        """Make all the writes that wait, in one transaction."""
        self._has_failed = False
        try:
            self._write_queued()
            for step in self.after_flush:
                step()
            self._database.scrub_if_due()
            self._prune_if_due()
            self._summarise_if_due()
        except Exception as error:  # the thread must outlive it, and say so
            self._report(error)
        if not self._has_failed:
            self._problem = ""

    def _run(self) -> None:
        while not self._stop.wait(FLUSH_S):
            self.flush()
        self.flush()
        self._database.close()

    def _write_queued(self) -> None:
        writes = self._failed + [self._queue.popleft() for _ in range(len(self._queue))]
        if not writes:
            return
        try:
            with self._database.transaction():
                for write, _ in writes:
                    self._try_whole(write)
        except sqlite3.Error:
            self._failed = writes[-MAX_QUEUED:]
            raise
        self._failed = []
        for _, when_stored in writes:
            if when_stored:
                self._try(when_stored)

    def _try_whole(self, write: Write) -> None:
        """Only a fault of the file is worth another try. Any other must not cost the rest."""
        connection = self._database.connection
        connection.execute("SAVEPOINT write")
        try:
            write()
        except Exception as error:
            if type(error) in _FAULTS_OF_THE_FILE:
                raise
            connection.execute("ROLLBACK TO write")
            self._report(error)
        connection.execute("RELEASE write")

    def _try(self, step: Write) -> None:
        try:
            step()
        except Exception as error:
            self._report(error)

    def _summarise_if_due(self) -> None:
        if time.monotonic() >= self._summarise_at:
            began = time.thread_time()
            self._summariser.work(SUMMARISE_S)
            self._summarise_at = time.monotonic() + (time.thread_time() - began) / SUMMARISE_SHARE

    def _prune_if_due(self) -> None:
        now = time.monotonic()
        if self._keep_days is None or now - self._pruned_at < PRUNE_S:
            return
        self._has_pruned_since |= self.writer.prune(time.time() - self._keep_days * DAY_S)
        # Deleted rows are overwritten at once. Only copies from moves between pages can be left.
        if self._has_pruned_since and now - self._scrubbed_at >= SCRUB_S:
            self._database.scrub()
            self._scrubbed_at = now
            self._has_pruned_since = False
        elif self._has_pruned_since:
            self._database.empty_log()
        self._pruned_at = now

    def _report(self, error: Exception) -> None:
        self._has_failed = True
        is_of_file = isinstance(error, sqlite3.Error)
        cause = str(error) if is_of_file else f"an internal error ({type(error).__name__})"
        self._problem = f"the history is not being written: {cause}"
        if time.monotonic() - self._logged_at >= COMPLAIN_S:
            self._logged_at = time.monotonic()
            bug = None if is_of_file else error
            log.error("Cannot write %s: %s.", self._database.path, cause, exc_info=bug)
