"""Cuts a track into legs, with hindsight but in one pass and in bounded memory.

    live    walk walk walk walk bus car bus bus still bus bus bus walk walk walk
    legs    |--- walk ---|------------------ bus ---------------|--- walk ---|

A spell of another live mode is a challenger. If it lasts, the open leg closes where the evidence
for the change began. If not, it was a flicker. A leg takes the mode that was the most probable
over all of its windows.
"""

import math

import numpy as np

from streamer.core.calibration import clamp_probability
from streamer.core.jit import Record, kernel
from streamer.core.limits import LONGEST_HOLD_S, SHORTEST_LEG_S, TRACK_GAP_S
from streamer.core.modes import RIDE, STILL, Taxonomy
from streamer.core.samples import Array
from streamer.core.windows import Windowing

CONFIRM_S = 10.0
# A ride may be held through minutes of rest, so only windows that look like one confirm it.
CONFIRM_RIDING_S = 20.0
CONFIRM_VOTES = 200.0  # between two rides, the lead that a challenger needs in place of time
SHORTEST_WAIT_S = 30.0  # a shorter rest before a ride joins it
LAG = 0.4  # of a window: from a change to the end of the last window that does not show it
REACH_S = 300.0  # how far back a boundary may move
LEAD_LIMIT = 30.0
VOTE_FLOOR = 0.05  # added to a probability, to cap what one window can say

LEG = np.dtype(
    [
        ("row", "i8"),
        ("track", "i8"),
        ("mode", "i8"),
        ("start", "f8"),
        ("end", "f8"),
        ("confidence", "f8"),
        ("coverage", "f8"),
    ]
)
# A place in a track is its time, and the seconds without samples before it (`_missing`).
OPEN = np.dtype(
    [
        ("track", "i8"),
        ("mode", "i8"),
        ("challenger", "i8"),
        ("since", "f8"),  # when the challenger became the live mode
        ("riding", "f8"),  # the seconds since then that looked like a ride
        ("start", "f8"),
        ("start_missing", "f8"),
        ("boundary", "f8"),  # where the leg ends if the challenger wins
        ("boundary_missing", "f8"),
    ]
)
# One for each mode. A `new_` field is the part since the challenger appeared.
TALLY = np.dtype(
    [
        ("votes", "f8"),  # summed log evidence, while riding
        ("new_votes", "f8"),
        ("sure", "f8"),  # summed smoothed probability
        ("new_sure", "f8"),
        ("lead", "f8"),  # a CUSUM against the open leg's mode
        ("onset", "f8"),  # when the lead began to rise
        ("onset_missing", "f8"),
    ]
)


class Legs:
    """The open leg of every device, and the evidence for ending it."""

    def __init__(self, taxonomy: Taxonomy, windowing: Windowing, capacity: int) -> None:
        self._kind = taxonomy.kinds
        self._window = windowing.window
        self._hop = windowing.hop
        self._open = np.zeros(capacity, OPEN)
        self._tallies = np.zeros((capacity, len(self._kind)), TALLY)

    @property
    def memory(self) -> list[Array]:
        return [self._open, self._tallies]

    def extend(
        self, windows: Array, evidence: Array, decisions: Array, probabilities: Array
    ) -> Array:
        """The legs that these windows have closed. `evidence` is each window's own."""
        out = np.empty(len(windows), LEG)
        count = _extend(
            self._open,
            self._tallies,
            self._kind,
            self._window,
            self._hop,
            windows,
            evidence,
            decisions,
            probabilities,
            out,
        )
        return out[:count]

    def close(self, row: int, end: float, missing: float) -> Array:
        """End the device's open leg. Returns it, or no record if none was open."""
        out = np.empty(1, LEG)
        count = _close(self._open, self._tallies, self._kind, row, end, missing, out)
        return out[:count]

    def so_far(self, rows: Array, ends: Array, missing: Array) -> Array:
        """What closing these devices' legs would give. They stay open."""
        out = np.empty(len(rows), LEG)
        count = _close_all(self._open[rows], self._tallies[rows], self._kind, ends, missing, out)
        legs = out[:count]
        legs["row"] = rows[legs["row"]]
        return legs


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
        window = windows[i]
        live = decisions[i].mode
        leg = legs[window.row]
        tally = tallies[window.row]
        if window.hole > TRACK_GAP_S:
            end = window.t - window_s - window.hole
            missing = window.missing - window.hole
            count += _close(legs, tallies, kind, window.row, end, missing, out[count:])
        if leg.track != window.track:
            leg.track = window.track
            leg.mode = live
            leg.challenger = live
            leg.start = window.t - window_s
            leg.start_missing = window.missing
            _settle(leg, tally, kind)
            _begin(tally, leg.start, leg.start_missing)
        riding = _follow_leads(tally, kind, leg.mode, evidence[i], window, hop_s)
        if kind[live] == kind[leg.challenger] == RIDE and kind[leg.mode] != RIDE:
            leg.challenger = live  # the same ride, under another name
        elif live != leg.challenger:
            _settle(leg, tally, kind)
            _challenge(leg, tally[live], live, window.t, window_s)
        leg.riding += hop_s * riding
        for mode in range(len(kind)):
            vote = math.log(clamp_probability(evidence[i, mode]) + VOTE_FLOOR)
            tally[mode].new_votes += hop_s * riding * vote
            tally[mode].new_sure += probabilities[i, mode]
        if live != leg.mode and _challenger_wins(leg, tally, kind, window.t):
            waited = kind[leg.mode] == STILL and kind[live] == RIDE
            shortest = SHORTEST_WAIT_S if waited else SHORTEST_LEG_S
            if leg.boundary - leg.start >= shortest and _most_probable(tally) != live:
                _describe(leg, tally, window.row, leg.boundary, leg.boundary_missing, out[count])
                count += 1
                leg.start = leg.boundary
                leg.start_missing = leg.boundary_missing
            leg.mode = live
            _begin(tally, window.t, window.missing)
    return count


@kernel
def _challenge(leg: Record, own: Record, mode: int, t: float, window_s: float) -> None:
    """Make `mode`, whose tally is `own`, the challenger."""
    leg.challenger = mode
    leg.since = t
    leg.riding = 0.0
    leg.boundary = max(own.onset - LAG * window_s, t - REACH_S, leg.start)
    leg.boundary_missing = own.onset_missing


@kernel
def _begin(tally: Array, t: float, missing: float) -> None:
    """Clear the tallies for a leg that is followed from `t`."""
    for mode in range(len(tally)):
        own = tally[mode]
        own.votes = 0.0
        own.sure = 0.0
        own.lead = 0.0
        own.onset = t
        own.onset_missing = missing


@kernel
def _follow_leads(
    tally: Array, kind: Array, current: int, p: Array, window: Record, hop_s: float
) -> float:
    """Update each mode's lead over the current one. Returns the probability of any ride.

    Against a mode of another kind, that probability stands for each ride.
    """
    riding = 0.0
    for mode in range(len(kind)):
        if kind[mode] == RIDE:
            riding += clamp_probability(p[mode])
    for mode in range(len(kind)):
        own = tally[mode]
        ours = clamp_probability(p[current])
        theirs = clamp_probability(p[mode])
        if kind[current] == RIDE and kind[mode] != RIDE:
            ours = riding
        elif kind[mode] == RIDE and kind[current] != RIDE:
            theirs = riding
        if own.lead > 0 or theirs > ours:
            gain = hop_s * math.log((theirs + VOTE_FLOOR) / (ours + VOTE_FLOOR))
            own.lead = min(own.lead + gain, LEAD_LIMIT)
        if own.lead <= 0:
            own.lead = 0.0
            own.onset = window.t
            own.onset_missing = window.missing
    return riding


@kernel
def _settle(leg: Record, tally: Array, kind: Array) -> None:
    """Count the challenger's spell, which has just ended, as part of the open leg."""
    for mode in range(len(kind)):
        own = tally[mode]
        own.votes += own.new_votes
        own.sure += own.new_sure
        own.new_votes = 0.0
        own.new_sure = 0.0
    if kind[leg.mode] == RIDE:
        for mode in range(len(kind)):
            if kind[mode] == RIDE and tally[mode].sure > tally[leg.mode].sure:
                leg.mode = mode


@kernel
def _most_probable(tally: Array) -> int:
    best = 0
    for mode in range(len(tally)):
        if tally[mode].sure > tally[best].sure:
            best = mode
    return best


@kernel
def _challenger_wins(leg: Record, tally: Array, kind: Array, t: float) -> bool:
    lasted = t - leg.since
    if kind[leg.challenger] != RIDE:
        return lasted >= CONFIRM_S - 1e-6
    if kind[leg.mode] != RIDE:
        return leg.riding >= CONFIRM_RIDING_S or lasted >= LONGEST_HOLD_S
    ours = tally[leg.mode]
    theirs = tally[leg.challenger]
    ahead = ours.votes - theirs.votes
    gaining = theirs.new_votes - ours.new_votes
    if gaining > ahead and ahead < CONFIRM_VOTES / 2:
        leg.mode = leg.challenger  # the leg was never clearly anything else
        return False
    return gaining >= CONFIRM_VOTES


@kernel
def _describe(leg: Record, tally: Array, row: int, end: float, missing: float, out: Record) -> None:
    total = 1e-9
    for mode in range(len(tally)):
        total += tally[mode].sure
    out.row = row
    out.track = leg.track
    out.mode = _most_probable(tally)
    out.start = leg.start
    out.end = end
    out.confidence = tally[out.mode].sure / total
    missing_share = (missing - leg.start_missing) / (end - leg.start)
    out.coverage = min(max(1 - missing_share, 0.0), 1.0)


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


@kernel
def _close_all(
    legs: Array, tallies: Array, kind: Array, ends: Array, missing: Array, out: Array
) -> int:
    count = 0
    for row in range(len(legs)):
        count += _close(legs, tallies, kind, row, ends[row], missing[row], out[count:])
    return count
