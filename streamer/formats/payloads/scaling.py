"""Brings a live stream's samples into m/s²."""

from streamer.core.limits import MAX_GRAVITY, MIN_GRAVITY
from streamer.core.samples import Samples
from streamer.formats.extremes import bounded
from streamer.formats.payloads.pending import Pending
from streamer.formats.units.acceleration import (
    LONGER_THAN_ANY_PULL,
    SI,
    Unit,
    UnitEvidence,
    looks_like_si,
)

SAMPLES_TO_RECOGNISE_SI = 5
BLOCKS_TO_JUDGE = 2
BLOCKS_TO_REFUSE = 4
ABOUT_ONE_G = 0.6, 1.4


class Scaling:
    """The unit of one device's acceleration. If none is given, it is told from gravity."""

    def __init__(self, unit: Unit | None) -> None:
        self.unit = unit
        self.pending = Pending()
        self._evidence = UnitEvidence()

    @property
    def refusal(self) -> str:
        if self.unit or not self.pending.count or len(self._evidence) < BLOCKS_TO_REFUSE:
            return ""
        return (
            "no gravity in the samples, in any usual unit "
            f"(their mean is {self._evidence.usual_length:.3g}): "
            "send total acceleration, or give --unit"
        )

    def scale(self, samples: Samples) -> Samples | None:
        """With no unit to be found, samples go on as they are, for the engine to refuse."""
        if self.unit is None and self.refusal and looks_like_si(samples.xyz):
            self.pending.drop()  # the device has been mended
            self.unit = SI
        if self.unit is None:
            self.pending.add(samples)
            self.unit = self._find_unit(samples)
            if self.unit is None and self._is_worth_waiting():
                return None
            samples = self.pending.take()
        if self.unit is SI or self.unit is None:
            return samples
        return Samples(samples.t, bounded(samples.xyz) * self.unit.scale)

    def _find_unit(self, samples: Samples) -> Unit | None:
        evidence = self._evidence
        is_early = not len(evidence) and self.pending.count >= SAMPLES_TO_RECOGNISE_SI
        if is_early and looks_like_si(self.pending.peek().xyz):
            return SI
        evidence.add(samples)
        if len(evidence) < BLOCKS_TO_JUDGE:
            return None
        unit = evidence.unit()
        if unit is None and MIN_GRAVITY < evidence.usual_length < MAX_GRAVITY:
            return SI
        return unit

    def _is_worth_waiting(self) -> bool:
        blocks = len(self._evidence)
        if blocks < BLOCKS_TO_JUDGE:
            return True
        length = self._evidence.usual_length
        might_fit = ABOUT_ONE_G[0] < length < ABOUT_ONE_G[1] or length > MAX_GRAVITY
        return might_fit and blocks <= 2 * LONGER_THAN_ANY_PULL
