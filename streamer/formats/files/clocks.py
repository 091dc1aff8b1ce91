"""The date and the time of day, from a column beside the one that times the samples."""

import numpy as np
import polars as pl

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import HUGE
from streamer.formats.files import cells
from streamer.formats.files.dates import DateParser, holds_dates
from streamer.formats.units.timebase import TICKS
from streamer.formats.wallclock import DAY_S, WallClock, is_utc

PACE_TOLERANCE = 0.2
COARSEST_S = 1.0


def better_clock(
    clock: WallClock | None, t: Array, stamps: pl.Series, day_first: bool | None
) -> WallClock | None:
    """The clock that `stamps` give to the seconds `t` of the same rows, if it says more."""
    if holds_dates(stamps):
        dates = DateParser(day_first)
        try:
            seconds = dates.seconds(stamps).to_numpy()
        except StreamerError:  # a date that can be read two ways matters only if it is needed
            if clock and clock.zone_s is not None:
                return clock
            raise
        zone_s = dates.zone_s
        if not dates.has_hours:
            return clock
    else:
        seconds = _since_1970(cells.numbers(stamps).to_numpy(), t)
        zone_s = 0.0
    known = np.flatnonzero((np.abs(seconds) < HUGE) & (np.abs(t) < HUGE))
    if not len(known):
        return clock
    first = t.item(known[0])
    other = WallClock((seconds.item(known[0]) - first,), zone_s=zone_s)
    return other if _says_more(other, clock, first) else clock


def _says_more(other: WallClock, clock: WallClock | None, t: float) -> bool:
    if clock is None:
        return True
    if not is_utc(other.at(t)):
        return False
    if not is_utc(clock.at(t)):
        return True
    counts_from_another_year = abs(other.at(t) - clock.at(t)) > 365 * DAY_S
    adds_zone = other.zone_s is not None and (clock.zone_s is None or bool(other.zone_s))
    return counts_from_another_year or adds_zone


def _since_1970(ticks: Array, t: Array) -> Array:
    """NaN unless they keep pace with `t`, since a count since boot can be as large as a date."""
    known = np.flatnonzero((np.abs(ticks) < HUGE) & (np.abs(t) < HUGE))
    if len(known):
        ends = known[[0, -1]]
        span = np.diff(t[ends]).item()
        for per_second in TICKS.values():
            seconds = ticks / per_second
            drift = abs(np.diff(seconds[ends]).item() - span)
            if is_utc(seconds[ends[0]]) and drift <= COARSEST_S + PACE_TOLERANCE * abs(span):
                return seconds
    return np.full(len(t), np.nan)
