"""One day of one device, as the pages show it. Times are in UTC."""

import datetime
from collections.abc import Sequence
from itertools import pairwise

from streamer.core.limits import MAX_GAP_S
from streamer.diaries.days import days_of
from streamer.diaries.parts import Part, holes_within, parts_of
from streamer.diaries.table import Query
from streamer.diaries.times import date_at
from streamer.diaries.trips import find_trips, trip_rows
from streamer.timeline.entries import Hole, LabelSpan, Timeline
from streamer.timeline.spans import Span, seconds_within, touching, united, within, without


class SheetLeg(Span):
    """The parts that follow each other in one mode, by the traveller's word where there is one."""

    mode: str
    model_modes: list[str]
    confidence: float | None  # the model's, where it gave this mode
    coverage: float
    labelled: float  # a share
    sampled: Span | None  # from the model's first word in it to its last
    before: LabelSpan | None = None  # the leg that it follows with no hole between
    after: LabelSpan | None = None


class SheetTrip(Span):
    """A trip, with its modes in order."""

    modes: list[str]


class DaySheet(Span):
    """A day. Its legs and trips are whole, also where they cross midnight."""

    date: datetime.date
    today: datetime.date
    latest: datetime.date  # that has samples, or else today
    now: float
    legs: Sequence[SheetLeg]
    gaps: Sequence[Hole]  # between the legs
    holes: Sequence[Hole]  # also the short ones inside a leg
    labels: Sequence[LabelSpan]
    trips: Sequence[SheetTrip]
    modes: dict[str, float]  # seconds
    completeness: float


def day_sheet(timeline: Timeline, query: Query, latest: datetime.date, now: float) -> DaySheet:
    """The query's period is the day."""
    period = query.period
    legs = touching(_legs(parts_of(timeline)), period.start, period.end)
    (reach,) = united([period, *legs])
    day = next(days_of("", timeline, period, query.zone, query.stay_s), None)
    return DaySheet(
        start=period.start,
        end=period.end,
        date=date_at(period.start, query.zone),
        today=date_at(now, query.zone),
        latest=latest,
        now=now,
        legs=legs,
        gaps=_gaps(timeline, legs, period),
        holes=within(timeline.holes, period.start, period.end),
        labels=touching(timeline.labels, reach.start, reach.end),
        trips=_trips(timeline, query),
        modes=day.modes if day else {},
        completeness=day.row.completeness if day else 0.0,
    )


def _legs(parts: Sequence[Part]) -> list[SheetLeg]:
    runs: list[list[Part]] = []
    for part in parts:
        if runs and runs[-1][-1].mode == part.mode and _meet(runs[-1][-1], part):
            runs[-1].append(part)
        else:
            runs.append([part])
    legs = [_leg(run) for run in runs]
    for first, second in pairwise(legs):
        if _meet(first, second):
            first.after = LabelSpan(second.start, second.end, second.mode)
            second.before = LabelSpan(first.start, first.end, first.mode)
    return legs


def _meet(first: Span, second: Span) -> bool:
    return second.start - first.end <= MAX_GAP_S


def _leg(parts: Sequence[Part]) -> SheetLeg:
    whole = Span(parts[0].start, parts[-1].end)
    mode = parts[0].mode
    by_model = [part.leg for part in parts if part.leg]
    agreeing = [leg for leg in by_model if leg.mode == mode]
    confidence = None
    if agreed := seconds_within(agreeing, whole.start, whole.end):
        confidence = sum(leg.confidence * leg.seconds for leg in agreeing) / agreed
    return SheetLeg(
        start=whole.start,
        end=whole.end,
        mode=mode,
        model_modes=list(dict.fromkeys(leg.mode for leg in by_model)),
        confidence=confidence,
        coverage=sum(part.coverage * part.seconds for part in parts) / whole.seconds,
        labelled=sum(part.seconds for part in parts if part.label) / whole.seconds,
        sampled=Span(by_model[0].start, by_model[-1].end) if by_model else None,
    )


def _gaps(timeline: Timeline, legs: Sequence[Span], period: Span) -> list[Hole]:
    """From the day's first sample or label to its last."""
    known = united([*legs, *timeline.sampled()])
    on_the_day = united(within(known, period.start, period.end), across=period.seconds)
    gaps = without(on_the_day, legs)
    holes = [hole for gap in gaps for hole in holes_within(timeline.holes, gap)]
    return [hole for hole in holes if hole.seconds > MAX_GAP_S]


def _trips(timeline: Timeline, query: Query) -> list[SheetTrip]:
    period = query.period
    spans = touching(find_trips(parts_of(timeline), query.stay_s), period.start, period.end)
    rows = trip_rows("", timeline, period, None, query.stay_s)
    return [
        SheetTrip(span.start, span.end, row.modes.split(">"))
        for span, row in zip(spans, rows, strict=True)
    ]
