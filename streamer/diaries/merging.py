"""Makes one timeline of a person's recordings, which may overlap."""

from collections.abc import Sequence

from msgspec.structs import replace

from streamer.core.limits import MAX_GAP_S
from streamer.timeline.entries import DiaryLeg, Hole, Timeline
from streamer.timeline.labels import GivenLabel
from streamer.timeline.layers import Layers, flattened, parts_within
from streamer.timeline.spans import Span, overlaid, without


def merged(timelines: Sequence[Timeline]) -> Timeline:
    """The fullest recording counts first. The others fill its holes, as late samples would."""
    layers = Layers()
    for timeline in sorted(timelines, key=_usable_seconds, reverse=True):
        layers = _with_another(layers, timeline)
    return flattened(layers)


def _usable_seconds(timeline: Timeline) -> float:
    return sum(leg.coverage * leg.seconds for leg in timeline.legs)


def _with_another(layers: Layers, new: Timeline) -> Layers:
    beyond = _parts(new, without(new.legs, layers.legs))
    legs = overlaid(_with_seams(layers.legs, beyond), beyond)
    holes = overlaid(without(new.holes, layers.legs), without(layers.holes, beyond))

    usable = without(without(new.legs, new.holes), beyond)
    taken = overlaid(without(layers.legs, layers.holes), layers.late_legs)
    late = _parts(new, without(usable, taken))
    late_samples = [Hole(leg.start, leg.end, "") for leg in late]

    labels = [GivenLabel(label.start, label.mode, label.end) for label in new.labels]
    return Layers(
        legs=legs,
        holes=holes,
        late_legs=overlaid(layers.late_legs, late),
        late_samples=overlaid(layers.late_samples, late_samples),
        labels=[*labels, *layers.labels],  # a later one replaces an earlier
    )


def _parts(timeline: Timeline, spans: Sequence[Span]) -> list[DiaryLeg]:
    """Its legs in these spans. Two files of one trip differ by a moment, which is no leg."""
    return [
        part
        for span in spans
        if span.seconds > MAX_GAP_S
        for part in parts_within(timeline.legs, span.start, span.end, timeline.holes)
    ]


def _with_seams(legs: Sequence[DiaryLeg], added: Sequence[DiaryLeg]) -> list[DiaryLeg]:
    """A leg that now follows another file's may continue it."""
    ends = {leg.end for leg in added}
    return [replace(leg, seam=True) if leg.start in ends else leg for leg in legs]
