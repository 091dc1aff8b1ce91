"""Adds up the summary, for days that may begin at any moment.

Each query gives one row. With a row a device, Python would wait for the serving thread at each.
"""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from streamer.core.samples import Array
from streamer.formats.wallclock import DAY_S
from streamer.storage.history.database import Database
from streamer.storage.history.summary.pieces import PER_SECOND, STORED, OpenLeg
from streamer.timeline.entries import DiaryLeg
from streamer.timeline.spans import Span, seconds_within, touching

_OF_DAY = """
    SELECT json_group_array(device), json_group_array(length(pieces)), json_group_array(modes),
           CAST(group_concat(pieces, '') AS BLOB)
    FROM summaries WHERE day = ?
"""
_OPEN_LEGS = """
    SELECT json_group_array(json_array(
        id, json(content), json_extract(CAST(checkpoint AS TEXT), '$.leg')
    )) FROM open_legs JOIN devices ON id = device
"""
_decode_open_legs = msgspec.json.Decoder(list[tuple[int, OpenLeg, DiaryLeg | None]]).decode


class Totals(NamedTuple):
    """Some devices' days."""

    usable: Array  # seconds, with a row a device and a column a day
    modes: dict[str, float]  # seconds


class _Pieces(NamedTuple):
    """Pieces as columns. A row is the device's place in the totals, and -1 if it has none."""

    rows: Array
    start: Array
    end: Array
    coverage: Array
    mode: Array
    names: list[str]


def totals_of(database: Database, devices: Sequence[str], days: Sequence[Span]) -> Totals:
    """The days are in order."""
    totals = Totals(np.zeros((len(devices), len(days))), defaultdict(float))
    with database.transaction(writes=False) as connection:
        rows = _rows_by_id(connection, devices)
        for day in range(int(days[0].start // DAY_S), int(days[-1].end // DAY_S) + 1):
            for pieces in _stored(connection, day, rows):
                _add(totals, pieces, days, Span(day * DAY_S, (day + 1) * DAY_S))
        _add_growth(totals, connection, rows, days)
    return totals


def _rows_by_id(connection: sqlite3.Connection, devices: Sequence[str]) -> Array:
    (text,) = connection.execute("SELECT json_group_object(name, id) FROM devices").fetchone()
    ids = msgspec.json.decode(text)
    rows = np.full(max(ids.values(), default=0) + 1, -1)
    for row, device in enumerate(devices):
        if device in ids:
            rows[ids[device]] = row
    return rows


def _stored(connection: sqlite3.Connection, day: int, rows: Array) -> Iterator[_Pieces]:
    *lists, content = connection.execute(_OF_DAY, [day]).fetchone()
    if not content:
        return
    ids, sizes, modes = map(msgspec.json.decode, lists)
    counts = np.array(sizes) // STORED.itemsize
    names: list[str] = []
    first_name = {}
    for text in set(modes):
        first_name[text] = len(names)
        names += msgspec.json.decode(text)
    stored = np.frombuffer(content, STORED)
    start = day * DAY_S + stored["start"] / PER_SECOND
    end = day * DAY_S + stored["end"] / PER_SECOND
    if (day + 1) * DAY_S > (now := time.time()):  # a label counts only once its time has come
        end = np.where(stored["coverage"] > 0, end, np.clip(now, start, end))
    mode = stored["mode"] + np.repeat([first_name[text] for text in modes], counts)
    yield _Pieces(np.repeat(rows[ids], counts), start, end, stored["coverage"], mode, names)


def _add(totals: Totals, pieces: _Pieces, days: Sequence[Span], extent: Span) -> None:
    for column, day in enumerate(days):
        if day.end <= extent.start or extent.end <= day.start:
            continue
        seconds = pieces.end.clip(day.start, day.end) - pieces.start.clip(day.start, day.end)
        seconds *= pieces.rows >= 0
        usable = np.bincount(pieces.rows + 1, seconds * pieces.coverage, len(totals.usable) + 1)
        totals.usable[:, column] += usable[1:]
        by_name = np.bincount(pieces.mode, seconds, len(pieces.names))
        for name, total in zip(pieces.names, by_name.tolist(), strict=True):
            if total:
                totals.modes[name] += total


def _add_growth(
    totals: Totals, connection: sqlite3.Connection, rows: Array, days: Sequence[Span]
) -> None:
    """What the open legs have gained since they were summarised."""
    (text,) = connection.execute(_OPEN_LEGS).fetchone()
    columns = {day.start: column for column, day in enumerate(days)}
    for device, summarised, leg in _decode_open_legs(text):
        if leg is None or rows[device] < 0:
            continue
        for piece in summarised.growth(leg):
            if piece.mode:
                totals.modes[piece.mode] += seconds_within(days, piece.start, piece.end)
                continue
            for day in touching(days, piece.start, piece.end):
                seconds = seconds_within([piece], day.start, day.end)
                totals.usable[rows[device], columns[day.start]] += piece.coverage * seconds
