"""Writes the history. Making a change twice is the same as making it once."""

import sqlite3
from collections.abc import Iterable, Sequence

import msgspec

from streamer.storage.history.database import Database
from streamer.storage.history.reader import device_id, read_layer
from streamer.timeline.changes import Change, Checkpoint, Classified, Erased, Labelled, Revised
from streamer.timeline.labels import LONGEST_OPEN_S
from streamer.timeline.spans import Span, united, without

_encode = msgspec.json.Encoder().encode
_SAVE = """
    INSERT INTO devices (name, worker, heard, checkpoint, brief) VALUES (?1, ?2, ?3, ?4, ?5)
    ON CONFLICT (name) DO UPDATE SET worker = ?2, heard = ?3, checkpoint = ?4, brief = ?5
"""
# A dashboard that shares a worker's file gets each checkpoint second, and without its brief.
_SAVE_IF_NEWER = """
    INSERT INTO devices (name, heard, checkpoint) VALUES (?1, ?2, ?3)
    ON CONFLICT (name) DO UPDATE SET heard = ?2, checkpoint = ?3
    WHERE heard IS NULL OR heard < ?2 OR (heard = ?2 AND brief IS NULL)
"""


class HistoryWriter:
    """The writer of a history's file."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def apply(self, changes: Iterable[Change]) -> None:
        """After an `Erased`, call the database's `scrub`."""
        with self._database.transaction() as connection:
            for change in changes:
                _apply(connection, change)

    def save(
        self, checkpoints: Sequence[Checkpoint], briefs: Sequence[bytes], worker: str | None
    ) -> None:
        """Store many checkpoints at once. A `worker` has yet to close their legs."""
        rows = [
            (checkpoint.device, worker, checkpoint.heard, _encode(checkpoint), brief)
            for checkpoint, brief in zip(checkpoints, briefs, strict=True)
        ]
        self._database.connection.executemany(_SAVE, rows)

    def save_snapshot(self, device: str, content: bytes, now: float) -> None:
        query = "REPLACE INTO snapshots SELECT id, ?, ? FROM devices WHERE name = ?"
        self._database.connection.execute(query, [now, content, device])

    def drop_snapshot(self, device: str) -> None:
        query = "DELETE FROM snapshots WHERE device IN (SELECT id FROM devices WHERE name = ?)"
        self._database.connection.execute(query, [device])

    def drop_snapshots(self, saved_before: float) -> None:
        self._database.connection.execute("DELETE FROM snapshots WHERE saved < ?", [saved_before])

    def erase(self, device: str) -> bool:
        """Remove every trace of the device from the file. False if it had none."""
        with self._database.explaining():
            with self._database.transaction() as connection:
                found = _erase(connection, device)
            self._database.scrub()
        return found

    def prune(self, before: float) -> None:
        """Remove what ended before a time in UTC, and the devices not heard since."""
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM spans WHERE end < ?", [before])
            connection.execute("DELETE FROM kept WHERE end < ?", [before])
            connection.execute(_PRUNE_LABELS, {"before": before, "longest": LONGEST_OPEN_S})
            connection.execute(_PRUNE_DEVICES, [before])


# An open label stays while it may reach what is kept.
_PRUNE_LABELS = """
    DELETE FROM labels WHERE coalesce(until, start + :longest) < :before OR (
        until IS NULL AND EXISTS (
            SELECT 1 FROM labels AS later
            WHERE later.device = labels.device AND NOT later.correction
            AND later.start > labels.start AND later.start <= :before
        )
    )
"""
_PRUNE_DEVICES = """
    DELETE FROM devices WHERE coalesce(heard, 0) < ?
    AND NOT EXISTS (SELECT 1 FROM spans WHERE device = id)
"""


def _apply(connection: sqlite3.Connection, change: Change) -> None:
    match change:
        case Checkpoint():
            connection.execute(_SAVE_IF_NEWER, [change.device, change.heard, _encode(change)])
        case Classified():
            device = _added(connection, change.device)
            _replace(connection, device, "legs", change.legs, under=change.legs)
            _replace(connection, device, "holes", change.holes, under=change.holes)
        case Revised():
            device = _added(connection, change.device)
            _replace(connection, device, "late_legs", change.legs, under=change.samples)
            _replace(connection, device, "late_samples", change.samples, under=change.samples)
        case Labelled():
            _add_label(connection, change)
        case Erased():
            _erase(connection, change.device)


def _added(connection: sqlite3.Connection, device: str) -> int:
    connection.execute("INSERT OR IGNORE INTO devices (name) VALUES (?)", [device])
    number = device_id(connection, device)
    assert number is not None
    return number


def _replace(
    connection: sqlite3.Connection,
    device: int,
    layer: str,
    entries: Sequence[Span],
    under: Sequence[Span],
) -> None:
    """Clear the time `under`, and put the entries there."""
    for cleared in united([*under, *entries]):
        old = read_layer(connection, device, layer, cleared.start, cleared.end)
        keys = [(device, layer, entry.end) for entry in old]
        connection.executemany("DELETE FROM spans WHERE (device, layer, end) = (?, ?, ?)", keys)
        _insert(connection, device, layer, without(old, [cleared]))
    _insert(connection, device, layer, entries)


def _insert(
    connection: sqlite3.Connection, device: int, layer: str, entries: Sequence[Span]
) -> None:
    rows = [(device, layer, one.end, one.start, _encode(one)) for one in entries if one.seconds > 0]
    connection.executemany("REPLACE INTO spans VALUES (?, ?, ?, ?, ?)", rows)


def _add_label(connection: sqlite3.Connection, change: Labelled) -> None:
    """A label that is given again takes a new place in the order."""
    label = change.label
    values = [_added(connection, change.device), label.start, label.until]
    connection.execute("DELETE FROM labels WHERE device = ? AND start = ? AND until IS ?", values)
    connection.execute(
        "INSERT INTO labels (device, start, until, mode, correction) VALUES (?, ?, ?, ?, ?)",
        [*values, label.mode, label.correction],
    )


def _erase(connection: sqlite3.Connection, device: str) -> bool:
    kept = connection.execute("DELETE FROM kept WHERE name = ?", [device]).rowcount
    devices = connection.execute("DELETE FROM devices WHERE name = ?", [device]).rowcount
    return bool(kept or devices)
