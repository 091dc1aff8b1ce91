"""Writes the history. Making a change twice is the same as making it once."""

import math
import time
from collections.abc import Iterable, Sequence
from itertools import batched, chain

import msgspec

from streamer.storage.history import pruning
from streamer.storage.history.database import Database
from streamer.storage.history.edits import OwnEdit, RelayedEdit, digest_of, note_erased
from streamer.storage.history.latest import stored_names
from streamer.storage.history.numbers import NO_NUMBER, new_numbers
from streamer.storage.history.pages import Erasure
from streamer.storage.history.reader import device_id
from streamer.storage.history.stamps import Stamped, next_stamp
from streamer.timeline.changes import Change, Checkpoint, Erased

_encode = msgspec.json.Encoder().encode
_SAVE = """
    INSERT INTO devices (name, worker, heard, checkpoint, brief, stamp, number)
    SELECT column1, ?, column2, column3, column4, ?, column5 FROM (VALUES {rows}) WHERE true
    ON CONFLICT (name) DO UPDATE
    SET worker = excluded.worker, heard = excluded.heard, checkpoint = excluded.checkpoint,
        brief = excluded.brief, stamp = excluded.stamp, number = excluded.number
"""
# In one statement. After each, Python must wait for the serving thread to let it go on.
SAVED_AT_ONCE = 64
# A time in the future is from a clock that was wrong.
_KEEP_FROM = "UPDATE about SET kept_from = ?1 WHERE kept_from NOT BETWEEN ?1 AND ?2"


class HistoryWriter:
    """The writer of a history's file."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept_from = -math.inf

    def apply(self, changes: Iterable[Change]) -> None:
        """Make this process's own changes. An `Erased` makes the database's `scrub` due."""
        changes = list(changes)
        with self._database.transaction() as connection:
            for change, number in zip(changes, new_numbers(connection, len(changes)), strict=True):
                edit = OwnEdit(self._database, change.device, next_stamp(), number)
                edit.make(self._clipped(change))

    def merge(self, changes: Iterable[Stamped]) -> None:
        """Make other processes' changes. Their order and their repeats leave no mark."""
        with self._database.transaction() as connection:
            (kept_from,) = connection.execute("SELECT kept_from FROM about").fetchone()
            for stamp, change in changes:
                if kept := pruning.kept_part(change, kept_from):
                    RelayedEdit(self._database, change.device, stamp).make(kept)

    def merge_erasures(self, erasures: Sequence[Erasure], salt: str) -> None:
        """Erase the devices that the file with this salt has erased."""
        if not erasures:
            return
        with self._database.transaction() as connection:
            connection.execute("INSERT OR IGNORE INTO salts VALUES (?)", [salt])
            names = {digest_of(name, salt): name for name in stored_names(self._database)}
            for stamp, digest in erasures:
                if digest in names:
                    self.merge([(stamp, Erased(names[digest]))])
                note_erased(connection, digest, stamp, NO_NUMBER)

    def save(
        self, checkpoints: Sequence[Checkpoint], briefs: Sequence[bytes], worker: str | None
    ) -> None:
        """Store many checkpoints at once. A `worker` has yet to close their legs."""
        stamp = next_stamp()
        with self._database.transaction() as connection:
            numbers = new_numbers(connection, len(checkpoints))
            rows = [
                (one.device, one.heard, _encode(self._clipped(one)), brief, number)
                for one, brief, number in zip(checkpoints, briefs, numbers, strict=True)
            ]
            for some in batched(rows, SAVED_AT_ONCE, strict=False):
                query = _SAVE.format(rows=", ".join(["(?, ?, ?, ?, ?)"] * len(some)))
                connection.execute(query, [worker, stamp, *chain.from_iterable(some)])

    def save_snapshot(self, device: str, content: bytes, now: float) -> None:
        query = "REPLACE INTO snapshots SELECT id, ?, ? FROM devices WHERE name = ?"
        self._database.connection.execute(query, [now, content, device])

    def drop_snapshot(self, device: str) -> None:
        query = "DELETE FROM snapshots WHERE device IN (SELECT id FROM devices WHERE name = ?)"
        self._database.connection.execute(query, [device])

    def drop_snapshots(self, saved_before: float) -> None:
        self._database.connection.execute("DELETE FROM snapshots WHERE saved < ?", [saved_before])

    def erase(self, device: str) -> bool:
        """Remove every trace of the device from the file and its log. False if it had none."""
        with self._database.explaining():
            with self._database.transaction() as connection:
                is_known = device_id(connection, device) is not None
                kept = connection.execute("SELECT 1 FROM kept WHERE name = ?", [device]).fetchall()
                self.apply([Erased(device)])
            self._database.scrub_if_due()
        return is_known or bool(kept)

    def prune(self, before: float) -> bool:
        """Remove all that lies before a time in UTC. False if there was nothing."""
        self._kept_from = before
        with self._database.transaction() as connection:
            connection.execute(_KEEP_FROM, [before, time.time()])
            changes_so_far = connection.total_changes
            pruning.prune(connection, before)
            return connection.total_changes > changes_so_far

    def _clipped(self, change: Change) -> Change:
        """Each checkpoint of a long open leg would bring its pruned start back."""
        if isinstance(change, Checkpoint):
            return pruning.clipped(change, self._kept_from)
        return change
