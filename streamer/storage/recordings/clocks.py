"""Sorts a device's pieces by the clock that they were measured on, and puts them in time order.

    arrival   walk (live)   walk (live)   train (late)   bus (live, after a restart)
    t         0 to 100      400 to 500    100 to 400     0 to 60
    offset    A             A             A              B
    passages  [walk, train, walk]                        [bus]

A passage is what one clock measured with no gap that would end a track.
"""

import bisect
import math
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from streamer.core.limits import MAX_GAP_S, TRACK_GAP_S
from streamer.errors import StreamerError
from streamer.storage.recordings.index import SAME_OFFSET_S, Piece
from streamer.storage.recordings.parts import Part, PieceReader
from streamer.timeline.spans import Span, by_end, by_start, touching, united

NEAR_OFFSET_S = 2.0  # two estimates of one clock's offset differ by the network's delay


class Placed(NamedTuple):
    """A piece, with its place among the others."""

    part: Part
    piece: Piece
    arrival: int
    clock: int  # they are numbered as they first arrived
    utc_offset: float

    @property
    def utc(self) -> Span:
        return Span(self.piece.start + self.utc_offset, self.piece.end + self.utc_offset)


Passage = list[Placed]  # by their starts


class _Clock:
    def __init__(self, number: int) -> None:
        self.number = number
        self.members: list[Placed] = []
        self._covered: list[Span] = []

    def add(self, placed: Placed) -> None:
        self.members.append(placed)
        span = Span(placed.piece.start, placed.piece.end)
        first = bisect.bisect_left(self._covered, span.start - MAX_GAP_S, key=by_end)
        last = bisect.bisect_right(self._covered, span.end + MAX_GAP_S, key=by_start)
        self._covered[first:last] = united([*self._covered[first:last], span], MAX_GAP_S)

    def covers(self, piece: Piece) -> bool:
        return bool(touching(self._covered, piece.start, piece.end))

    def borders(self, piece: Piece) -> bool:
        near = touching(self._covered, piece.start - MAX_GAP_S, piece.end + MAX_GAP_S)
        return bool(near) and not self.covers(piece)

    def surrounds(self, piece: Piece) -> bool:
        return self._covered[0].start < piece.start and piece.end < self._covered[-1].end

    def is_before(self, piece: Piece) -> bool:
        return self._covered[-1].end < piece.start


class _Tie(NamedTuple):
    stored_offset: float
    clock: _Clock
    utc_offset: float


def place(parts: Iterable[Part]) -> list[Placed]:
    """The pieces of parts that come in the order of arrival.

    An offset names a clock. Format 1 gave a new one at each jump, so its times are asked too.
    """
    ties: list[_Tie] = []  # by stored offset
    placed: list[Placed] = []
    latest: _Tie | None = None
    for part in parts:
        for piece in part.pieces:
            at = bisect.bisect_left(ties, piece.utc_offset - SAME_OFFSET_S, key=_by_stored_offset)
            known = at < len(ties) and ties[at].stored_offset <= piece.utc_offset + SAME_OFFSET_S
            if not known:
                ties.insert(at, _new_tie(piece, latest, len(placed)))
            elif _was_set_back(ties[at].clock, part, piece):
                ties[at] = _new_tie(piece, None, len(placed))
            latest = ties[at]
            placed.append(Placed(part, piece, len(placed), latest.clock.number, latest.utc_offset))
            latest.clock.add(placed[-1])
    return placed


def passages(pieces: Iterable[Placed]) -> list[Passage]:
    """In the order of UTC. Where two clocks claim the same time, the older clock is first."""
    found = sorted(_passages(pieces), key=lambda passage: passage[0].utc.start)
    groups: list[list[Passage]] = []
    reached = -math.inf
    for passage in found:
        if passage[0].utc.start > reached:
            groups.append([])
        groups[-1].append(passage)
        reached = max(reached, *(placed.utc.end for placed in passage))
    return [one for group in groups for one in sorted(group, key=lambda one: _order(one[0]))]


def recordings(pieces: Sequence[Placed]) -> list[list[Placed]]:
    """Captures belong together if one overlaps another or follows on from it, on one clock."""
    reaches: dict[tuple[int, str], Span] = {}
    for placed in pieces:
        piece = placed.piece
        reach = reaches.setdefault(
            (placed.clock, placed.part.capture), Span(piece.start, piece.end)
        )
        reach.start = min(reach.start, piece.start)
        reach.end = max(reach.end, piece.end)
    leaders = _Leaders()
    previous = (-1, "")
    reached = -math.inf
    for key in sorted(reaches, key=lambda key: (key[0], reaches[key].start)):
        if key[0] == previous[0] and reaches[key].start - reached <= TRACK_GAP_S:
            leaders.join(previous[1], key[1])
            reached = max(reached, reaches[key].end)
        else:
            reached = reaches[key].end
        previous = key
    found: dict[str, list[Placed]] = {}
    for passage in passages(pieces):
        for placed in passage:
            found.setdefault(leaders.of(placed.part.capture), []).append(placed)
    return list(found.values())


class _Leaders:
    """Sets of captures, each known by its oldest."""

    def __init__(self) -> None:
        self._older: dict[str, str] = {}

    def of(self, capture: str) -> str:
        leader = capture
        while leader in self._older:
            leader = self._older[leader]
        if leader != capture:
            self._older[capture] = leader
        return leader

    def join(self, one: str, other: str) -> None:
        older, newer = sorted([self.of(one), self.of(other)])
        if older != newer:
            self._older[newer] = older


_by_stored_offset = attrgetter("stored_offset")


def _new_tie(piece: Piece, latest: _Tie | None, number: int) -> _Tie:
    offset = piece.utc_offset
    if latest:
        clock = latest.clock
        if clock.surrounds(piece) and clock.borders(piece):  # late, and timed as if it were live
            return _Tie(offset, clock, latest.utc_offset)
        near = abs(offset - latest.utc_offset) <= NEAR_OFFSET_S
        if clock.is_before(piece) and (near or clock.borders(piece)):
            return _Tie(offset, clock, offset)
    return _Tie(offset, _Clock(number), offset)


def _was_set_back(clock: _Clock, part: Part, piece: Piece) -> bool:
    """A new track has other samples at old times. A clock that tells UTC keeps its offset then."""
    before = clock.members[-1]
    if before.part.capture != part.capture or before.piece.track == piece.track:
        return False
    if not clock.covers(piece):
        return False
    for earlier in reversed(clock.members):
        start = max(earlier.piece.start, piece.start)
        end = min(earlier.piece.end, piece.end)
        if end - start > MAX_GAP_S / 2:
            old = _values(earlier.part, earlier.piece, start, end)
            new = _values(part, piece, start, end)
            return len(old & new) < len(new) / 2
    return False


def _values(part: Part, piece: Piece, start: float, end: float) -> set[bytes]:
    values: set[bytes] = set()
    try:
        with PieceReader() as reader:
            for t, xyz in reader.samples(part, piece):
                values.update(map(np.ndarray.tobytes, xyz[(start <= t) & (t <= end)]))
    except StreamerError:  # reading it will say so
        return set()
    return values


def _order(placed: Placed) -> tuple[int, float]:
    return placed.clock, placed.piece.start


def _passages(pieces: Iterable[Placed]) -> Iterator[Passage]:
    passage: Passage = []
    reached = -math.inf
    for placed in sorted(pieces, key=_order):
        if passage and (
            placed.clock != passage[0].clock or placed.piece.start - reached > TRACK_GAP_S
        ):
            yield passage
            passage = []
            reached = -math.inf
        passage.append(placed)
        reached = max(reached, placed.piece.end)
    if passage:
        yield passage
