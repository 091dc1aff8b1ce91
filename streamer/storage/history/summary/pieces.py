"""What a summary is made of: pieces of time, each with one mode and one coverage."""

import math
from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from streamer.timeline.entries import DiaryLeg, LabelSpan, Timeline
from streamer.timeline.layers import apart_from_holes
from streamer.timeline.spans import Span, overlaid, within, without

PER_SECOND = 1000
# Times are in milliseconds of the day in UTC.
STORED = np.dtype([("start", "<i4"), ("end", "<i4"), ("coverage", "<f4"), ("mode", "<u4")])


class Piece(Span):
    """A span in one mode, by the traveller's word where there is one."""

    mode: str
    coverage: float


class OpenLeg(msgspec.Struct):
    """An open leg as far as it is summarised, and the modes that its further time will count as."""

    leg: DiaryLeg
    ahead: list[LabelSpan]

    @classmethod
    def of(cls, leg: DiaryLeg, coming: Sequence[LabelSpan], counted: Sequence[LabelSpan]) -> Self:
        """The labels are `coming` if the leg goes on. Those `counted` are summarised already."""
        unlabelled = LabelSpan(leg.end, 2 * abs(leg.end), leg.mode)
        ahead = overlaid([unlabelled], within(coming, leg.end, math.inf))
        return cls(leg, without(ahead, counted))

    def growth(self, now: DiaryLeg) -> list[Piece]:
        """What the leg has gained since. The piece with no mode has all of the coverage."""
        then = self.leg
        if now.start != then.start or now.end <= then.end:
            return []
        usable = now.coverage * now.seconds - then.coverage * then.seconds
        modes = within(self.ahead, then.end, now.end)
        pieces = [Piece(span.start, span.end, span.mode, 0.0) for span in modes]
        return [*pieces, Piece(then.end, now.end, "", usable / (now.end - then.end))]


def pieces_of(timeline: Timeline) -> list[Piece]:
    """In time order. They are cut at holes, so that a day may begin at any moment."""
    legs = [apart_from_holes(leg, timeline.holes) for leg in timeline.legs]
    whole = [Piece(leg.start, leg.end, leg.mode, leg.coverage) for leg in legs]
    empty = [
        Piece(hole.start, hole.end, leg.mode, 0.0)
        for leg in legs
        for hole in within(timeline.holes, leg.start, leg.end)
    ]
    by_model = overlaid(whole, empty)
    labelled = []
    for label in timeline.labels:
        under = within(by_model, label.start, label.end)
        sampled = [Piece(one.start, one.end, label.mode, one.coverage) for one in under]
        labelled += overlaid([Piece(label.start, label.end, label.mode, 0.0)], sampled)
    return overlaid(by_model, labelled)


def packed(pieces: Sequence[Piece], midnight: float) -> tuple[str, bytes]:
    """One day's pieces as they are stored: the names of their modes, and their numbers."""
    modes = {mode: place for place, mode in enumerate(sorted({one.mode for one in pieces}))}
    rows = [
        (
            round(PER_SECOND * (one.start - midnight)),
            round(PER_SECOND * (one.end - midnight)),
            one.coverage,
            modes[one.mode],
        )
        for one in pieces
    ]
    return msgspec.json.encode(list(modes)).decode(), np.array(rows, STORED).tobytes()
