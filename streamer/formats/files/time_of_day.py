"""The time of day, from the tables that an app saves beside its samples."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from streamer.errors import StreamerError
from streamer.formats.files import cells
from streamer.formats.files.bundles import Bundle
from streamer.formats.files.dates import DateParser
from streamer.formats.files.delimited import HeaderRule
from streamer.formats.pauses import Event, Pauses, pauses_of
from streamer.formats.recording import Recording
from streamer.formats.wallclock import WallClock

_PHYPHOX_COLUMNS = ["event", "experiment time", "system time"]  # and then that time as text
_SENSOR_LOGGER_COLUMNS = ["recording epoch time", "recording timezone"]
_BAD_METADATA = (LookupError, ValueError, TypeError, OverflowError, OSError, StopIteration)


class Timing(NamedTuple):
    """What an export says of its time, besides the stamps."""

    clock: WallClock
    pauses: Pauses | None = None

    def applied_to(self, chunk: Recording) -> Recording:
        t = self.pauses.added_to(chunk.t) if self.pauses else chunk.t
        return replace(chunk, t=t, clock=self.clock)


def timing_of(bundle: Bundle) -> Timing | None:
    return _phyphox_timing(bundle) or _sensor_logger_timing(bundle)


def _is_phyphox_header(header: list[str]) -> bool:
    known = len(_PHYPHOX_COLUMNS)
    return header[:known] == _PHYPHOX_COLUMNS and len(header) > known


def _is_sensor_logger_header(header: list[str]) -> bool:
    return set(_SENSOR_LOGGER_COLUMNS) <= set(header)


def _phyphox_timing(bundle: Bundle) -> Timing | None:
    opener = bundle.get("time") or bundle.get("metadatatime")
    if opener is None:
        return None
    rule = HeaderRule(_is_phyphox_header, wanted="")
    with suppress(StreamerError, ValueError), opener(rule) as table:
        events = pl.concat(table.chunks(range(4)), how="vertical_relaxed")
        events = events.rename({"0": "event", "1": "t", "2": "utc", "3": "text"})
        t = cells.numbers(events["t"]).to_numpy()
        utc = cells.numbers(events["utc"]).to_numpy()
        pauses = pauses_of(map(Event, events["event"], t.tolist(), utc.tolist(), strict=True))
        if pauses:
            dates = DateParser(day_first=None)
            dates.seconds(events["text"])  # for the zone that it finds
            return Timing(WallClock((pauses.utc_offset,), zone_s=dates.zone_s or 0.0), pauses)
    return None


def _sensor_logger_timing(bundle: Bundle) -> Timing | None:
    """Its samples are in UTC already, so this only adds the zone."""
    rule = HeaderRule(_is_sensor_logger_header, wanted="")
    with suppress(*_BAD_METADATA), bundle["metadata"](rule) as table:
        time_column, zone_column = map(table.header.index, _SENSOR_LOGGER_COLUMNS)
        row = next(table.chunks([time_column, zone_column]))
        milliseconds = float(row[str(time_column)][0])
        zone = ZoneInfo(row[str(zone_column)][0])
        offset = datetime.fromtimestamp(milliseconds / 1000, zone).utcoffset() or timedelta()
        return Timing(WallClock(zone_s=offset.total_seconds()))
    return None
