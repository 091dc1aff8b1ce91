"""Turns the engine's results into a timeline's entries, and back."""

from streamer.core.modes import Taxonomy
from streamer.engine.results import Leg, UnusableSpan
from streamer.timeline.entries import DiaryLeg, Hole


class Entries:
    """The converter for one model's modes. An offset is UTC less the device's time."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._kinds = dict(zip(taxonomy.modes, taxonomy.kinds.tolist(), strict=True))

    def leg(self, leg: Leg, offset: float, seam: bool) -> DiaryLeg:
        return DiaryLeg(
            round(leg.start + offset, 3),
            round(leg.end + offset, 3),
            leg.mode,
            self._kinds[leg.mode],
            leg.confidence,
            leg.coverage,
            offset,
            seam,
        )

    def hole(self, hole: UnusableSpan, offset: float) -> Hole:
        return Hole(round(hole.start + offset, 3), round(hole.end + offset, 3), hole.reason)


def leg_message(device: str, leg: DiaryLeg) -> Leg:
    return Leg(
        device=device,
        mode=leg.mode,
        start=round(leg.start - leg.offset, 3),
        end=round(leg.end - leg.offset, 3),
        confidence=leg.confidence,
        coverage=leg.coverage,
        start_utc=leg.start,
        end_utc=leg.end,
    )
