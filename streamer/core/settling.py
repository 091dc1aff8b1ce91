"""Finds the moments at which a change of the live mode has lasted long enough to act on.

    live     walk walk car bus bus bus still bus bike bus bus walk walk
    settled       walk         bus                                 walk

A leg can be renamed with hindsight, but what was acted on cannot, so the rule here only waits.
"""

import numpy as np

from streamer.core.calibration import clamp_probability
from streamer.core.jit import Record, kernel
from streamer.core.legs import CONFIRM_RIDING_S
from streamer.core.modes import FOOT, RIDE, Taxonomy
from streamer.core.samples import Array
from streamer.core.windows import Windowing

SETTLE_S = 15.0
SETTLE_WITHIN_RIDE_S = 90.0  # people leave a ride on foot, so any other change is most likely wrong

STATE = np.dtype(
    [
        ("track", "i8"),
        ("held", "f8"),  # the seconds that count for the challenger
        ("mode", "i2"),
        ("challenger", "i2"),
        ("has_mode", "?"),
        ("is_given", "?"),  # on this track
    ]
)
# `previous` is -1 at first. It equals `mode` where a mode is only found to hold still.
SETTLED = np.dtype(
    [("row", "i8"), ("mode", "i8"), ("previous", "i8"), ("t", "f8"), ("confidence", "f8")]
)


class Settling:
    """The settled mode of every device. It outlasts the device's tracks."""

    def __init__(self, taxonomy: Taxonomy, windowing: Windowing, capacity: int) -> None:
        self._kind = taxonomy.kinds
        self._hop = windowing.hop
        self._states = np.zeros(capacity, STATE)

    @property
    def memory(self) -> list[Array]:
        return [self._states]

    def follow(self, windows: Array, evidence: Array, decisions: Array) -> Array:
        """The modes that these windows have settled. `evidence` is each window's own."""
        out = np.empty(len(windows), SETTLED)
        count = _follow(self._states, self._kind, self._hop, windows, evidence, decisions, out)
        return out[:count]

    def give_again(self, row: int) -> None:
        """Have the settled mode given once more, as soon as the live mode agrees with it."""
        self._states["is_given"][row] = False

    def forget(self, row: int) -> None:
        self._states[row] = 0


@kernel
def _follow(
    states: Array,
    kind: Array,
    hop_s: float,
    windows: Array,
    evidence: Array,
    decisions: Array,
    out: Array,
) -> int:
    count = 0
    for i in range(len(windows)):
        decision = decisions[i]
        state = states[decision.row]
        if state.track != windows[i].track:
            state.track = windows[i].track
            state.held = 0.0
            state.is_given = False
        if _settles(state, kind, decision.mode, evidence[i], hop_s):
            settled = out[count]
            settled.row = decision.row
            settled.mode = decision.mode
            settled.previous = state.mode if state.has_mode else -1
            settled.t = decision.t
            settled.confidence = decision.confidence
            count += 1
            state.mode = decision.mode
            state.has_mode = True
            state.is_given = True
    return count


@kernel
def _settles(state: Record, kind: Array, live: int, p: Array, hop_s: float) -> bool:
    is_in_ride = state.is_given and kind[state.mode] == RIDE
    is_same_ride = kind[live] == kind[state.challenger] == RIDE and not is_in_ride
    if live != state.challenger and not is_same_ride:
        state.held = 0.0
    state.challenger = live
    if state.has_mode and live == state.mode:
        return not state.is_given
    if kind[live] == RIDE:
        # A ride may be held through minutes of rest, so only windows that look like one count.
        for mode in range(len(kind)):
            if kind[mode] == RIDE:
                state.held += hop_s * clamp_probability(p[mode])
        needed = CONFIRM_RIDING_S
    else:
        state.held += hop_s
        needed = SETTLE_S
    if is_in_ride and kind[live] != FOOT:
        needed = SETTLE_WITHIN_RIDE_S
    return state.held >= needed - 1e-6
