"""Brings a live stream's samples into m/s²."""

from streamer.core.samples import Samples
from streamer.core.windows import MAX_GRAVITY, MIN_GRAVITY
from streamer.formats.extremes import bounded
from streamer.formats.payloads.timing import Held
from streamer.formats.units.acceleration import (
    LONGER_THAN_ANY_PULL,
    SI,
    Unit,
    UnitEvidence,
    looks_like_si,
)

BLOCKS_TO_REFUSE = 4


class Scaling:
    def __init__(self, unit: Unit | None) -> None:
        self.unit, self.held = unit, Held()
        self._evidence = UnitEvidence()

    @property
    def refusal(self) -> str:
        if self.unit or not self.held.count or len(self._evidence) < BLOCKS_TO_REFUSE:
            return ""
        return (
            f"no gravity in the samples, in any usual unit (their mean is {self._evidence.usual_length:.3g}): "
            "send total acceleration, or give --unit"
        )

    def scale(self, samples: Samples) -> Samples | None:
        if self.unit is None:
            self.held.add(samples)
            if not self._decide(samples):
                return None
            samples = self.held.take()
        return (
            samples
            if self.unit is SI or self.unit is None
            else Samples(samples.t, bounded(samples.xyz) * self.unit.scale)
        )

    def _decide(self, samples: Samples) -> bool:
        """Whether the held samples can go on. With no unit found they go as they are, for the engine to refuse."""
        evidence, blocks = self._evidence, len(self._evidence)
        if not blocks and self.held.count >= 5 and looks_like_si(self.held.peek().xyz):
            self.unit = SI
            return True
        evidence.add(samples)
        if len(evidence) < 2:
            return False
        self.unit, length = evidence.unit(), evidence.usual_length
        if self.unit is None and MIN_GRAVITY < length < MAX_GRAVITY:
            self.unit = SI
        might_fit = 0.6 < length < 1.4 or length > MAX_GRAVITY
        return bool(self.unit) or not might_fit or len(evidence) > 2 * LONGER_THAN_ANY_PULL
