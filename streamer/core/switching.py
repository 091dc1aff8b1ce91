"""Decides the mode from a recurrent network's answers, which are smooth already.

Each other mode has a lead: the sum of how far it has beaten the current one, never below zero
(a CUSUM). The mode changes when a lead passes a threshold.
"""

import math
from typing import Annotated

import msgspec
import numpy as np

from streamer.core.calibration import clamp_probability, finish_probabilities
from streamer.core.decisions import DECISION, NO_MODE, Smoothed, largest, record_decision
from streamer.core.jit import Record, kernel
from streamer.core.modes import RIDE, STILL, Taxonomy
from streamer.core.samples import Array
from streamer.core.windows import Windowing

FLOOR = 0.02  # added to a probability, to cap what one window can say
TINY = 1e-6

Positive = Annotated[float, msgspec.Meta(ge=0.01, le=1000)]


class Switching(msgspec.Struct, frozen=True):
    """The constants of the rule. Leads are in log odds times seconds."""

    threshold: Positive = 4.5
    between_rides: Positive = 15.0  # people walk between vehicles, so this takes more
    margin: Positive = 0.7  # by which a mode must beat the current one to gain
    # On the odds of rest, since calling it a ride is the worst mistake.
    still_boost: Positive = 1.25
    temperature: Annotated[float, msgspec.Meta(ge=0.25, le=4)] = 1.0  # calibrates the confidence


RULE = np.dtype([("hop", "f8"), *((name, "f8") for name in Switching.__struct_fields__)])
CURRENT = np.dtype([("track", "i8"), ("mode", "i8")])


class Switcher:
    """The current mode of every device, and each other mode's lead over it."""

    def __init__(
        self, switching: Switching, taxonomy: Taxonomy, windowing: Windowing, capacity: int
    ) -> None:
        modes = len(taxonomy.modes)
        self._rule = np.array([(windowing.hop, *msgspec.structs.astuple(switching))], RULE)
        self._kind = taxonomy.kinds
        self._family = taxonomy.family_index
        self._scratch = np.zeros(modes)
        self._states = np.zeros(capacity, CURRENT)
        self._leads = np.zeros((capacity, modes))

    @property
    def memory(self) -> list[Array]:
        return [self._states, self._leads]

    def smooth(self, windows: Array, evidence: Array) -> Smoothed:
        out = Smoothed(np.empty(len(windows), DECISION), np.empty(evidence.shape))
        _switch(
            self._states,
            self._leads,
            self._rule,
            self._kind,
            self._family,
            self._scratch,
            windows,
            evidence,
            out.decisions,
            out.probabilities,
        )
        return out

    def copy_from(self, other: Switcher, source: int, row: int) -> None:
        self._states[row] = other._states[source]
        self._leads[row] = other._leads[source]


@kernel
def _switch(
    states: Array,
    all_leads: Array,
    rules: Array,
    kind: Array,
    family: Array,
    boosted: Array,
    windows: Array,
    evidence: Array,
    decisions: Array,
    probabilities: Array,
) -> None:
    rule = rules[0]
    for i in range(len(windows)):
        window = windows[i]
        state = states[window.row]
        if state.track != window.track:
            state.track = window.track
            state.mode = NO_MODE
        for mode in range(len(kind)):
            boost = rule.still_boost if kind[mode] == STILL else 1.0
            boosted[mode] = (clamp_probability(evidence[i, mode]) + TINY) * boost
        _normalise(boosted)
        state.mode = _choose(rule, kind, boosted, all_leads[window.row], state.mode)
        decision = decisions[i]
        record_decision(decision, window, state.mode, family, evidence[i])
        for mode in range(len(kind)):
            probabilities[i, mode] = math.exp(math.log(boosted[mode]) / rule.temperature)
        _normalise(probabilities[i])
        sure = finish_probabilities(probabilities[i], family, state.mode)
        decision.confidence, decision.family_confidence = sure


@kernel
def _choose(rule: Record, kind: Array, p: Array, leads: Array, current: int) -> int:
    best = largest(p)
    if current != NO_MODE:
        for mode in range(len(kind)):
            if leads[mode] > 0 or p[mode] > p[current]:
                gain = math.log((p[mode] + FLOOR) / (p[current] + FLOOR)) - rule.margin
                leads[mode] = max(leads[mode] + rule.hop * gain, 0.0)
        are_rides = kind[best] == RIDE and kind[current] == RIDE
        if leads[best] <= (rule.between_rides if are_rides else rule.threshold):
            return current
    for mode in range(len(kind)):
        leads[mode] = 0.0
    return best


@kernel
def _normalise(values: Array) -> None:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    for i in range(len(values)):
        values[i] /= total
