"""Cuts a timeline where the traveller's word changes.

    legs     |---- walk ----|------------- car -------------|         |--- walk ---|
    labels                 |------ bus ------|                 |-train-|
    parts    |---- walk ----|--- car: bus ---|---- car -----|  |:train|--- walk ---|

Nobody taps a button at the very second, so a sliver at a leg's edge is no part of its own.
A correction is meant to the second, so what it cuts off is never a sliver.
"""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from operator import attrgetter

from streamer.core.limits import NO_SAMPLES
from streamer.core.modes import FOOT, RIDE, STILL, USUAL_FAMILIES
from streamer.timeline.entries import DiaryLeg, Hole, LabelSpan, Timeline
from streamer.timeline.layers import part_of
from streamer.timeline.spans import Span, by_start, overlaid, touching, within, without

SLIVER_S = 15.0
SLIP_S = 1.0
_KINDS = {"still": STILL, "foot": FOOT}  # by family


class Part(Span):
    """Some or all of a leg, with one label or none. With no `leg`, it is a labelled hole."""

    leg: DiaryLeg | None = None  # cut to this time
    number: int = 0  # within its leg, from 1
    label: str = ""
    labelled_seconds: float = 0.0

    @property
    def mode(self) -> str:
        """The traveller's word, or else the model's."""
        if self.leg and not self.label:
            return self.leg.mode
        return self.label

    @property
    def kind(self) -> int:
        if self.leg and self.leg.mode == self.mode:
            return self.leg.kind
        return _KINDS.get(USUAL_FAMILIES.get(self.label, ""), RIDE)

    @property
    def is_moving(self) -> bool:
        return self.kind != STILL

    @property
    def coverage(self) -> float:
        return self.leg.coverage if self.leg else 0.0


def parts_of(timeline: Timeline) -> list[Part]:
    parts = [part for leg in timeline.legs for part in _parts_of_leg(leg, timeline)]
    for label in timeline.labels:
        for piece in without([label], timeline.legs):
            if not _is_sliver(piece, label):
                parts.append(Part(piece.start, piece.end, None, 0, label.mode, piece.seconds))
    return sorted(parts, key=by_start)


def holes_within(holes: Sequence[Hole], span: Span) -> list[Hole]:
    """The span, which no leg covers, cut by reason."""
    return overlaid([Hole(span.start, span.end, NO_SAMPLES)], within(holes, span.start, span.end))


def main_reason(holes: Sequence[Hole]) -> str:
    """The one that accounts for the most time."""
    if not holes:
        return ""
    seconds: Counter[str] = Counter()
    for hole in holes:
        seconds[hole.reason] += hole.seconds  # type: ignore[assignment]
    return max(seconds, key=seconds.__getitem__)


def _parts_of_leg(leg: DiaryLeg, timeline: Timeline) -> Iterator[Part]:
    labels = touching(timeline.labels, leg.start, leg.end)
    if not labels:
        yield Part(leg.start, leg.end, leg, 1)
        return
    for number, stretch in enumerate(_stretches(leg, labels), 1):
        start = stretch.start
        end = stretch.end
        mode = stretch.mode
        said = [label for label in within(labels, start, end) if label.mode == mode]
        seconds = sum(label.seconds for label in said)
        yield Part(start, end, part_of(leg, start, end, timeline.holes), number, mode, seconds)


def _stretches(leg: DiaryLeg, labels: Sequence[LabelSpan]) -> list[LabelSpan]:
    """They cover the leg. The mode is empty where there is no label."""
    labelled = within(labels, leg.start, leg.end)
    unlabelled = without([LabelSpan(leg.start, leg.end, "")], labels)
    exact = {t for label in labels for t in label.exact}
    kept = [piece for piece in unlabelled if piece.seconds >= _shortest(piece, exact, SLIVER_S)]
    for piece, label in zip(labelled, labels, strict=True):
        if not _is_sliver(piece, label):
            kept.append(piece)
    if not kept:
        kept.append(max([*labelled, *unlabelled], key=attrgetter("seconds")))
    stretches: list[LabelSpan] = []
    for piece in sorted(kept, key=by_start):
        if not stretches:
            stretches.append(piece.part(leg.start, leg.end))
        elif piece.mode != stretches[-1].mode:
            stretches[-1].end = piece.start
            stretches.append(piece.part(piece.start, leg.end))
    return stretches


def _is_sliver(piece: Span, label: LabelSpan) -> bool:
    """Whether it is a little of a label that lies mostly elsewhere, or a slip of the finger."""
    return piece.seconds < _shortest(piece, label.exact, min(SLIVER_S, label.seconds / 2))


def _shortest(piece: Span, exact: Container[float], usual: float) -> float:
    """The seconds that the piece needs to be a part."""
    if piece.start in exact or piece.end in exact:
        return SLIP_S
    return max(usual, SLIP_S)
