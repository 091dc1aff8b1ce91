"""Smooths a model's answers over time: a forward filter on tempered evidence, with hysteresis.

Overlapping windows repeat their evidence, so each counts for only a part. A vehicle at a light
looks like rest, so a ride banks time as it goes and spends it standing:

    raw        bus bus bus still still bus bus still still still still still
    bank        40  80 120   119   118 140 140   139   ...     1     0     0
    smoothed   bus bus bus   bus   bus bus bus   bus   bus   bus still still
"""

import math
from typing import Annotated

import msgspec
import numpy as np

from streamer.core.calibration import calibrate, clamp_probability, log_odds
from streamer.core.decisions import DECISION, NO_MODE, Smoothed, largest, record_decision
from streamer.core.jit import Record, kernel
from streamer.core.modes import FOOT, RIDE, STILL, Taxonomy
from streamer.core.samples import Array
from streamer.core.windows import Windowing

Positive = Annotated[float, msgspec.Meta(ge=1e-9, le=1000)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=2)]
Bounded = Annotated[float, msgspec.Meta(ge=-100, le=100)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=3600)]
BelowOne = Annotated[float, msgspec.Meta(ge=0, le=0.99)]
ByKind = tuple[Positive, Positive, Positive]  # still, foot, ride


class Smoothing(msgspec.Struct, frozen=True):
    """The smoother's settings, as a model file stores them.

    Rates and weights are for one second. The defaults were tuned on out-of-fold predictions.
    """

    # On the odds of rest, since calling it a vehicle is the worst mistake.
    still_boost: Positive = 11.0
    # How much a second says about each question.
    foot_weight: Weight = 0.35
    still_weight: Weight = 1.0
    family_weight: Weight = 0.12
    ride_weight: Weight = 0.12  # which mode, in a family of rides
    other_weight: Weight = 0.5  # which mode, in any other family
    # Added to probabilities, to cap what one window can say.
    foot_floor: Positive = 0.001
    floor: Positive = 0.02
    hold_s: Seconds = 140.0  # the most rest that a ride can bank
    hold_gain: Positive = 40.0  # banked by a second of certain riding
    hold_from: BelowOne = 0.77  # the probability of riding that banks
    hold_margin: Weight = 0.5  # log odds against rest, while the bank lasts
    # By how much a mode must beat the current one.
    onto_foot_odds: Positive = 5.0
    other_odds: Positive = 20.0
    ride_prior: Positive = 0.13
    start_odds: Positive = 3.0  # by which a ride must beat rest in a track's first window
    # From each kind to each. People walk between vehicles, but no change is impossible.
    changes: tuple[ByKind, ByKind, ByKind] = (
        (1e-2, 7e-2, 1.5e-3),
        (1e-2, 1e-2, 1.5e-3),
        (1e-5, 7e-2, 1e-5),
    )
    change_in_family: Positive = 1e-4
    # For the mode and for its family: a slope on the log odds, then an intercept for each mode.
    calibration: tuple[tuple[Bounded, ...], tuple[Bounded, ...]] | None = None


def usual_smoothing(taxonomy: Taxonomy) -> Smoothing:
    """A model that knows no walking cannot wait for a walk to change its ride."""
    if taxonomy.within("foot").any():
        return Smoothing()
    still, foot, _ = Smoothing().changes
    return Smoothing(
        family_weight=0.3,
        ride_weight=0.3,
        changes=(still, foot, (1e-5, 1e-2, 1e-2)),
        change_in_family=1e-2,
    )


_SCALARS = [name for name in Smoothing.__struct_fields__ if name not in ("changes", "calibration")]
RULES = np.dtype([("step", "f8"), *((name, "f8") for name in _SCALARS)])
FILTER = np.dtype([("track", "i8"), ("mode", "i8"), ("bank", "f8")])
FIRST_WINDOW_WEIGHT = 4.0
MAX_LOG_LIKELIHOOD = 100.0  # so that its exponential neither overflows nor vanishes
UNCALIBRATED_SLOPE = 0.3  # a filter's own odds are always far too sure


class Smoother:
    """The forward filter of every device, which turns evidence into decisions."""

    def __init__(
        self, smoothing: Smoothing, taxonomy: Taxonomy, windowing: Windowing, capacity: int
    ) -> None:
        modes = len(taxonomy.modes)
        self._rules = _rules(smoothing, windowing)
        self._kind = taxonomy.kinds
        self._family = taxonomy.family_index
        self._changes = _changes(smoothing, taxonomy, windowing.hop)
        self._calibration = _calibration(smoothing, modes)
        self._scratch = np.zeros((4, modes))
        self._states = np.zeros(capacity, FILTER)
        self._beliefs = np.zeros((capacity, modes))

    @property
    def memory(self) -> list[Array]:
        return [self._states, self._beliefs]

    def smooth(self, windows: Array, evidence: Array) -> Smoothed:
        decisions = np.empty(len(windows), DECISION)
        probabilities = np.empty(evidence.shape)
        odds = np.empty((len(windows), 2))
        _smooth(
            self._states,
            self._beliefs,
            self._rules,
            self._kind,
            self._family,
            self._changes,
            self._calibration,
            self._scratch,
            windows,
            evidence,
            decisions,
            probabilities,
            odds,
        )
        return Smoothed(decisions, probabilities, odds)

    def copy_from(self, other: Smoother, source: int, row: int) -> None:
        self._states[row] = other._states[source]
        self._beliefs[row] = other._beliefs[source]


def _rules(smoothing: Smoothing, windowing: Windowing) -> Array:
    """The scalar settings as one record, which a kernel can read."""
    step = min(windowing.hop, windowing.window)
    scalars = [getattr(smoothing, name) for name in _SCALARS]
    return np.array([(step, *scalars)], RULES)


def _changes(smoothing: Smoothing, taxonomy: Taxonomy, hop: float) -> Array:
    """The weight of going from each mode to each in one hop."""
    kind = taxonomy.kinds
    family = taxonomy.family_index
    rates = np.array(smoothing.changes)[kind[:, None], kind]
    same_family = family[:, None] == family
    rates[same_family & (kind == RIDE)] = smoothing.change_in_family
    changes = (rates * hop).clip(max=0.5)
    np.fill_diagonal(changes, 1)
    return changes


def _calibration(smoothing: Smoothing, modes: int) -> Array:
    if smoothing.calibration:
        return np.array(smoothing.calibration, float)
    fit = [UNCALIBRATED_SLOPE] + [0.0] * modes
    return np.array([fit, fit])


@kernel
def _smooth(
    states: Array,
    beliefs: Array,
    all_rules: Array,
    kind: Array,
    family: Array,
    changes: Array,
    calibration: Array,
    scratch: Array,
    windows: Array,
    evidence: Array,
    decisions: Array,
    probabilities: Array,
    odds: Array,
) -> None:
    rules = all_rules[0]
    for i in range(len(windows)):
        window = windows[i]
        decision = decisions[i]
        state = states[window.row]
        belief = beliefs[window.row]
        if state.track != window.track:
            state.track = window.track
            state.mode = NO_MODE
            for mode in range(len(kind)):
                belief[mode] = rules.ride_prior if kind[mode] == RIDE else 1.0
        _weigh(rules, kind, family, state, evidence[i], scratch)
        _filter(belief, changes, scratch[0], scratch[1])
        state.mode = _choose(rules, kind, belief, state.mode)
        record_decision(decision, window, state.mode, family, evidence[i])
        log_odds(belief, family, state.mode, odds[i])
        sure = calibrate(belief, family, state.mode, odds[i], calibration, probabilities[i])
        decision.confidence, decision.family_confidence = sure


@kernel
def _choose(rules: Record, kind: Array, belief: Array, current: int) -> int:
    """The current mode, unless another beats it by enough."""
    best = largest(belief)
    if current == NO_MODE:
        return _first_mode(rules, kind, belief, best)
    needed = rules.onto_foot_odds if kind[best] == FOOT else rules.other_odds
    if belief[best] > needed * belief[current]:
        return best
    return current


@kernel
def _first_mode(rules: Record, kind: Array, belief: Array, best: int) -> int:
    """A ride, once begun, lasts through rest. So a track begins with one only if it is clear."""
    if kind[best] != RIDE:
        return best
    for mode in range(len(kind)):
        if kind[mode] == STILL and belief[best] < rules.start_odds * belief[mode]:
            return mode
    return best


@kernel
def _weigh(
    rules: Record, kind: Array, family: Array, state: Record, raw: Array, scratch: Array
) -> None:
    """Leave each mode's log likelihood in `scratch[0]`, and bank or spend the ride's time."""
    out = scratch[0]
    p = scratch[1]
    of_family = scratch[2]
    best_in_family = scratch[3]
    _normalise(rules, kind, raw, p)
    _sum_families(family, p, of_family, best_in_family)
    still = 0.0
    foot = 0.0
    ride = 0.0
    best_ride = 0.0
    for mode in range(len(kind)):
        if kind[mode] == RIDE:
            ride += p[mode]
            best_ride = max(best_ride, of_family[family[mode]])
        elif kind[mode] == FOOT:
            foot += p[mode]
        else:
            still += p[mode]
    _update_bank(rules, kind, state, still, ride)

    rest = rules.still_weight * _log_ratio(still, ride, rules.floor)
    if state.bank > 0:
        rest = min(rest, -rules.hold_margin)
    on_foot = rules.foot_weight * _log_ratio(foot, still + ride, rules.foot_floor)
    step = rules.step
    if state.mode == NO_MODE:
        # A track's first window repeats no other, and must outweigh the prior against rides.
        step = max(step, 1.0)
        on_foot *= FIRST_WINDOW_WEIGHT

    for mode in range(len(kind)):
        within = _log_ratio(p[mode], best_in_family[family[mode]], rules.floor)
        if kind[mode] == RIDE:
            between = _log_ratio(of_family[family[mode]], best_ride, rules.floor)
            which_ride = rules.family_weight * between + rules.ride_weight * within
            score = min(-rest, 0.0) + ride * which_ride
        elif kind[mode] == FOOT:
            score = on_foot + rules.other_weight * within
        else:
            score = min(rest, 0.0) + rules.other_weight * within
        out[mode] = min(max(step * score, -MAX_LOG_LIKELIHOOD), MAX_LOG_LIKELIHOOD)


@kernel
def _normalise(rules: Record, kind: Array, raw: Array, out: Array) -> None:
    """The model's output as probabilities that are never 0, with rest boosted."""
    total = 0.0
    for mode in range(len(kind)):
        out[mode] = clamp_probability(raw[mode]) + 1e-6
        if kind[mode] == STILL:
            out[mode] *= rules.still_boost
        total += out[mode]
    for mode in range(len(kind)):
        out[mode] /= total


@kernel
def _sum_families(family: Array, p: Array, totals: Array, largest: Array) -> None:
    for i in range(len(totals)):
        totals[i] = 0.0
        largest[i] = 0.0
    for mode in range(len(p)):
        totals[family[mode]] += p[mode]
        largest[family[mode]] = max(largest[family[mode]], p[mode])


@kernel
def _update_bank(rules: Record, kind: Array, state: Record, still: float, ride: float) -> None:
    if state.mode == NO_MODE or kind[state.mode] != RIDE:
        state.bank = 0.0
        return
    earned = rules.hold_gain * max(ride - rules.hold_from, 0.0) / (1 - rules.hold_from)
    bank = state.bank + rules.step * (earned - still)
    state.bank = min(max(bank, 0.0), rules.hold_s)


@kernel
def _log_ratio(first: float, second: float, floor: float) -> float:
    return math.log((first + floor) / (second + floor))


@kernel
def _filter(belief: Array, changes: Array, log_likelihood: Array, updated: Array) -> None:
    """One step of the forward filter, in place. `updated` is scratch space."""
    total = 0.0
    for mode in range(len(belief)):
        prior = 0.0
        for before in range(len(belief)):
            prior += belief[before] * changes[before, mode]
        updated[mode] = prior * math.exp(log_likelihood[mode])
        total += updated[mode]
    for mode in range(len(belief)):
        belief[mode] = updated[mode] / total
