"""Joins legs that were classified apart, as one pass over all of their samples would have.

    pieces   |-- walk --|---- bus ----|¦ still |-- car --|¦---- bus ----|-- walk --|
    joined   |-- walk --|---------------------- bus --------------------|-- walk --|

A seam (¦) is where late samples meet live ones, or where a clock restarted. The model began there
with no memory, so it may take a waiting bus for rest, or for a car.
"""

from collections import Counter
from collections.abc import Iterable

import msgspec

from streamer.core.limits import LONGEST_HOLD_S, SHORTEST_LEG_S, TRACK_GAP_S
from streamer.core.modes import RIDE, STILL
from streamer.timeline.entries import DiaryLeg


class _Group:
    """Legs that are one."""

    def __init__(self, leg: DiaryLeg) -> None:
        self.legs = [leg]
        self.kind = leg.kind
        self.mode = leg.mode

    @property
    def seconds(self) -> float:
        return self.legs[-1].end - self.legs[0].start

    @property
    def has_seam(self) -> bool:
        return any(leg.seam for leg in self.legs)

    def adjoins(self, later: _Group) -> bool:
        return later.legs[0].start - self.legs[-1].end <= TRACK_GAP_S

    def absorb(self, later: _Group) -> None:
        if self.seconds < min(SHORTEST_LEG_S, later.seconds):
            self.kind = later.kind
            self.mode = later.mode
        self.legs += later.legs

    def as_one(self) -> DiaryLeg:
        """It has the mode with the most evidence, among those of its kind."""
        first = self.legs[0]
        if len(self.legs) == 1:
            return first
        sure: Counter[str] = Counter()
        for leg in self.legs:
            if leg.kind == self.kind:
                sure[leg.mode] += leg.confidence * leg.seconds  # type: ignore[assignment]
        ((mode, evidence),) = sure.most_common(1)
        seconds = sum(leg.seconds for leg in self.legs)
        return msgspec.structs.replace(
            first,
            end=self.legs[-1].end,
            mode=mode,
            kind=self.kind,
            confidence=round(evidence / seconds, 4),
            coverage=sum(leg.coverage * leg.seconds for leg in self.legs) / seconds,
        )


def joined(legs: Iterable[DiaryLeg]) -> list[DiaryLeg]:
    """A joined leg's coverage is the mean of its pieces', which leaves out the gaps between."""
    groups: list[_Group] = []
    for leg in legs:
        groups.append(_Group(leg))
        while count := _last_that_are_one(groups):
            for later in groups[1 - count :]:
                groups[-count].absorb(later)
            del groups[1 - count :]
    return [group.as_one() for group in groups]


def _last_that_are_one(groups: list[_Group]) -> int:
    if len(groups) >= 2 and _continues(*groups[-2:]):
        return 2
    if len(groups) >= 3 and _is_a_wait(*groups[-3:]):
        return 3
    return 0


def _continues(earlier: _Group, later: _Group) -> bool:
    if not earlier.adjoins(later):
        return False
    if not later.legs[0].seam:
        # A seam can cut the start off a leg, and leave a stub.
        is_stub = earlier.has_seam and earlier.seconds < SHORTEST_LEG_S
        return is_stub or (earlier.has_seam and earlier.mode == later.mode)
    is_alike = earlier.mode == later.mode or earlier.kind == later.kind == RIDE
    return is_alike or earlier.seconds < SHORTEST_LEG_S


def _is_a_wait(before: _Group, rest: _Group, after: _Group) -> bool:
    """Whether a vehicle stood still at a seam."""
    return (
        (before.kind, rest.kind, after.kind) == (RIDE, STILL, RIDE)
        and rest.seconds <= LONGEST_HOLD_S
        and (rest.has_seam or after.legs[0].seam)
        and before.adjoins(rest)
        and rest.adjoins(after)
    )
