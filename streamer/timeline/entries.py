"""What a timeline is made of."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import msgspec

from streamer.core.limits import MAX_GAP_S, NO_SAMPLES
from streamer.timeline.spans import Span, touching, united, without


class DiaryLeg(Span):
    """A span in one mode, by the model's word."""

    mode: str
    kind: int  # STILL, FOOT or RIDE, so that the diary needs no model
    confidence: float
    coverage: float
    offset: float  # UTC less the device's time
    seam: bool = False  # it was classified apart from what comes before, which it may continue

    def part(self, start: float, end: float) -> Self:
        seam = self.seam or start > self.start
        return msgspec.structs.replace(self, start=start, end=end, seam=seam)


class Hole(Span):
    """A span with no usable window. A short one lies inside a leg, and lowers its coverage."""

    reason: str


class LabelSpan(Span):
    """A span in one mode, by the traveller's word."""

    mode: str
    exact: tuple[float, ...] = ()  # those of its ends that a correction set, and not a tap

    def part(self, start: float, end: float) -> Self:
        exact = tuple(t for t in self.exact if start <= t <= end)
        return msgspec.structs.replace(self, start=start, end=end, exact=exact)


class Timeline(NamedTuple):
    """Some of one device's time. Time between two legs is always a hole."""

    legs: Sequence[DiaryLeg] = ()
    holes: Sequence[Hole] = ()
    labels: Sequence[LabelSpan] = ()

    def touching(self, start: float, end: float) -> Timeline:
        """The entries that lie at least partly between the two times, whole."""
        return Timeline(
            touching(self.legs, start, end),
            touching(self.holes, start, end),
            touching(self.labels, start, end),
        )

    def extent(self) -> Span | None:
        """From the start of its first entry to the end of its last, if it has any."""
        filled = [entries for entries in self if entries]
        if not filled:
            return None
        return Span(min(one[0].start for one in filled), max(one[-1].end for one in filled))

    def sampled(self) -> list[Span]:
        """The time that has samples, whether they were usable or not."""
        empty = [hole for hole in self.holes if hole.reason == NO_SAMPLES]
        return united(without(united([*self.legs, *self.holes]), empty), across=MAX_GAP_S)
