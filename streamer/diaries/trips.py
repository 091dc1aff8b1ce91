"""A diary by trip: the travel between two stays."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from streamer.core.modes import RIDE
from streamer.diaries.parts import Part, parts_of
from streamer.diaries.times import Times, TimeWriter
from streamer.timeline.entries import Timeline
from streamer.timeline.spans import Span, seconds_within, touching, without

RIDE_WEIGHT = 5  # a ride goes about this many times as far in a second as a walk
STILL_SHARE = 0.9  # of a stay, so that a short hole in it leaves it a stay


class TripRow(NamedTuple):
    """A trip, by the traveller's word where there is one."""

    device: str
    main_mode: str
    start_time: str | None
    end_time: str | None
    seconds: float
    modes: str
    legs: int
    wait_seconds: float
    hole_seconds: float
    labelled_seconds: float
    coverage: float
    before: str  # "stay", or "hole" if the trip may have begun earlier
    after: str
    start_local: str | None
    end_local: str | None
    start_utc: float | None
    end_utc: float | None


def find_trips(parts: Sequence[Part], stay_s: float) -> list[Span]:
    """A trip ends where no movement is known for as long as a stay, be that rest or a hole."""
    trips: list[Span] = []
    for part in parts:
        if not part.is_moving:
            continue
        if trips and part.start - trips[-1].end < stay_s:
            trips[-1].end = part.end
        else:
            trips.append(Span(part.start, part.end))
    return trips


def trip_rows(
    device: str, timeline: Timeline, period: Span, times: TimeWriter | None, stay_s: float
) -> Iterator[TripRow]:
    """The trips that lie at least partly in the period, whole."""
    parts = parts_of(timeline)
    rests = [part for part in parts if not part.is_moving]
    for trip in touching(find_trips(parts, stay_s), period.start, period.end):
        own = touching(parts, trip.start, trip.end)
        modes = _moves(own)
        coverage = sum(part.coverage * part.seconds for part in own) / trip.seconds
        when = times.of(trip) if times else Times()
        yield TripRow(
            device=device,
            main_mode=_main_mode(own),
            seconds=round(trip.seconds, 2),
            modes=">".join(modes),
            legs=len(modes),
            wait_seconds=round(float(seconds_within(rests, trip.start, trip.end)), 2),
            hole_seconds=round(_hole_seconds(trip, timeline), 2),
            labelled_seconds=round(sum(part.labelled_seconds for part in own), 2),
            coverage=round(coverage, 4),
            before=_stay_or_hole(rests, trip.start - stay_s, trip.start),
            after=_stay_or_hole(rests, trip.end, trip.end + stay_s),
            **when._asdict(),
        )


def _moves(parts: Sequence[Part]) -> list[str]:
    """The mode of each. Two buses with a wait between them are two."""
    runs = groupby(parts, lambda part: (part.mode, part.is_moving))
    return [mode for (mode, is_moving), _ in runs if is_moving]


def _main_mode(parts: Sequence[Part]) -> str:
    """The one that is likely to have gone furthest."""
    reach: Counter[str] = Counter()
    for part in parts:
        if part.is_moving:
            weight = RIDE_WEIGHT if part.kind == RIDE else 1
            reach[part.mode] += weight * part.seconds  # type: ignore[assignment]
    return max(reach, key=reach.__getitem__)


def _hole_seconds(trip: Span, timeline: Timeline) -> float:
    legs = touching(timeline.legs, trip.start, trip.end)
    usable = without(legs, timeline.holes)
    return max(trip.seconds - seconds_within(usable, trip.start, trip.end), 0.0)


def _stay_or_hole(rests: Sequence[Part], start: float, end: float) -> str:
    return "stay" if seconds_within(rests, start, end) >= STILL_SHARE * (end - start) else "hole"
