"""Cuts a track into legs, with hindsight but in one pass and in bounded memory.

    live    walk walk walk walk bus car bus bus still bus bus bus walk walk walk
    legs    |--- walk ---|------------------ bus ---------------|--- walk ---|

A run of another live mode is a challenger. If it lasts, the open leg closes where the evidence
for the change began. If not, it was a flicker. A ride's mode is voted for by all of its windows.
"""

import math

import numpy as np

from streamer.core.jit import Record, kernel
from streamer.core.modes import RIDE, STILL, Taxonomy
from streamer.core.samples import Array
from streamer.core.windows import Windowing

CONFIRM_S = 10.0
CONFIRM_VOTES = 200.0  # between two rides, the lead that a challenger needs in place of time
SHORTEST_S = 10.0  # a shorter leg joins the next
SHORTEST_WAIT_S = 30.0  # as does a shorter rest before a ride
LAG = 0.4  # of a window: from a change to the end of the last window that does not show it
REACH_S = 300.0  # how far back a boundary may move
LEAD_LIMIT = 30.0
VOTE_FLOOR = 0.05

LEG = np.dtype(
    [
        ("row", "i8"),
        ("track", "i8"),
        ("mode", "i8"),
        *((name, "f8") for name in ("start", "end", "confidence", "coverage")),
    ]
)
# A place in a track is its time, and the seconds without samples before it.
OPEN = np.dtype(
    [
        *((name, "i8") for name in ("track", "mode", "challenger")),
        *(
            (name, "f8")
            for name in ("since", "start", "start_missing", "boundary", "boundary_missing")
        ),
    ]
)
# For each mode. `new_` is the challenger's part; `lead` is a CUSUM against the open leg's mode, rising since `onset`.
TALLY = np.dtype(
    [
        (name, "f8")
        for name in ("votes", "new_votes", "sure", "new_sure", "lead", "onset", "onset_missing")
    ]
)


class Legs:
    def __init__(self, taxonomy: Taxonomy, windowing: Windowing, capacity: int) -> None:
        self._kind, self._window, self._hop = taxonomy.kinds, windowing.window, windowing.hop
        self._open, self._tallies = (
            np.zeros(capacity, OPEN),
            np.zeros((capacity, len(self._kind)), TALLY),
        )

    def extend(
        self, windows: Array, evidence: Array, decisions: Array, probabilities: Array
    ) -> Array:
        """The legs that these windows have closed."""
        out, state = np.empty(len(windows), LEG), (self._open, self._tallies, self._kind)
        return out[
            : _extend(
                *state, self._window, self._hop, windows, evidence, decisions, probabilities, out
            )
        ]

    def close(self, row: int, end: float, missing: float) -> Array:
        out = np.empty(1, LEG)
        return out[: _close(self._open, self._tallies, self._kind, row, end, missing, out)]


@kernel
def _extend(
    legs: Array,
    tallies: Array,
    kind: Array,
    window_s: float,
    hop_s: float,
    windows: Array,
    evidence: Array,
    decisions: Array,
    probabilities: Array,
    out: Array,
) -> int:
    count = 0
    for i in range(len(windows)):
        window, live = windows[i], decisions[i].mode
        leg, tally = legs[window.row], tallies[window.row]
        if leg.track != window.track:
            leg.track, leg.mode, leg.challenger = window.track, live, live
            leg.start, leg.start_missing = window.t - window_s, window.missing
            _settle(leg, tally, kind)
            _begin(tally, leg.start, leg.start_missing)
        riding = _follow_leads(tally, kind, leg.mode, evidence[i], window, hop_s)
        if live != leg.challenger:
            _settle(leg, tally, kind)
            leg.challenger, leg.since, leg.boundary_missing = (
                live,
                window.t,
                tally[live].onset_missing,
            )
            leg.boundary = max(tally[live].onset - LAG * window_s, window.t - REACH_S, leg.start)
        for mode in range(len(kind)):
            tally[mode].new_votes += (
                hop_s * riding * math.log(_sound(evidence[i, mode]) + VOTE_FLOOR)
            )
            tally[mode].new_sure += probabilities[i, mode]
        if live != leg.mode and _challenger_wins(leg, tally, kind, window.t):
            waited = kind[leg.mode] == STILL and kind[live] == RIDE
            if leg.boundary - leg.start >= (SHORTEST_WAIT_S if waited else SHORTEST_S):
                _describe(leg, tally, window.row, leg.boundary, leg.boundary_missing, out[count])
                leg.start, leg.start_missing, count = leg.boundary, leg.boundary_missing, count + 1
            leg.mode = live
            _begin(tally, window.t, window.missing)
    return count


@kernel
def _sound(probability: float) -> float:
    return min(probability, 1.0) if probability > 0 else 0.0


@kernel
def _begin(tally: Array, t: float, missing: float) -> None:
    for mode in range(len(tally)):
        own = tally[mode]
        own.votes, own.sure, own.lead, own.onset, own.onset_missing = 0.0, 0.0, 0.0, t, missing


@kernel
def _follow_leads(
    tally: Array, kind: Array, current: int, p: Array, window: Record, hop_s: float
) -> float:
    """Returns the probability of any ride, which stands for every ride against another kind."""
    riding = 0.0
    for mode in range(len(kind)):
        riding += _sound(p[mode]) if kind[mode] == RIDE else 0.0
    for mode in range(len(kind)):
        alike, own = kind[mode] == kind[current], tally[mode]
        ours = riding if kind[current] == RIDE and not alike else _sound(p[current])
        theirs = riding if kind[mode] == RIDE and not alike else _sound(p[mode])
        if own.lead > 0 or theirs > ours:
            own.lead = min(
                own.lead + hop_s * math.log((theirs + VOTE_FLOOR) / (ours + VOTE_FLOOR)), LEAD_LIMIT
            )
        if own.lead <= 0:
            own.lead, own.onset, own.onset_missing = 0.0, window.t, window.missing
    return riding


@kernel
def _settle(leg: Record, tally: Array, kind: Array) -> None:
    """The run that has just ended was part of the open leg."""
    for mode in range(len(kind)):
        own = tally[mode]
        own.votes, own.sure = own.votes + own.new_votes, own.sure + own.new_sure
        own.new_votes = own.new_sure = 0.0
    for mode in range(len(kind)):
        if (
            kind[mode] == RIDE
            and kind[leg.mode] == RIDE
            and tally[mode].votes > tally[leg.mode].votes
        ):
            leg.mode = mode


@kernel
def _challenger_wins(leg: Record, tally: Array, kind: Array, t: float) -> bool:
    if kind[leg.challenger] != RIDE or kind[leg.mode] != RIDE:
        return t - leg.since >= CONFIRM_S - 1e-6
    ours, theirs = tally[leg.mode], tally[leg.challenger]
    ahead, gaining = ours.votes - theirs.votes, theirs.new_votes - ours.new_votes
    if gaining > ahead and ahead < CONFIRM_VOTES / 2:
        leg.mode = leg.challenger  # the leg was never clearly anything else
        return False
    return gaining >= CONFIRM_VOTES


@kernel
def _describe(leg: Record, tally: Array, row: int, end: float, missing: float, out: Record) -> None:
    total = 1e-9
    for mode in range(len(tally)):
        total += tally[mode].sure
    out.row, out.track, out.mode, out.start, out.end = row, leg.track, leg.mode, leg.start, end
    out.confidence = tally[leg.mode].sure / total
    out.coverage = min(max(1 - (missing - leg.start_missing) / (end - leg.start), 0.0), 1.0)


@kernel
def _close(
    legs: Array, tallies: Array, kind: Array, row: int, end: float, missing: float, out: Array
) -> int:
    leg = legs[row]
    if leg.track == 0:
        return 0
    _settle(leg, tallies[row], kind)
    _describe(leg, tallies[row], row, end, missing, out[0])
    leg.track = 0
    return 1
