"""Reads samples that come as rows of values with no names."""

from functools import lru_cache
from typing import Any

from streamer.errors import StreamerError
from streamer.formats.payloads.json_plans import (
    Columns,
    NoAxesError,
    not_found,
)
from streamer.formats.payloads.readings import (
    Readings,
    Stated,
    readings_of,
)
from streamer.formats.payloads.stamps import from_texts

_ROWS = "each sample in a list must be [t, x, y, z] or [x, y, z], unless --columns numbers them"


def from_rows(rows: list[Any], columns: Columns) -> Readings:
    width = len(rows[0])
    if set(map(type, rows)) != {list} or set(map(len, rows)) != {width}:
        raise StreamerError(_ROWS)
    cells = list(zip(*rows, strict=True))
    return from_values([cells[place] for place in places_in_row(width, columns)], Stated())


def from_values(columns: list[Any], stated: Stated) -> Readings:
    if len(columns) > 3 and type(columns[3][0]) is str:
        columns[3], stated = from_texts(columns[3], stated)
    return readings_of(columns, stated)


@lru_cache(maxsize=64)
def places_in_row(width: int, columns: Columns) -> tuple[int, ...]:
    """Those of x, y, z and any time, in a row of values with no names."""
    places = list(range(min(width, 5)))
    if columns and all(name.isdecimal() and len(name) < 5 for name in columns):
        if missing := [name for name in columns if not 0 < int(name) <= width]:
            raise not_found([f"column {name}" for name in missing])
        places = [int(name) - 1 for name in columns]
    if len(places) not in (3, 4):
        raise NoAxesError(_ROWS)
    return (*places[-3:], *places[:-3])
