"""Makes one timeline of what was classified live and what was classified late.

The two are stored apart, so it does not matter which was written first.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from streamer.core.limits import MAX_GAP_S, NO_SAMPLES
from streamer.timeline.entries import DiaryLeg, Hole, Timeline
from streamer.timeline.labels import GivenLabel, label_spans, with_exact_ends
from streamer.timeline.seams import joined
from streamer.timeline.spans import Span, overlaid, seconds_within, touching, united, without

# With less than this, late samples know less than a live leg that runs across their hole.
TRUSTED_S = 30.0


class Layers(NamedTuple):
    """All that is known of some of one device's time."""

    legs: Sequence[DiaryLeg] = ()
    holes: Sequence[Hole] = ()
    late_legs: Sequence[DiaryLeg] = ()  # each with no hole in it
    late_samples: Sequence[Hole] = ()  # the reason is empty where they were usable
    labels: Sequence[GivenLabel] = ()


def flattened(layers: Layers) -> Timeline:
    refused = [span for span in layers.late_samples if span.reason]
    holes = overlaid(without(layers.holes, layers.late_samples), refused)
    live = [apart_from_holes(leg, layers.holes) for leg in layers.legs]
    pieces = _with_late_legs(live, layers.late_legs)
    holes = overlaid(_between(pieces, holes), holes)
    holes = [hole for hole in _joined_holes(holes) if hole.seconds > MAX_GAP_S]
    legs = [_with_holes(leg, holes) for leg in joined(pieces)]
    timeline = Timeline(legs, holes)
    labels = label_spans(layers.labels, timeline.sampled())
    return timeline._replace(labels=with_exact_ends(labels, layers.labels))


def part_of(leg: DiaryLeg, start: float, end: float, holes: Sequence[Hole]) -> DiaryLeg:
    """Some of a leg, with the coverage of that time."""
    if (start, end) == (leg.start, leg.end):
        return leg
    return _with_holes(apart_from_holes(leg, holes).part(start, end), holes)


def parts_within(
    legs: Sequence[DiaryLeg], start: float, end: float, holes: Sequence[Hole]
) -> list[DiaryLeg]:
    """What lies between two times, each part with its own coverage."""
    found = touching(legs, start, end)
    return [part_of(leg, max(leg.start, start), min(leg.end, end), holes) for leg in found]


def _with_late_legs(live: list[DiaryLeg], late: Sequence[DiaryLeg]) -> list[DiaryLeg]:
    brief = [span for span in united(late, across=MAX_GAP_S) if span.seconds < TRUSTED_S]
    doubted = [leg for leg in late if touching(brief, leg.start, leg.end)]
    return overlaid(overlaid(doubted, live), without(late, brief))


def _between(legs: Sequence[DiaryLeg], holes: Sequence[Hole]) -> list[Hole]:
    known = united([*legs, *holes])
    return [Hole(before.end, after.start, NO_SAMPLES) for before, after in pairwise(known)]


def _joined_holes(holes: list[Hole]) -> list[Hole]:
    found: list[Hole] = []
    for hole in holes:
        if found and found[-1].reason == hole.reason and hole.start - found[-1].end <= MAX_GAP_S:
            found[-1] = found[-1].part(found[-1].start, hole.end)
        else:
            found.append(hole)
    return found


def _share_outside(leg: Span, holes: Sequence[Hole]) -> float:
    return 1 - seconds_within(holes, leg.start, leg.end) / leg.seconds


def apart_from_holes(leg: DiaryLeg, holes: Sequence[Hole]) -> DiaryLeg:
    """With the coverage that it has between its holes, since those may be filled."""
    share = _share_outside(leg, holes)
    return replace(leg, coverage=min(leg.coverage / share, 1.0) if share > 0 else 1.0)


def _with_holes(leg: DiaryLeg, holes: Sequence[Hole]) -> DiaryLeg:
    return replace(leg, coverage=round(leg.coverage * _share_outside(leg, holes), 4))
