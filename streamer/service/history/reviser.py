"""Classifies late samples, in time order and with those that are kept around them."""

import math
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from streamer.core.limits import MAX_GAP_S, NO_SAMPLES
from streamer.core.samples import Batch, Samples
from streamer.engine.engine import Engine, Output
from streamer.model.model import Model
from streamer.service.history.entries import Entries
from streamer.storage.history.kept import KeptSamples, Piece
from streamer.timeline.changes import Revised
from streamer.timeline.entries import DiaryLeg, Hole
from streamer.timeline.layers import apart_from_holes
from streamer.timeline.spans import Span, overlaid, touching, united, within, without

CONTEXT_S = 600.0  # on each side: for the model's memory, and for hindsight
REVISED_BEFORE_S = 200.0  # an earlier revision ended there with no hindsight
PIECES_AT_ONCE = 16


class Reviser:
    """The classifier of late samples. It has an engine of its own, so any one thread may use it."""

    def __init__(self, model: Model, kept: KeptSamples) -> None:
        self._engine = Engine(model, capacity=1, legs_only=True)
        self._entries = Entries(model.description.taxonomy)
        self._kept = kept

    def revisions(self, device: str) -> Iterator[Revised]:
        """One for each stretch of the device's late samples."""
        late = united(self._kept.late_spans(device), across=MAX_GAP_S)
        for stretch in united(late, across=2 * CONTEXT_S):
            pieces = self._kept.between(device, stretch.start - CONTEXT_S, stretch.end + CONTEXT_S)
            output, spans, offset = self._classify(device, pieces)
            # Kept samples that touch no late ones have been classified well enough.
            joined = [span for span in spans if touching(late, span.start - 1e-3, span.end + 1e-3)]
            revised = within(joined, stretch.start - REVISED_BEFORE_S, math.inf)
            yield self._revision(device, output, revised, offset)

    def _classify(self, device: str, pieces: Iterator[Piece]) -> tuple[Output, list[Span], float]:
        """In UTC. Also gives the time that the pieces cover, and their clock's offset."""
        engine = self._engine
        row = engine.row(device)
        whole = Output()
        spans = []
        offset = 0.0
        try:
            while some := list(islice(pieces, PIECES_AT_ONCE)):
                in_utc = [Samples(t + offset, xyz) for (t, xyz), offset in some]
                whole.add(engine.push(Batch.of([row] * len(some), in_utc)))
                spans += [piece.span for piece in some]
                offset = some[-1].offset
        finally:
            whole.add(engine.forget(row))
        covered = [span.part(round(span.start, 3), round(span.end, 3)) for span in spans]
        return whole, united(covered, across=MAX_GAP_S), offset

    def _revision(self, device: str, output: Output, revised: list[Span], offset: float) -> Revised:
        holes = [self._entries.hole(hole, 0.0) for hole in output.holes]
        whole_legs = [self._entries.leg(leg, 0.0, seam=False) for leg in output.legs]
        unbroken = without([apart_from_holes(leg, holes) for leg in whole_legs], holes)
        refused = [hole for hole in holes if hole.reason != NO_SAMPLES]
        legs: list[DiaryLeg] = []
        samples: list[Hole] = []
        for span in revised:
            for leg in within(unbroken, span.start, span.end):
                follows = bool(legs) and legs[-1].end == leg.start
                legs.append(replace(leg, offset=offset, seam=not follows))
            usable = Hole(span.start, span.end, "")
            samples += overlaid([usable], within(refused, span.start, span.end))
        return Revised(device, legs, samples)
