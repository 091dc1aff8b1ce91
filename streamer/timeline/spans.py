"""Spans of time, and the ways to lay one list of them over another.

Every list here is in time order and has no overlap.
"""

import bisect
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Self

import msgspec

SHORTEST_S = 0.002  # UTC is rounded to milliseconds, so less than this is nothing


class Span(msgspec.Struct, gc=False):
    """A stretch of time, in seconds since 1970."""

    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def part(self, start: float, end: float) -> Self:
        """The same thing, over some of its time."""
        return msgspec.structs.replace(self, start=start, end=end)


by_start = attrgetter("start")
by_end = attrgetter("end")


def touching[Spanned: Span](
    spans: Sequence[Spanned], start: float, end: float
) -> Sequence[Spanned]:
    """Those that lie at least partly between the two times, whole."""
    first = bisect.bisect_right(spans, start, key=by_end)
    last = bisect.bisect_left(spans, end, key=by_start)
    return spans[first:last]


def within[Spanned: Span](spans: Sequence[Spanned], start: float, end: float) -> list[Spanned]:
    """The parts that lie between the two times."""
    found = touching(spans, start, end)
    return [span.part(max(span.start, start), min(span.end, end)) for span in found]


def seconds_within(spans: Sequence[Span], start: float, end: float) -> float:
    found = touching(spans, start, end)
    return sum(min(span.end, end) - max(span.start, start) for span in found)


def without[Spanned: Span](spans: Iterable[Spanned], cuts: Sequence[Span]) -> list[Spanned]:
    """The parts that no cut covers.

    >>> without([Span(0, 10)], [Span(2, 3), Span(8, 12)])
    [Span(start=0, end=2), Span(start=3, end=8)]
    """
    left = []
    for span in spans:
        start = span.start
        for cut in touching(cuts, span.start, span.end):
            if cut.start - start >= SHORTEST_S:
                left.append(span.part(start, cut.start))
            start = cut.end
        if start == span.start:
            left.append(span)
        elif span.end - start >= SHORTEST_S:
            left.append(span.part(start, span.end))
    return left


def overlaid[Spanned: Span](under: Iterable[Spanned], over: Sequence[Spanned]) -> list[Spanned]:
    """Both lists as one. Where they overlap, `over` wins."""
    return sorted([*without(under, over), *over], key=by_start)


def united(spans: Iterable[Span], across: float = 0.0) -> list[Span]:
    """The time that any of them covers, in any order, with gaps of up to `across` closed.

    >>> united([Span(4, 6), Span(0, 3), Span(9, 10)], across=1)
    [Span(start=0, end=6), Span(start=9, end=10)]
    """
    found: list[Span] = []
    for span in sorted(spans, key=by_start):
        if found and span.start - found[-1].end <= across:
            found[-1].end = max(found[-1].end, span.end)
        else:
            found.append(Span(span.start, span.end))
    return found
