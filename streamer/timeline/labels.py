"""Works out what a device's labels say of each moment.

Labels are kept as they were given. How far an open one reaches depends on the samples, which may
come later, so it is worked out at each reading.
"""

import bisect
import math
from collections.abc import Sequence

import msgspec

from streamer.core.limits import LABEL_GAP_S
from streamer.timeline.entries import LabelSpan
from streamer.timeline.spans import Span, by_end, touching, united, without

LONGEST_OPEN_S = 7 * 86_400  # which bounds how far back a reading must look
STRAY_S = 1.25 * 86_400  # a label counts from this long before the first sample


class GivenLabel(msgspec.Struct, frozen=True, gc=False):
    """The true mode from `start` on, in UTC. An empty mode says that there is no label."""

    start: float
    mode: str
    until: float | None = None
    # Its span had passed when it was given, so an open label carries on after it.
    correction: bool = False


def label_spans(given: Sequence[GivenLabel], sampled: Sequence[Span]) -> list[LabelSpan]:
    """`given` is in the order of arrival, and a later label replaces an earlier one.

    >>> given = [GivenLabel(0, "bus"), GivenLabel(40, "walk", until=50, correction=True)]
    >>> [(span.start, span.end, span.mode) for span in label_spans(given, [Span(0, 60)])]
    [(0, 40, 'bus'), (40, 50, 'walk'), (50, 60, 'bus')]
    """
    stretches = united(sampled, across=LABEL_GAP_S)
    starts = sorted(label.start for label in given if not label.correction)
    spans: list[LabelSpan] = []
    for label in given:
        end = _open_end(label.start, starts, stretches) if label.until is None else label.until
        if end > label.start:
            _lay_over(spans, LabelSpan(label.start, end, label.mode))
    return _joined([span for span in spans if span.mode])


def with_exact_ends(spans: Sequence[LabelSpan], given: Sequence[GivenLabel]) -> list[LabelSpan]:
    """A tap's time stays a tap's when a correction repeats it, as an undo does."""
    corrected: set[float | None] = set()
    tapped: set[float | None] = set()
    for label in given:
        times = corrected if label.correction else tapped
        times.update([label.start, label.until])
    exact = corrected - tapped
    return [
        msgspec.structs.replace(span, exact=tuple(t for t in (span.start, span.end) if t in exact))
        for span in spans
    ]


def _open_end(start: float, starts: list[float], stretches: list[Span]) -> float:
    """At the next label, or at the last sample before a long gap."""
    following = bisect.bisect_right(starts, start)
    next_start = starts[following] if following < len(starts) else math.inf
    near = touching(stretches, start, start + LABEL_GAP_S)
    last_sample = near[0].end if near else start
    return min(next_start, last_sample, start + LONGEST_OPEN_S)


def _lay_over(spans: list[LabelSpan], new: LabelSpan) -> None:
    first = bisect.bisect_right(spans, new.start, key=by_end)
    under = touching(spans, new.start, new.end)
    spans[first : first + len(under)] = sorted([*without(under, [new]), new], key=by_end)


def _joined(spans: list[LabelSpan]) -> list[LabelSpan]:
    """Saying the same again does not begin another span."""
    joined: list[LabelSpan] = []
    for span in spans:
        if joined and (joined[-1].end, joined[-1].mode) == (span.start, span.mode):
            joined[-1].end = span.end
        else:
            joined.append(span)
    return joined
