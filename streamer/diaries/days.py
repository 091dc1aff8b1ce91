"""A diary by day."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from streamer.core.modes import usual_families
from streamer.diaries.parts import parts_of
from streamer.diaries.times import Zone, date_at, day_span
from streamer.diaries.trips import find_trips
from streamer.timeline.entries import LabelSpan, Timeline
from streamer.timeline.layers import parts_within
from streamer.timeline.spans import Span, overlaid, seconds_within, touching, within

# They have a column whether or not anyone used them.
USUAL_MODES = ("still", "walk", "run", "bike", "car", "bus", "train")


class DayRow(NamedTuple):
    """A day, by the traveller's word where there is one. A column for each mode follows these."""

    device: str
    date: str | None  # none for a file with no date, which is then one row
    seconds: float
    trips: int  # that began on it
    completeness: float
    labelled_seconds: float
    unknown_seconds: float


class Day(NamedTuple):
    """A row, and its seconds in each mode."""

    row: DayRow
    modes: dict[str, float]


def days_of(
    device: str, timeline: Timeline, period: Span, zone: Zone, stay_s: float
) -> Iterator[Day]:
    """Those from the timeline's first to its last that lie at least partly in the period, whole."""
    extent = timeline.extent()
    if extent is None:
        return
    trips = find_trips(parts_of(timeline), stay_s)
    for wanted in within([_whole_days(extent, zone)], period.start, period.end):
        date = date_at(wanted.start, zone)
        while (span := day_span(date, zone)).start < wanted.end:
            if span.seconds:  # a zone that moves across the date line skips a day
                yield _day(device, date.isoformat(), span, timeline, trips)
            date += timedelta(days=1)


def undated_day(device: str, timeline: Timeline, stay_s: float) -> Iterator[Day]:
    if extent := timeline.extent():
        yield _day(device, None, extent, timeline, find_trips(parts_of(timeline), stay_s))


def with_mode_columns(days: Sequence[Day]) -> tuple[list[str], Sequence[tuple[object, ...]]]:
    """The columns and the rows."""
    modes = usual_families([*USUAL_MODES, *(mode for day in days for mode in day.modes)])
    columns = [*DayRow._fields, *(f"seconds_{mode}" for mode in modes)]
    rows = [(*day.row, *(round(day.modes.get(mode, 0.0), 2) for mode in modes)) for day in days]
    return columns, rows


def _whole_days(span: Span, zone: Zone) -> Span:
    first = day_span(date_at(span.start, zone), zone)
    last = day_span(date_at(span.end, zone), zone)
    ends_at_midnight = last.start == span.end
    return Span(first.start, last.start if ends_at_midnight else last.end)


def _day(
    device: str, date: str | None, span: Span, timeline: Timeline, trips: Sequence[Span]
) -> Day:
    legs = parts_within(timeline.legs, span.start, span.end, timeline.holes)
    labels = within(timeline.labels, span.start, span.end)
    by_model = [LabelSpan(leg.start, leg.end, leg.mode) for leg in legs]
    modes: dict[str, float] = defaultdict(float)
    for piece in overlaid(by_model, labels):
        modes[piece.mode] += piece.seconds
    row = DayRow(
        device=device,
        date=date,
        seconds=round(span.seconds, 2),
        trips=sum(trip.start >= span.start for trip in touching(trips, span.start, span.end)),
        completeness=round(sum(leg.coverage * leg.seconds for leg in legs) / span.seconds, 4),
        labelled_seconds=round(float(seconds_within(labels, span.start, span.end)), 2),
        unknown_seconds=round(max(0.0, span.seconds - sum(modes.values())), 2),
    )
    return Day(row, modes)
