"""The history's file: its tables, its version, and a connection for each thread."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamer.errors import StreamerError
from streamer.storage.durable import PRIVATE_FILE
from streamer.storage.state import changing_state

FORMAT = 1
FILE = "history.sqlite"
BUSY_S = 60.0

_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS devices (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    worker TEXT,      -- that serves it and has yet to close its leg
    heard REAL,       -- UTC
    checkpoint BLOB,  -- JSON: its state, its clock and its open leg
    brief BLOB        -- what the engine needs to carry that leg on
);
CREATE TABLE IF NOT EXISTS spans (
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE,
    layer TEXT NOT NULL,
    end REAL NOT NULL,
    start REAL NOT NULL,
    entry BLOB NOT NULL,  -- JSON
    PRIMARY KEY (device, layer, end)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS labels (
    id INTEGER PRIMARY KEY,  -- rises in the order of arrival
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE,
    start REAL NOT NULL,
    mode TEXT NOT NULL,
    until REAL,
    correction INTEGER NOT NULL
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
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Database:
    """The SQLite file. Any thread may use it, and several processes may share it."""

    def __init__(self, state: Path) -> None:
        self.path = state / FILE
        self._threads = threading.local()
        if not self.path.exists():
            with changing_state(state):  # SQLite gives its log the file's own permissions
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, PRIVATE_FILE))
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

    @property
    def connection(self) -> sqlite3.Connection:
        """This thread's own."""
        if not hasattr(self._threads, "connection"):
            connection = sqlite3.connect(self.path, BUSY_S, isolation_level=None)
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
            raise StreamerError(
                f"cannot use the history in {self.path} ({error}): "
                "check the disk, or move the file away to start afresh"
            ) from None

    def scrub(self) -> None:
        """Leave nothing that was deleted in the file's free space or in its log."""
        self.connection.execute("VACUUM")
        busy, _, _ = self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise sqlite3.OperationalError("another program keeps reading it")

    def close(self) -> None:
        """Close this thread's connection."""
        self.connection.close()
        del self._threads.connection
