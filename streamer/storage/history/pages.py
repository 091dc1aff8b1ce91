"""Reads a history's own rows by their numbers, as the changes that would write them again."""

import sqlite3
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

import msgspec

from streamer.storage.history.database import Database
from streamer.storage.history.numbers import Range
from streamer.storage.history.pruning import relayed_label
from streamer.storage.history.reader import LAYERS
from streamer.storage.history.stamps import Stamped
from streamer.timeline.changes import Change, Checkpoint, Classified, Revised
from streamer.timeline.labels import GivenLabel

PAGE_ROWS = 1000

# The first condition lets SQLite use the indexes, which leave out rows with no number.
_IN_RANGE = "{0}.number != 0 AND {0}.number > ?1 AND {0}.number <= ?2"
_NUMBERS = " UNION ALL ".join(
    f"SELECT number FROM {table} WHERE {_IN_RANGE.format(table)}"
    for table in ("devices", "spans", "labels", "erased")
)
_END_OF_PAGE = f"{_NUMBERS} ORDER BY number LIMIT 1 OFFSET ?3"
# These two give one row. With many, Python would wait for the serving thread at each.
_CHECKPOINTS = f"""
    SELECT json_group_array(json_array(stamp, json(CAST(checkpoint AS TEXT)))) FROM devices
    WHERE {_IN_RANGE.format("devices")} AND checkpoint IS NOT NULL
"""
_SPANS = f"""
    SELECT json_group_array(json_array(spans.stamp, name, layer, json(CAST(entry AS TEXT))))
    FROM spans JOIN devices ON id = device WHERE {_IN_RANGE.format("spans")}
"""
_LABELS = f"""
    SELECT labels.stamp, name, start, mode, until, correction
    FROM labels JOIN devices ON devices.id = device WHERE {_IN_RANGE.format("labels")}
"""
_ERASURES = f"SELECT stamp, digest FROM erased WHERE {_IN_RANGE.format('erased')}"

_decode_checkpoints = msgspec.json.Decoder(list[tuple[int, Checkpoint]]).decode
_decode_spans = msgspec.json.Decoder(list[tuple[int, str, str, msgspec.Raw]]).decode


class Erasure(NamedTuple):
    """All that is left of a forgotten device."""

    stamp: int
    digest: bytes  # of the file's salt and the device's name


class Page(NamedTuple):
    """All that a file now holds in a range of numbers. What replaced the rest has later ones."""

    numbers: Range
    changes: list[Stamped]
    erasures: list[Erasure]


def read_page(database: Database, wanted: Range) -> Page:
    """The start of the range: `PAGE_ROWS` rows, and any more that the last one's change wrote."""
    with database.transaction(writes=False) as connection:
        end = connection.execute(_END_OF_PAGE, [*wanted, PAGE_ROWS - 1]).fetchone()
        numbers = Range(wanted.after, end[0]) if end else wanted
        changes = sorted(_changes(connection, numbers), key=itemgetter(0))
        erasures = [Erasure(*row) for row in connection.execute(_ERASURES, numbers)]
    return Page(numbers, changes, erasures)


def _changes(connection: sqlite3.Connection, numbers: Range) -> Iterator[Stamped]:
    (spans,) = connection.execute(_SPANS, numbers).fetchone()
    for stamp, device, layer, entry in _decode_spans(spans):
        yield stamp, _change_of(device, layer, entry)
    for stamp, device, start, mode, until, correction in connection.execute(_LABELS, numbers):
        label = GivenLabel(start, mode, until, bool(correction))
        yield stamp, relayed_label(connection, device, label)
    (checkpoints,) = connection.execute(_CHECKPOINTS, numbers).fetchone()
    yield from _decode_checkpoints(checkpoints)


def _change_of(device: str, layer: str, entry: msgspec.Raw) -> Change:
    entries = [LAYERS[layer].decode(entry)]
    match layer:
        case "legs":
            return Classified(device, legs=entries)
        case "holes":
            return Classified(device, holes=entries)
        case "late_legs":
            return Revised(device, legs=entries, samples=[])
        case _:
            return Revised(device, legs=[], samples=entries)
