"""Samples as a message gives them, before their units are known."""

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import bounded
from streamer.formats.pauses import Pauses
from streamer.formats.units.acceleration import Unit

_FLOAT32 = np.dtype(np.float32)


class Stated(NamedTuple):
    """What a message says of its own units."""

    time_unit: str | None = None
    unit: Unit | None = None
    rate: float | None = None  # for samples with no times
    linear: bool = False  # its names say that it lacks gravity, which ROS's has all the same
    local: bool = False  # its time is a date with no zone
    even: bool = False  # its times come from a start and a rate, so none is shared


Source = tuple[tuple[str, Any], ...]  # the fields that say whose a sample is, with their values


class Readings(msgspec.Struct, gc=False):
    """Samples in the device's own units."""

    ticks: Array | None
    xyz: Array
    stated: Stated
    end: bool = False  # of the track
    invalid: int = 0  # samples that were left out
    pauses: Pauses | None = None  # phyphox's, which `ticks` leave out
    source: Source = ()


class OtherSensor(NamedTuple):
    """A sound message of a sensor that gives no acceleration."""

    sensor: str

    @property
    def complaint(self) -> str:
        return f"its samples come from the {self.sensor}, and are not acceleration"


class Reading(msgspec.Struct, gc=False):
    """A single sample, which is not worth an array of its own."""

    values: tuple[Any, ...]  # x, y, z, and then the time if there is one
    stated: Stated
    source: Source = ()


Content = Reading | Readings | OtherSensor | None  # None if it is sound but holds nothing of use


def readings_of(columns: Sequence[Any], stated: Stated, end: bool = False) -> Readings:
    """From lists of x, y, z and perhaps time. A sample with a null in it is left out."""
    try:
        return _from_plain_numbers(columns, stated, end)
    except struct.error, OverflowError, TypeError:
        return _from_anything(columns, stated, end)


def _from_plain_numbers(columns: Sequence[Any], stated: Stated, end: bool) -> Readings:
    """`struct` is the quickest way into an array, and it takes nothing but numbers."""
    x, y, z, *times = columns
    count = len(x)
    if not count == len(y) == len(z) == len(columns[-1]):
        return _from_anything(columns, stated, end)
    pack_axis, pack_ticks = _packers(count)
    packed = pack_axis(*x) + pack_axis(*y) + pack_axis(*z)
    xyz = np.ndarray((count, 3), _FLOAT32, packed, 0, None, "F")
    ticks = times[0] if times else None
    if ticks is not None and type(ticks) is not np.ndarray:
        ticks = np.frombuffer(pack_ticks(*ticks))
    return Readings(ticks, xyz, stated, end)


@lru_cache(maxsize=256)
def _packers(count: int) -> tuple[Callable[..., bytes], Callable[..., bytes]]:
    return struct.Struct(f"{count}f").pack, struct.Struct(f"{count}d").pack


def _from_anything(columns: Sequence[Any], stated: Stated, end: bool) -> Readings:
    try:
        table = np.array(columns, np.float64)
    except TypeError, ValueError, OverflowError:
        table = np.empty(0)
    if table.ndim != 2:
        raise StreamerError("its times and axes must be numbers, as many of each")
    finite = np.isfinite(table)
    whole = finite.all(axis=0)
    invalid = int((finite.any(axis=0) & ~whole).sum())  # nulls alone are padding, not a sample
    table = table[:, whole]
    xyz = bounded(table[:3]).T.astype(np.float32)
    ticks = table[3] if len(table) > 3 else None
    return Readings(ticks, xyz, stated, end, invalid)
