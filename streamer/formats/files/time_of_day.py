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
from streamer.formats.files.dates import DateParser
from streamer.formats.files.delimited import HeaderRule
from streamer.formats.wallclock import WallClock

_PHYPHOX_COLUMNS = ["event", "experiment time", "system time"]  # and then that time as text
_SENSOR_LOGGER_COLUMNS = ["recording epoch time", "recording timezone"]
_BAD_METADATA = (LookupError, ValueError, TypeError, OverflowError, OSError, StopIteration)


def clock_of(bundle: Bundle) -> WallClock | None:
    return _phyphox_clock(bundle) or _sensor_logger_clock(bundle)


def _is_phyphox_header(header: list[str]) -> bool:
    known = len(_PHYPHOX_COLUMNS)
    return header[:known] == _PHYPHOX_COLUMNS and len(header) > known


def _is_sensor_logger_header(header: list[str]) -> bool:
    return set(_SENSOR_LOGGER_COLUMNS) <= set(header)


def _phyphox_clock(bundle: Bundle) -> WallClock | None:
    """Experiment time stands still in a pause, so each start has an offset of its own."""
    opener = bundle.get("time") or bundle.get("metadatatime")
    if opener is None:
        return None
    rule = HeaderRule(_is_phyphox_header, wanted="")
    with suppress(StreamerError, StopIteration), opener(rule) as table:
        events = next(table.chunks(range(4)))
        events = events.rename({"0": "event", "1": "t", "2": "utc", "3": "text"})
        starts = events.filter(pl.col("event") == "START")
        t = cells.numbers(starts["t"]).to_numpy()
        utc = cells.numbers(starts["utc"]).to_numpy()
        dates = DateParser(day_first=None)
        dates.seconds(starts["text"])  # for the zone that it finds
        if len(t) and (np.abs([t, utc]) < HUGE).all():
            return WallClock(
                offsets=tuple((utc - t).tolist()),
                starts=tuple(t.tolist()),
                zone_s=dates.zone_s or 0.0,
            )
    return None


def _sensor_logger_clock(bundle: Bundle) -> WallClock | None:
    """Its samples are in UTC already, so this only adds the zone."""
    rule = HeaderRule(_is_sensor_logger_header, wanted="")
    with suppress(*_BAD_METADATA), bundle["metadata"](rule) as table:
        time_column, zone_column = map(table.header.index, _SENSOR_LOGGER_COLUMNS)
        row = next(table.chunks([time_column, zone_column]))
        milliseconds = float(row[str(time_column)][0])
        zone = ZoneInfo(row[str(zone_column)][0])
        offset = datetime.fromtimestamp(milliseconds / 1000, zone).utcoffset() or timedelta()
        return WallClock(zone_s=offset.total_seconds())
    return None
