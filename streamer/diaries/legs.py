"""A diary by leg."""

import bisect
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from streamer.core.limits import MAX_GAP_S
from streamer.diaries.parts import Part, holes_within, main_reason, parts_of
from streamer.diaries.times import Times, TimeWriter
from streamer.timeline.entries import Hole, Timeline
from streamer.timeline.spans import Span, by_start, touching, united, within, without


class LegRow(NamedTuple):
    """A leg, a part of one with a label of its own, or a hole. Programs rely on the order."""

    device: str
    mode: str  # the model's; empty for a hole
    start: float  # on the device's clock
    end: float
    seconds: float
    start_time: str | None
    end_time: str | None
    confidence: float
    coverage: float
    label: str
    labelled_seconds: float
    part: int
    hole_seconds: float  # inside the row
    hole_reason: str
    gap_seconds: float  # of the hole that follows the row and has no row of its own
    gap_reason: str
    start_local: str | None
    end_local: str | None
    start_utc: float | None
    end_utc: float | None


def leg_rows(
    device: str, timeline: Timeline, period: Span, times: TimeWriter | None, with_holes: bool
) -> Iterator[LegRow]:
    """The rows that lie at least partly in the period, whole."""
    parts = parts_of(timeline)
    gaps = _gaps(parts, timeline.holes)
    if with_holes:
        holes = [hole for gap in gaps for hole in holes_within(timeline.holes, gap)]
        bare = [Part(hole.start, hole.end) for hole in holes if hole.seconds > MAX_GAP_S]
        parts = sorted([*parts, *bare], key=by_start)
        gaps = []
    for part in touching(parts, period.start, period.end):
        offset = _offset(part, timeline)
        when = times.of(part) if times else Times()
        yield LegRow(
            device=device,
            mode=part.leg.mode if part.leg else "",
            start=device_time(part.start - offset),
            end=device_time(part.end - offset),
            seconds=round(part.seconds, 2),
            confidence=part.leg.confidence if part.leg else 0.0,
            coverage=part.coverage,
            label=part.label,
            labelled_seconds=round(part.labelled_seconds, 2),
            part=part.number,
            **_hole_columns(part, gaps, timeline.holes),
            **when._asdict(),
        )


def _gaps(parts: Sequence[Part], holes: Sequence[Hole]) -> list[Span]:
    """The time between the parts, and any holes before the first and after the last."""
    everything = united([*parts, *holes], across=math.inf)
    return [gap for gap in without(everything, parts) if gap.seconds > MAX_GAP_S]


def _hole_columns(part: Part, gaps: Sequence[Span], holes: Sequence[Hole]) -> dict[str, Any]:
    inside = within(holes, part.start, part.end) if part.leg else holes_within(holes, part)
    after = []
    for gap in touching(gaps, part.end, part.end + MAX_GAP_S):
        after += holes_within(holes, gap)
    return {
        "hole_seconds": _total(inside),
        "hole_reason": main_reason(inside),
        "gap_seconds": _total(after),
        "gap_reason": main_reason(after),
    }


def _total(holes: Sequence[Hole]) -> float:
    return round(sum((hole.seconds for hole in holes), 0.0), 2)


def _offset(part: Part, timeline: Timeline) -> float:
    """A hole has no clock of its own, so it takes that of the leg before, or else the first."""
    if part.leg:
        return part.leg.offset
    if not timeline.legs:
        return 0.0
    earlier = bisect.bisect_right(timeline.legs, part.start, key=by_start)
    return timeline.legs[max(earlier - 1, 0)].offset


def device_time(t: float) -> float:
    return round(t, 3) + 0.0  # which makes 0.0 of -0.0
