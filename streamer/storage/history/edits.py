"""What each kind of change does to the history's tables.

Every row has the stamp of the change that wrote it. A change that came through a broker may be a
repeat, or behind newer ones, so it leaves alone the rows that are as new as itself.
"""

import hashlib
import sqlite3
from collections.abc import Sequence

import msgspec

from streamer.storage.history.database import Database
from streamer.storage.history.numbers import NO_NUMBER
from streamer.storage.history.reader import device_id
from streamer.storage.history.rows import LayerRows, in_sequence
from streamer.storage.history.summary import tables as summary
from streamer.timeline.changes import Change, Checkpoint, Classified, Erased, Labelled, Revised
from streamer.timeline.labels import GivenLabel
from streamer.timeline.spans import Span, united, without

UNFINISHED = 0  # the stamp of an open leg whose end never came
_ABOVE_ALL = 2**62

_encode = msgspec.json.Encoder().encode
_decode_checkpoint = msgspec.json.Decoder(Checkpoint).decode


def digest_of(device: str, salt: str) -> bytes:
    return hashlib.sha256(f"{salt}/{device}".encode()).digest()[:16]


def note_erased(connection: sqlite3.Connection, digest: bytes, stamp: int, number: int) -> None:
    query = """
        INSERT INTO erased VALUES (?1, ?2, ?3)
        ON CONFLICT (digest) DO UPDATE SET stamp = max(stamp, ?2), number = max(number, ?3)
    """
    connection.execute(query, [digest, stamp, number])


class OwnEdit:
    """One change of this process's own, which replaces whatever is there."""

    def __init__(self, database: Database, device: str, stamp: int, number: int) -> None:
        self._database = database
        self._connection = database.connection
        self._device = device
        self._stamp = stamp
        self._number = number
        self._yields_from = _ABOVE_ALL  # rows with this stamp or a higher one stay

    def make(self, change: Change) -> None:
        match change:
            case Checkpoint():
                self._save(change)
            case Classified():
                self._replace("legs", change.legs)
                self._replace("holes", change.holes)
            case Revised():
                self._replace("late_legs", change.legs, also_under=change.samples)
                self._replace("late_samples", change.samples)
            case Labelled():
                self._label(change.label)
            case Erased():
                self._erase()

    def _id(self) -> int:
        self._connection.execute("INSERT OR IGNORE INTO devices (name) VALUES (?)", [self._device])
        found = device_id(self._connection, self._device)
        assert found is not None
        return found

    def _rows(self, layer: str) -> LayerRows:
        return LayerRows(self._connection, self._id(), layer)

    def _save(self, checkpoint: Checkpoint) -> None:
        query = """
            INSERT INTO devices (name, heard, checkpoint, stamp, number) VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT (name) DO UPDATE SET heard = ?2, checkpoint = ?3, stamp = ?4, number = ?5
        """
        values = [self._device, checkpoint.heard, _encode(checkpoint), self._stamp, self._number]
        self._connection.execute(query, values)

    def _replace(
        self, layer: str, entries: Sequence[Span], also_under: Sequence[Span] = ()
    ) -> None:
        cleared = united([*entries, *also_under])
        if not cleared:
            return
        rows = self._rows(layer)
        newer = self._newer(layer, Span(cleared[0].start, cleared[-1].end))
        for span in cleared:
            for row in rows.touching(span):
                if row.stamp == UNFINISHED:
                    rows.remove(row.entry)
        rows.clear(without(cleared, newer))
        rows.add(without(in_sequence(entries), newer), self._stamp, self._number)

    def _newer(self, layer: str, span: Span) -> list[Span]:
        """The time in which newer changes have had their say."""
        rows = self._rows(layer).touching(span)
        if layer == "late_legs":  # they may have left no leg there
            samples = self._rows("late_samples").touching(span)
            # The samples of this very change may have come ahead of its legs.
            rows += [row for row in samples if row.stamp != self._stamp]
        return united(row.entry for row in rows if row.stamp >= self._yields_from)

    def _label(self, label: GivenLabel) -> None:
        """A label that is given again takes a new place in the order."""
        same = "FROM labels WHERE device = ? AND start = ? AND until IS ? AND correction = ?"
        key = [self._id(), label.start, label.until, label.correction]
        self._connection.execute(f"DELETE {same} AND stamp < ?", [*key, self._yields_from])
        query = f"""
            INSERT INTO labels (device, start, until, correction, mode, stamp, number)
            SELECT ?, ?, ?, ?, ?, ?, ? WHERE NOT EXISTS (SELECT 1 {same})
        """
        self._connection.execute(query, [*key, label.mode, self._stamp, self._number, *key])

    def _erase(self) -> None:
        """What the device has sent since, if it has come back, stays."""
        connection = self._connection
        changes_so_far = connection.total_changes
        values = {
            "name": self._device,
            "id": device_id(connection, self._device),
            "spared": self._yields_from,
        }
        for query in _ERASE:
            connection.execute(query, values)
        if connection.total_changes > changes_so_far:
            self._database.note_erasure()
        note_erased(connection, self._digest(), self._stamp, self._number)

    def _digest(self) -> bytes:
        return digest_of(self._device, self._database.salt)


_ERASE = [
    *summary.ERASE,
    "DELETE FROM kept WHERE name = :name",
    "DELETE FROM snapshots WHERE device = :id",
    "DELETE FROM spans WHERE device = :id AND stamp < :spared",
    "DELETE FROM labels WHERE device = :id AND stamp < :spared",
    """
    UPDATE devices SET worker = NULL, heard = NULL, checkpoint = NULL, brief = NULL
    WHERE id = :id AND stamp < :spared
    """,
    """
    DELETE FROM devices WHERE id = :id AND checkpoint IS NULL
    AND NOT EXISTS (SELECT 1 FROM spans WHERE device = :id)
    AND NOT EXISTS (SELECT 1 FROM labels WHERE device = :id)
    """,
]


class RelayedEdit(OwnEdit):
    """One change that came through a broker, which yields to newer ones."""

    def __init__(self, database: Database, device: str, stamp: int) -> None:
        super().__init__(database, device, stamp, NO_NUMBER)
        self._yields_from = stamp

    def make(self, change: Change) -> None:
        if device_id(self._connection, self._device) is None:
            self._adopt_erasures()
        query = "SELECT 1 FROM erased WHERE digest = ? AND stamp >= ?"
        if not self._connection.execute(query, [self._digest(), self._stamp]).fetchone():
            super().make(change)

    def _adopt_erasures(self) -> None:
        """Another file's erasure may have come while this one did not know the device's name."""
        query = "SELECT stamp FROM erased WHERE digest = ?"
        for (salt,) in self._connection.execute("SELECT salt FROM salts").fetchall():
            if row := self._connection.execute(query, [digest_of(self._device, salt)]).fetchone():
                note_erased(self._connection, self._digest(), row[0], NO_NUMBER)

    def _save(self, checkpoint: Checkpoint) -> None:
        """`heard` counts first, since a device's former worker may say late that it is stale."""
        query = """
            SELECT heard, stamp, checkpoint, brief IS NOT NULL FROM devices
            WHERE name = ? AND checkpoint IS NOT NULL
        """
        if row := self._connection.execute(query, [self._device]).fetchone():
            heard, stamp, stored, was_served_here = row
            if (heard, stamp) >= (checkpoint.heard, self._stamp):
                return
            self._keep_unfinished(_decode_checkpoint(stored).leg, checkpoint.leg)
            if was_served_here:
                self._hand_over()
        super()._save(checkpoint)

    def _keep_unfinished(self, leg: Span | None, successor: Span | None) -> None:
        """If the message that finished a leg was lost, its last checkpoint is the next best."""
        if leg is None or (successor and successor.start <= leg.start < successor.end):
            return
        if successor and leg.start < successor.start < leg.end:
            leg = leg.part(leg.start, successor.start)
        rows = self._rows("legs")
        if not rows.touching(leg):
            rows.add([leg], UNFINISHED, NO_NUMBER)

    def _hand_over(self) -> None:
        """What a worker in this file has saved of the device no longer fits its checkpoint."""
        key = [self._id()]
        query = "UPDATE devices SET worker = NULL, brief = NULL WHERE id = ?"
        self._connection.execute(query, key)
        self._connection.execute("DELETE FROM snapshots WHERE device = ?", key)
