"""The devices that a history has, and the last that is known of each.

Each query gives one row. With a row a device, Python would wait for the serving thread at each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from streamer.storage.history.database import Database
from streamer.timeline.changes import Checkpoint
from streamer.timeline.entries import DiaryLeg
from streamer.timeline.spans import by_end

_LAST_OF_LAYER = """json((
    SELECT CAST(entry AS TEXT) FROM spans WHERE device = devices.id AND layer = '{}'
    ORDER BY end DESC LIMIT 1
))"""
_LAST = f"""
    SELECT json_group_object(name, json_array(
        json(CAST(checkpoint AS TEXT)),
        {_LAST_OF_LAYER.format("legs")}, {_LAST_OF_LAYER.format("late_legs")}
    )) FROM devices WHERE name IN (SELECT value FROM json_each(?))
"""
_Row = tuple[Checkpoint | None, DiaryLeg | None, DiaryLeg | None]
_decode_last = msgspec.json.Decoder(dict[str, _Row]).decode


class Last(NamedTuple):
    """A device's last checkpoint and its last leg."""

    checkpoint: Checkpoint | None
    leg: DiaryLeg | None


def stored_names(database: Database) -> list[str]:
    (text,) = database.connection.execute("SELECT json_group_array(name) FROM devices").fetchone()
    return msgspec.json.decode(text)


def last_of(database: Database, devices: Sequence[str]) -> dict[str, Last]:
    """For those that the history has."""
    names = msgspec.json.encode(devices).decode()
    (text,) = database.connection.execute(_LAST, [names]).fetchone()
    found = {}
    for name, (checkpoint, live, late) in _decode_last(text).items():
        legs = [leg for leg in (live, late, checkpoint.leg if checkpoint else None) if leg]
        found[name] = Last(checkpoint, max(legs, key=by_end, default=None))
    return found
