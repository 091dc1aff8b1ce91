"""A diary as a table, whatever its timelines come from."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import msgspec

from streamer.core.limits import STAY_MINUTES
from streamer.diaries.days import Day, days_of, undated_day, with_mode_columns
from streamer.diaries.legs import LegRow, leg_rows
from streamer.diaries.times import CALENDAR, Moment, TimeWriter, Zone, parse_period, parse_zone
from streamer.diaries.trips import TripRow, trip_rows
from streamer.errors import StreamerError
from streamer.output.text import cell
from streamer.timeline.entries import Timeline
from streamer.timeline.spans import Span, within

ROWS_AT_ONCE = 1000
MAX_STAY_MINUTES = 1440


@dataclass(frozen=True)
class Query:
    """What is asked of a diary."""

    by: str
    devices: Sequence[str]  # none for all
    period: Span
    zone: Zone
    stay_s: float
    holes: bool

    @classmethod
    def parse(
        cls,
        by: str = "leg",
        devices: Iterable[str] = (),
        start: Moment | None = None,
        end: Moment | None = None,
        tz: str | tzinfo | None = None,
        stay: float = STAY_MINUTES,
        holes: bool = False,
    ) -> Self:
        if by not in ("leg", "trip", "day"):
            raise StreamerError(f"there is no diary by {by!r}: choose leg, trip or day")
        if not 0 < stay <= MAX_STAY_MINUTES:
            raise StreamerError(f"a stay must last over 0 and up to {MAX_STAY_MINUTES} minutes")
        if holes and by != "leg":
            raise StreamerError("only a diary by leg has rows for holes: leave out `holes`")
        zone = parse_zone(tz)
        period = parse_period(start, end, zone)
        return cls(by, sorted(set(devices)), period, zone, 60 * stay, holes)


class DeviceTimeline(NamedTuple):
    """One device's timeline. That of a file with no date is in the file's own time."""

    device: str
    timeline: Timeline
    is_dated: bool = True


class Table(NamedTuple):
    """Rows that are made as they are taken, and so can be taken once."""

    columns: Sequence[str]
    rows: Iterator[Sequence[Any]]

    def dicts(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)

    def as_csv(self) -> Iterator[str]:
        """In pieces."""
        lines = chain([self.columns], self.rows)
        while some := list(islice(lines, ROWS_AT_ONCE)):
            yield csv_text(some)

    def as_json(self) -> Iterator[bytes]:
        """A list of objects, in pieces."""
        rows = self.dicts()
        yield msgspec.json.encode(list(islice(rows, ROWS_AT_ONCE)))[:-1]
        while some := list(islice(rows, ROWS_AT_ONCE)):
            yield b"," + msgspec.json.encode(some)[1:-1]
        yield b"]"


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    for row in rows:
        writer.writerow([cell(value) if type(value) is str else value for value in row])
    return out.getvalue()


def make_table(timelines: Iterable[DeviceTimeline], query: Query) -> Table:
    timelines = map(_on_the_calendar, timelines)
    if query.by == "day":
        columns, rows = with_mode_columns([day for one in timelines for day in _days(one, query)])
        return Table(columns, iter(rows))
    columns = list(LegRow._fields if query.by == "leg" else TripRow._fields)
    return Table(columns, _legs_or_trips(timelines, query))


def _on_the_calendar(one: DeviceTimeline) -> DeviceTimeline:
    if not one.is_dated:
        return one
    timeline = one.timeline.touching(CALENDAR.start, CALENDAR.end)
    labels = within(timeline.labels, CALENDAR.start, CALENDAR.end)
    holes = within(timeline.holes, CALENDAR.start, CALENDAR.end)
    return one._replace(timeline=Timeline(timeline.legs, holes, labels))


def _days(one: DeviceTimeline, query: Query) -> Iterator[Day]:
    if one.is_dated:
        return days_of(one.device, one.timeline, query.period, query.zone, query.stay_s)
    return undated_day(one.device, one.timeline, query.stay_s)


def _legs_or_trips(timelines: Iterable[DeviceTimeline], query: Query) -> Iterator[Sequence[Any]]:
    writer = TimeWriter(query.zone)
    for device, timeline, is_dated in timelines:
        times = writer if is_dated else None
        if query.by == "leg":
            yield from leg_rows(device, timeline, query.period, times, query.holes)
        else:
            yield from trip_rows(device, timeline, query.period, times, query.stay_s)
