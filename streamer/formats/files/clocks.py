"""The time of day, from the tables that an app saves beside its samples."""

from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from streamer.errors import StreamerError
from streamer.formats.extremes import HUGE
from streamer.formats.files import cells
from streamer.formats.files.bundles import Bundle
from streamer.formats.files.dates import Dates
from streamer.formats.files.delimited import HeaderRule
from streamer.formats.wallclock import WallClock

_ZONE_COLUMNS = "recording epoch time", "recording timezone"


def clock_of(bundle: Bundle) -> WallClock | None:
    return _phyphox_clock(bundle) or _sensor_logger_clock(bundle)


def _phyphox_clock(bundle: Bundle) -> WallClock | None:
    """Experiment time stands still in a pause, so each start has an offset of its own."""
    if not (opener := bundle.get("time") or bundle.get("metadatatime")):
        return None
    rule = HeaderRule(
        lambda header: (
            header[:3] == ["event", "experiment time", "system time"] and len(header) > 3
        ),
        "",
    )
    with suppress(StreamerError, StopIteration), opener(rule) as table:
        starts = next(table.chunks(range(4))).filter(pl.col("0") == "START")
        t, utc = (cells.numbers(starts[column]).to_numpy() for column in "12")
        (dates := Dates(None)).seconds(starts["3"])
        if len(t) and (np.abs([t, utc]) < HUGE).all():
            return WallClock(tuple((utc - t).tolist()), tuple(t.tolist()), dates.zone_s or 0.0)
    return None


def _sensor_logger_clock(bundle: Bundle) -> WallClock | None:
    """Its samples are in UTC already, so this only adds the zone. Without one, times are shown in UTC."""
    rule = HeaderRule(lambda header: set(_ZONE_COLUMNS) <= set(header), "")
    with (
        suppress(LookupError, ValueError, TypeError, OverflowError, OSError, StopIteration),
        bundle["metadata"](rule) as table,
    ):
        columns = [table.header.index(name) for name in _ZONE_COLUMNS]
        row = next(table.chunks(columns))
        milliseconds, zone = (row[str(column)][0] for column in columns)
        offset = datetime.fromtimestamp(float(milliseconds) / 1000, ZoneInfo(zone)).utcoffset()
        return WallClock(zone_s=(offset or timedelta()).total_seconds())
    return None
