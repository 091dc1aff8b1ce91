"""Reads the history."""

import math
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from streamer.core.limits import LABEL_GAP_S
from streamer.storage.history.database import FILE, Database
from streamer.timeline.changes import Checkpoint
from streamer.timeline.entries import DiaryLeg, Hole, Timeline
from streamer.timeline.labels import LONGEST_OPEN_S, GivenLabel
from streamer.timeline.layers import Layers, flattened
from streamer.timeline.spans import overlaid

MARGIN_S = 86_400  # read on each side, since a leg may be joined from many pieces

# The names are stored, and are also the fields of Layers.
LAYERS: dict[str, msgspec.json.Decoder[Any]] = {
    "legs": msgspec.json.Decoder(DiaryLeg),
    "holes": msgspec.json.Decoder(Hole),
    "late_legs": msgspec.json.Decoder(DiaryLeg),
    "late_samples": msgspec.json.Decoder(Hole),
}
_OF_LEGS = "legs", "late_legs"
_decode_checkpoint = msgspec.json.Decoder(Checkpoint).decode


class Saved(NamedTuple):
    """What a service needs to carry a device on."""

    checkpoint: Checkpoint
    brief: bytes | None = None
    snapshot: bytes | None = None


def has_history(state: Path) -> bool:
    return (state / FILE).exists()


class History:
    """The stored timelines. Any thread may read them, also while a service writes."""

    def __init__(self, state: Path | Database) -> None:
        """Makes the file if there is none."""
        self.database = state if isinstance(state, Database) else Database(state)

    def devices(self) -> list[str]:
        rows = self.database.connection.execute("SELECT name FROM devices ORDER BY name")
        return [name for (name,) in rows]

    def __contains__(self, device: str) -> bool:
        return device_id(self.database.connection, device) is not None

    def checkpoints(self) -> list[Checkpoint]:
        query = "SELECT checkpoint FROM devices WHERE checkpoint IS NOT NULL ORDER BY name"
        return [_decode_checkpoint(text) for (text,) in self.database.connection.execute(query)]

    def saved(self, device: str) -> Saved | None:
        query = """
            SELECT checkpoint, brief, content FROM devices LEFT JOIN snapshots ON id = device
            WHERE name = ? AND checkpoint IS NOT NULL
        """
        row = self.database.connection.execute(query, [device]).fetchone()
        return Saved(_decode_checkpoint(row[0]), *row[1:]) if row else None

    def interrupted(self, worker: str) -> list[str]:
        """The devices that this worker was serving when it was killed."""
        query = "SELECT name FROM devices WHERE worker = ?"
        return [name for (name,) in self.database.connection.execute(query, [worker])]

    def timeline(self, device: str, start: float = -math.inf, end: float = math.inf) -> Timeline:
        """The entries that lie at least partly between two times in UTC, whole."""
        with self.database.transaction(writes=False) as connection:
            number = device_id(connection, device)
            if number is None:
                return Timeline()
            labels = self.labels(device, start, end)
            open_starts = [label.start for label in labels if label.until is None and label.mode]
            first = min([start - MARGIN_S, *open_starts])
            first, last = _out_to_legs(connection, number, first, end + MARGIN_S)
            layers = read_layers(connection, number, first, last)
        return flattened(layers._replace(labels=labels)).touching(start, end)

    def last_leg_end(self, device: str) -> float | None:
        """In UTC. The open leg does not count."""
        query = """
            SELECT max(end) FROM spans
            WHERE device = (SELECT id FROM devices WHERE name = ?) AND layer = ?
        """
        connection = self.database.connection
        ends = [connection.execute(query, [device, layer]).fetchone()[0] for layer in _OF_LEGS]
        return max((end for end in ends if end is not None), default=None)

    def labels(self, device: str, start: float, end: float = math.inf) -> list[GivenLabel]:
        """Those that may bear on this time, in the order of their arrival."""
        query = """
            WITH own AS (SELECT id FROM devices WHERE name = :device)
            SELECT start, mode, until, correction FROM labels
            WHERE device IN own AND start <= :end + :margin AND (until > :start OR start >= (
                SELECT coalesce(max(start), :start) FROM labels
                WHERE device IN own AND NOT correction AND start BETWEEN :oldest AND :start
            ))
            ORDER BY stamp, id
        """
        values = {
            "device": device,
            "start": start - LABEL_GAP_S,
            "end": end,
            "margin": MARGIN_S,
            "oldest": start - LONGEST_OPEN_S,
        }
        rows = self.database.connection.execute(query, values)
        return [GivenLabel(at, mode, until, bool(flag)) for at, mode, until, flag in rows]


def device_id(connection: sqlite3.Connection, device: str) -> int | None:
    row = connection.execute("SELECT id FROM devices WHERE name = ?", [device]).fetchone()
    return row[0] if row else None


def read_layer(
    connection: sqlite3.Connection, device: int, layer: str, start: float, end: float
) -> list[Any]:
    """The entries that touch the span. They do not overlap, so their ends are in order too."""
    query = "SELECT start, entry FROM spans WHERE device = ? AND layer = ? AND end > ? ORDER BY end"
    decode = LAYERS[layer].decode
    found = []
    rows = connection.execute(query, [device, layer, start])
    for begins, entry in rows:
        if begins >= end:
            break
        found.append(decode(entry))
    rows.close()
    return found


def _out_to_legs(
    connection: sqlite3.Connection, device: int, start: float, end: float
) -> tuple[float, float]:
    """The span with the nearest leg on each side, since a long hole is known only by those."""
    of_layer = "FROM spans WHERE device = ? AND layer = ?"
    before = f"SELECT start {of_layer} AND end <= ? ORDER BY end DESC LIMIT 1"
    after = f"SELECT end {of_layer} AND end >= ? ORDER BY end LIMIT 1"
    starts = []
    ends = []
    for layer in _OF_LEGS:
        starts += [at for (at,) in connection.execute(before, [device, layer, start])]
        ends += [at for (at,) in connection.execute(after, [device, layer, end])]
    return max(starts, default=start), min(ends, default=end)


def read_layers(connection: sqlite3.Connection, device: int, start: float, end: float) -> Layers:
    layers = Layers(**{name: read_layer(connection, device, name, start, end) for name in LAYERS})
    (text,) = connection.execute("SELECT checkpoint FROM devices WHERE id = ?", [device]).fetchone()
    if text is None:
        return layers
    checkpoint = _decode_checkpoint(text)
    if checkpoint.leg:
        layers = layers._replace(legs=overlaid(layers.legs, [checkpoint.leg]))
    if checkpoint.hole:
        layers = layers._replace(holes=overlaid(layers.holes, [checkpoint.hole]))
    return layers
