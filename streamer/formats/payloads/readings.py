"""Samples as a message gives them, before their units are known."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import bounded
from streamer.formats.units.acceleration import Unit


class Stated(NamedTuple):
    """What a message says of its own units."""

    time_unit: str | None = None
    unit: Unit | None = None
    rate: float | None = None  # for samples with no times


class Readings(NamedTuple):
    ticks: Array | None
    xyz: Array
    stated: Stated
    ends: bool = False  # the trip


class Reading(NamedTuple):
    """A single sample, which is not worth an array of its own."""

    values: tuple[Any, ...]  # x, y, z, and then the time if there is one
    stated: Stated


def readings_of(columns: Sequence[Any], stated: Stated, ends: bool = False) -> Readings:
    """From lists of x, y, z and perhaps time. A sample with a null in it is left out."""
    try:
        x, y, z, *times = columns
        if len(x) == len(y) == len(z) == len(columns[-1]):
            # The quickest way into an array, and it takes nothing but numbers.
            xyz = np.ndarray(
                (len(x), 3), np.float32, struct.pack(f"{3 * len(x)}f", *x, *y, *z), order="F"
            )
            ticks = times[0] if times else None
            if ticks is not None and type(ticks) is not np.ndarray:
                ticks = np.frombuffer(struct.pack(f"{len(x)}d", *ticks))
            return Readings(ticks, xyz, stated, ends)
    except (struct.error, OverflowError, TypeError):
        pass
    try:
        table = np.array(columns, np.float64)
    except (TypeError, ValueError, OverflowError):
        table = np.empty(0)
    if table.ndim != 2:
        raise StreamerError("its times and axes must be numbers, as many of each")
    table = table[:, np.isfinite(table).all(axis=0)]
    xyz = bounded(table[:3]).T.astype(np.float32)
    return Readings(table[3] if len(table) > 3 else None, xyz, stated, ends)
