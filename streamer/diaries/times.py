"""Time zones, the periods that users ask for, and times as a diary writes them."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from streamer.core.limits import LATEST_UTC
from streamer.errors import StreamerError
from streamer.formats.wallclock import is_utc
from streamer.timeline.spans import Span

Zone = tzinfo | None  # None is this machine's, as in `datetime`
Moment = str | float | date

ALL_TIME = Span(-math.inf, math.inf)
CALENDAR = Span(0.0, LATEST_UTC)  # a wild clock or label may reach where there are no dates
_WALL_CLOCK = len("2025-03-30 08:00:00")


def parse_zone(name: str | tzinfo | None) -> Zone:
    """
    >>> print(parse_zone("Europe/Paris"), parse_zone("-03:30"))
    Europe/Paris UTC-03:30
    """
    if not isinstance(name, str):
        return name
    if name.upper() in ("UTC", "Z"):
        return UTC
    with suppress(ValueError):
        return datetime.strptime(name, "%z").tzinfo
    try:
        return ZoneInfo(name)
    except LookupError, ValueError, OSError:
        raise StreamerError(
            f"{name[:40]!r} is not a time zone: give one such as Europe/Paris, UTC or +02:00"
        ) from None


def parse_period(start: Moment | None, end: Moment | None, zone: Zone) -> Span:
    """A date as the end includes that day."""
    period = Span(-math.inf, math.inf)
    if start is not None:
        period.start = _utc(start, zone, is_end=False)
    if end is not None:
        period.end = _utc(end, zone, is_end=True)
    if period.end <= period.start:
        raise StreamerError("the period does not end after it starts: check `from` and `to`")
    return period


def parse_date(text: str) -> date:
    with suppress(ValueError, OverflowError):
        day = date.fromisoformat(text)
        if CALENDAR.start < day_span(day, UTC).start < CALENDAR.end:
            return day
    raise StreamerError(f"{text[:40]!r} is not a date: give one such as 2025-03-30")


def date_at(utc: float, zone: Zone) -> date:
    return datetime.fromtimestamp(utc, zone).date()


def day_span(day: date, zone: Zone) -> Span:
    """
    >>> day_span(date(2025, 3, 30), ZoneInfo("Europe/Paris")).seconds / 3600
    23.0
    """
    midnight = datetime.combine(day, time(), zone)
    return Span(midnight.timestamp(), (midnight + timedelta(days=1)).timestamp())


def _utc(given: Moment, zone: Zone, is_end: bool) -> float:
    with suppress(ValueError, OverflowError, TypeError, OSError):
        moment = _parsed(given) if isinstance(given, str) else given
        if isinstance(moment, datetime):
            return _in_zone(moment, zone).timestamp()
        if isinstance(moment, date):
            day = day_span(moment, zone)
            return day.end if is_end else day.start
        if moment == 0 or is_utc(moment):  # so that a year, or milliseconds, are not misread
            return float(moment)
    raise StreamerError(
        f"{str(given)[:40]!r} is not a time: "
        "give one such as 2025-03-30 or 2025-03-30T08:00, or the seconds since 1970"
    )


def _parsed(text: str) -> date | float:
    if re.fullmatch(r"0|\d{9,}(\.\d*)?", text):
        return float(text)
    with suppress(ValueError):
        return date.fromisoformat(text)
    return datetime.fromisoformat(text)


def _in_zone(moment: datetime, zone: Zone) -> datetime:
    if moment.tzinfo:
        return moment
    # A plain datetime, since pandas' own takes a time with no zone for UTC.
    return datetime.combine(moment.date(), moment.time(), zone)


class Times(NamedTuple):
    """The columns that say when a row was. They are empty for a file with no date."""

    start_time: str | None = None
    end_time: str | None = None
    start_local: str | None = None
    end_local: str | None = None
    start_utc: float | None = None
    end_utc: float | None = None


class TimeWriter:
    """A writer of one table's times, in whole seconds and with one offset from UTC.

    pandas refuses a column of mixed offsets. So after a change of the clocks a time keeps the
    offset of the first row, and only the local time shows what the clocks said.
    """

    def __init__(self, zone: Zone) -> None:
        self._zone = zone
        self._first: timezone | None = None

    def of(self, span: Span) -> Times:
        start_time, start_local = self._texts(span.start)
        end_time, end_local = self._texts(span.end)
        start_utc = round(span.start, 3)
        end_utc = round(span.end, 3)
        return Times(start_time, end_time, start_local, end_local, start_utc, end_utc)

    def _texts(self, utc: float) -> tuple[str, str]:
        local = datetime.fromtimestamp(round(utc), UTC).astimezone(self._zone)
        offset = local.utcoffset() or timedelta()
        self._first = self._first or timezone(offset)
        text = local.isoformat(" ")
        wall_clock = text[:_WALL_CLOCK]
        if offset != self._first.utcoffset(None):
            text = local.astimezone(self._first).isoformat(" ")
        return text, wall_clock
