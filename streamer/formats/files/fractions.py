"""Reads a column's fractions of a second by their place, which is far quicker than matching.

    stamp          count   run
    08:00:00.980     980     0
    08:00:00.990     990     0
    08:00:01.000       0     1
    08:00:01.01        0     2    (another layout, so a run of its own)

Only the first stamp of each run then needs to be matched.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from streamer.core.samples import Array


class Fractions(NamedTuple):
    """Runs of stamps that differ only in the digits of their fractions."""

    starts: Array  # each run's first row
    counts: Array  # each row's digits as a whole number, or 0 if it has another layout
    digits: int


def fractions_at(stamps: pl.Series, example: str, start: int, end: int) -> Fractions:
    """The layout is that of the example, whose fraction is `example[start:end]`."""
    places = _bytes_by_place(stamps, len(example))
    digits = places[start:end] - ord("0")  # any other character gives more than 9
    has_layout = (digits <= 9).all(axis=0)
    has_layout &= places[start - 1] == ord(example[start - 1])

    follows = has_layout[1:] & has_layout[:-1]
    for place in (*places[:start], *places[end:]):
        follows &= place[1:] == place[:-1]

    counts = np.zeros(len(stamps), np.int32)
    for digit in digits:
        counts *= 10
        counts += digit
    starts = np.flatnonzero(np.append(True, ~follows))
    return Fractions(starts, counts * has_layout, len(digits))


def _bytes_by_place(stamps: pl.Series, width: int) -> Array:
    """A row for each place in the text. A stamp of another width is all zeros."""
    rows = stamps.cast(pl.Binary).bin.reinterpret(dtype=pl.Array(pl.UInt8, width))
    if rows.has_nulls():
        rows = rows.fill_null(pl.lit([0] * width, rows.dtype))
    return rows.to_numpy().T.copy()
