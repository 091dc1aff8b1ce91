"""The history's file: its tables, its version, and a connection for each thread."""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streamer.errors import StreamerError
from streamer.storage.durable import PRIVATE_FILE, PRIVATE_FOLDER
from streamer.storage.history.summary import tables as summary
from streamer.storage.state import changing_state

FORMAT = 1
FILE = "history.sqlite"
BUSY_S = 60.0
RETRY_S = 0.05
_MAY_NOT_WRITE = "let this user write in its folder, or choose another with --state"
_FIXES = {
    sqlite3.SQLITE_READONLY: _MAY_NOT_WRITE,
    sqlite3.SQLITE_CANTOPEN: _MAY_NOT_WRITE,
    sqlite3.SQLITE_BUSY: "close the program that holds it, and try again",
    sqlite3.SQLITE_FULL: "free some space",
}

_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS about (  -- one row
    salt TEXT NOT NULL,
    unscrubbed INTEGER NOT NULL DEFAULT 0,  -- erasures whose bytes may still be in the file
    number INTEGER NOT NULL DEFAULT 0,  -- the last that a row was given; see numbers.py
    kept_from REAL NOT NULL DEFAULT -9e999  -- UTC; what lies before has been pruned
);
INSERT INTO about (salt) SELECT hex(randomblob(16)) WHERE NOT EXISTS (SELECT 1 FROM about);
CREATE TABLE IF NOT EXISTS erased (  -- so that a change on its way brings no device back
    digest BLOB PRIMARY KEY,  -- of the salt and the name
    stamp INTEGER NOT NULL,
    number INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS salts (  -- of the other files whose digests are in `erased`
    salt TEXT PRIMARY KEY
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS received (  -- ranges of other files' numbers, which never touch
    source TEXT NOT NULL,
    after INTEGER NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (source, after)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS devices (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    worker TEXT,      -- that serves it and has yet to close its leg
    heard REAL,       -- UTC
    checkpoint BLOB,  -- JSON: its state, its clock and its open leg
    brief BLOB,       -- what the engine needs to carry that leg on
    stamp INTEGER NOT NULL DEFAULT 0,
    number INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS spans (
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE,
    layer TEXT NOT NULL,
    end REAL NOT NULL,
    start REAL NOT NULL,
    entry BLOB NOT NULL,  -- JSON
    stamp INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (device, layer, end)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS labels (
    id INTEGER PRIMARY KEY,
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE,
    start REAL NOT NULL,
    mode TEXT NOT NULL,
    until REAL,
    correction INTEGER NOT NULL,
    stamp INTEGER NOT NULL,  -- rises in the order in which they were given
    number INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS labels_by_start ON labels (device, start);
CREATE TABLE IF NOT EXISTS snapshots (  -- all of an idle device's state in the engine
    device INTEGER PRIMARY KEY REFERENCES devices ON DELETE CASCADE,
    saved REAL NOT NULL,
    content BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS kept (  -- samples that came out of order, for two days
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    offset REAL NOT NULL,
    saved REAL NOT NULL,
    purpose TEXT NOT NULL,
    size INTEGER NOT NULL,
    samples BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS kept_by_start ON kept (name, start);
CREATE INDEX IF NOT EXISTS erased_by_number ON erased (number) WHERE number != 0;
CREATE INDEX IF NOT EXISTS devices_by_number ON devices (number) WHERE number != 0;
CREATE INDEX IF NOT EXISTS spans_by_number ON spans (number) WHERE number != 0;
CREATE INDEX IF NOT EXISTS labels_by_number ON labels (number) WHERE number != 0;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Database:
    """The SQLite file. Any thread may use it, and several processes may share it."""

    def __init__(self, state: Path) -> None:
        self.path = state / FILE
        self._threads = threading.local()
        _make_private(self.path)
        with self.explaining():
            (version,) = self.connection.execute("PRAGMA user_version").fetchone()
            if not version:
                with changing_state(state):  # a change of journal does not wait for other writers
                    self.connection.execute("PRAGMA journal_mode = WAL")
                    self.connection.executescript(_TABLES)
            if version > FORMAT:
                raise StreamerError(
                    f"{self.path} has format {version}, and this version reads up to {FORMAT}: "
                    "upgrade streamer"
                )
            summary.add_if_missing(self.connection)
            self.salt: str = self.connection.execute("SELECT salt FROM about").fetchone()[0]
        # The same in every process that has this file, and another in a copy of it.
        identity = f"{self.salt}:{self.path.stat().st_ino}"
        self.identity = hashlib.sha256(identity.encode()).hexdigest()[:16]

    @property
    def connection(self) -> sqlite3.Connection:
        """This thread's own."""
        if not hasattr(self._threads, "connection"):
            connection = sqlite3.connect(self.path, timeout=BUSY_S, isolation_level=None)
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA synchronous = NORMAL")
            self._threads.connection = connection
        return self._threads.connection

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[sqlite3.Connection]:
        """All of the block's changes or none, and one state of the file for all of its reads."""
        connection = self.connection
        if connection.in_transaction:
            yield connection
            return
        connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        with connection:
            yield connection

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            fix = _FIXES.get(code, "check the disk, or move the file away to start afresh")
            raise StreamerError(f"cannot use the history in {self.path} ({error}): {fix}") from None

    def check_writable(self) -> None:
        """SQLite opens a file that it may not write without a word."""
        with self.explaining(), self.transaction() as connection:
            connection.execute("UPDATE about SET salt = salt")

    def note_erasure(self) -> None:
        """In the erasure's own transaction, so that a kill cannot cost the scrub."""
        self.connection.execute("UPDATE about SET unscrubbed = unscrubbed + 1")

    def scrub_if_due(self) -> None:
        if self._unscrubbed():
            self.scrub()

    def scrub(self) -> None:
        """Leave nothing that was deleted in the file's free space or in its log."""
        erasures = self._unscrubbed()
        self.connection.execute("VACUUM")
        self.empty_log()
        self.connection.execute("UPDATE about SET unscrubbed = 0 WHERE unscrubbed = ?", [erasures])

    def empty_log(self) -> None:
        """The log holds pages as they were before a deletion."""
        deadline = time.monotonic() + BUSY_S
        # SQLite waits for readers and writers, but not for another process that does this.
        while self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                raise sqlite3.OperationalError("another program keeps reading it")
            time.sleep(RETRY_S)

    def close(self) -> None:
        """Close this thread's connection."""
        self.connection.close()
        del self._threads.connection

    def _unscrubbed(self) -> int:
        return self.connection.execute("SELECT unscrubbed FROM about").fetchone()[0]


def _make_private(path: Path) -> None:
    """Make the file if there is none. SQLite gives a new log the file's own permissions."""
    folder = path.parent
    if not os.path.exists(path):  # noqa: PTH110, since Path's raises in a closed folder
        with suppress(OSError):
            if not any(folder.iterdir()):  # one that is in other use stays as it is
                folder.chmod(folder.stat().st_mode & PRIVATE_FOLDER)
        with changing_state(folder):
            # Only ever a new file: closing one that is in use would drop SQLite's locks.
            with suppress(FileExistsError):
                path.touch(PRIVATE_FILE, exist_ok=False)
    for one in folder.glob(f"{FILE}*"):  # they may have come from a backup
        with suppress(OSError):
            if one.is_file():
                one.chmod(one.stat().st_mode & PRIVATE_FILE)
