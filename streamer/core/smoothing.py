"""Smooths a model's answers over time: a forward filter on tempered evidence, with hysteresis.

Overlapping windows repeat their evidence, so each counts for only a part. A vehicle at a light
looks like rest, so a ride banks time as it goes and spends it standing:

    raw        bus bus bus still still bus bus still still still still still
    bank        40  80 120   119   118 140 140   139   ...     1     0     0
    smoothed   bus bus bus   bus   bus bus bus   bus   bus   bus still still
"""

import math
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from streamer.core.calibration import calibrate, log_odds
from streamer.core.jit import Record, kernel
from streamer.core.modes import FOOT, RIDE, STILL, Taxonomy
from streamer.core.samples import Array
from streamer.core.windows import Windowing

Positive = Annotated[float, msgspec.Meta(ge=1e-9, le=1000)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=2)]
Bounded = Annotated[float, msgspec.Meta(ge=-100, le=100)]
ByKind = tuple[Positive, Positive, Positive]  # still, foot, ride


class Smoothing(msgspec.Struct, frozen=True):
    """Rates and weights are for one second. The defaults were tuned on out-of-fold predictions."""

    still_boost: Positive = (
        11.0  # on the odds of rest, since calling it a vehicle is the worst mistake
    )
    # How much a second says about each question.
    foot_weight: Weight = 0.35
    still_weight: Weight = 1.0
    family_weight: Weight = 0.12
    ride_weight: Weight = 0.12  # which mode, in a family of rides
    other_weight: Weight = 0.5  # which mode, in any other family
    # Added to probabilities, to cap what one window can say.
    foot_floor: Positive = 0.001
    floor: Positive = 0.02
    hold_s: Annotated[float, msgspec.Meta(ge=0, le=3600)] = (
        140.0  # the most rest that a ride can bank
    )
    hold_gain: Positive = 40.0  # banked by a second of certain riding
    hold_from: Annotated[float, msgspec.Meta(ge=0, le=0.99)] = (
        0.77  # the probability of riding that banks
    )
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
DECISION = np.dtype(
    [
        ("row", "i8"),
        ("t", "f8"),
        ("mode", "i8"),
        ("confidence", "f8"),
        ("family", "i8"),
        ("family_confidence", "f8"),
        ("raw", "i8"),
    ]
)
FIRST_WINDOW_WEIGHT = 4.0
UNCALIBRATED_SLOPE = 0.3  # a filter's own odds are always far too sure


class Smoothed(NamedTuple):
    decisions: Array
    probabilities: Array
    odds: Array  # of the mode and of its family, before calibration


class Smoother:
    def __init__(
        self, smoothing: Smoothing, taxonomy: Taxonomy, windowing: Windowing, capacity: int
    ) -> None:
        modes, kind, family = len(taxonomy.modes), taxonomy.kinds, taxonomy.family_index
        step = min(windowing.hop, windowing.window)
        changes = np.array(smoothing.changes)[kind[:, None], kind]
        changes[(family[:, None] == family) & (kind == RIDE)] = smoothing.change_in_family
        changes = (changes * windowing.hop).clip(max=0.5)
        np.fill_diagonal(changes, 1)
        rules = np.array([(step, *(getattr(smoothing, name) for name in _SCALARS))], RULES)
        calibration = np.array(
            smoothing.calibration or [[UNCALIBRATED_SLOPE] + [0] * modes] * 2, float
        )
        self._constants = rules, kind, family, changes, calibration, np.zeros((4, modes))
        self._states, self._beliefs = np.zeros(capacity, FILTER), np.zeros((capacity, modes))

    def smooth(self, windows: Array, evidence: Array) -> Smoothed:
        count = len(windows)
        out = Smoothed(np.empty(count, DECISION), np.empty(evidence.shape), np.empty((count, 2)))
        _smooth(self._states, self._beliefs, *self._constants, windows, evidence, *out)
        return out

    def copy_from(self, other: "Smoother", source: int, row: int) -> None:
        self._states[row], self._beliefs[row] = other._states[source], other._beliefs[source]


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
        window, decision = windows[i], decisions[i]
        state, belief = states[window.row], beliefs[window.row]
        if state.track != window.track:
            state.track, state.mode = window.track, -1
            for mode in range(len(kind)):
                belief[mode] = rules.ride_prior if kind[mode] == RIDE else 1.0
        _weigh(rules, kind, family, state, evidence[i], scratch)
        _filter(belief, changes, scratch[0], scratch[1])
        best = _largest(belief)
        needed = rules.onto_foot_odds if kind[best] == FOOT else rules.other_odds
        if state.mode < 0:
            state.mode = _first_mode(rules, kind, belief, best)
        elif belief[best] > needed * belief[state.mode]:
            state.mode = best
        decision.row, decision.t = window.row, np.rint(window.t * 1e6) / 1e6
        decision.mode, decision.family, decision.raw = (
            state.mode,
            family[state.mode],
            _largest(evidence[i]),
        )
        log_odds(belief, family, state.mode, odds[i])
        sure = calibrate(belief, family, state.mode, odds[i], calibration, probabilities[i])
        decision.confidence, decision.family_confidence = sure


@kernel
def _first_mode(rules: Record, kind: Array, belief: Array, best: int) -> int:
    """A ride, once begun, is held through rest. So a track begins with one only if it is clear."""
    for mode in range(len(kind)):
        if (
            kind[best] == RIDE
            and kind[mode] == STILL
            and belief[best] < rules.start_odds * belief[mode]
        ):
            return mode
    return best


@kernel
def _largest(values: Array) -> int:
    best = 0
    for i in range(len(values)):
        best = i if values[i] > values[best] else best
    return best


@kernel
def _weigh(
    rules: Record, kind: Array, family: Array, state: Record, raw: Array, scratch: Array
) -> None:
    """Leave each mode's log likelihood in `scratch[0]`, and bank or spend the ride's time."""
    out, p, of_family, best_in_family = scratch[0], scratch[1], scratch[2], scratch[3]
    total = still = foot = ride = best_ride = 0.0
    for mode in range(len(kind)):
        given = min(raw[mode], 1.0) if raw[mode] > 0 else 0.0  # which keeps NaN out too
        p[mode] = (given + 1e-6) * (rules.still_boost if kind[mode] == STILL else 1.0)
        total, of_family[mode], best_in_family[mode] = total + p[mode], 0.0, 0.0
    for mode in range(len(kind)):
        p[mode] /= total
        of_family[family[mode]] += p[mode]
        best_in_family[family[mode]] = max(best_in_family[family[mode]], p[mode])
        if kind[mode] == RIDE:
            ride, best_ride = ride + p[mode], max(best_ride, of_family[family[mode]])
        elif kind[mode] == FOOT:
            foot += p[mode]
        else:
            still += p[mode]
    if state.mode >= 0 and kind[state.mode] == RIDE:
        banked = rules.hold_gain * max(ride - rules.hold_from, 0.0) / (1 - rules.hold_from)
        state.bank = min(max(state.bank + rules.step * (banked - still), 0.0), rules.hold_s)
    else:
        state.bank = 0.0
    floor = rules.floor
    rest = rules.still_weight * math.log((still + floor) / (ride + floor))
    rest = min(rest, -rules.hold_margin) if state.bank > 0 else rest
    on_foot = rules.foot_weight * math.log(
        (foot + rules.foot_floor) / (still + ride + rules.foot_floor)
    )
    step = rules.step
    if (
        state.mode < 0
    ):  # a track's first window repeats no other, and must outweigh the prior against rides
        step, on_foot = max(step, 1.0), on_foot * FIRST_WINDOW_WEIGHT
    for mode in range(len(kind)):
        within = math.log((p[mode] + floor) / (best_in_family[family[mode]] + floor))
        if kind[mode] == RIDE:
            between = math.log((of_family[family[mode]] + floor) / (best_ride + floor))
            said = min(-rest, 0.0) + ride * (
                rules.family_weight * between + rules.ride_weight * within
            )
        else:
            said = (on_foot if kind[mode] == FOOT else min(rest, 0.0)) + rules.other_weight * within
        out[mode] = min(max(step * said, -100.0), 100.0)


@kernel
def _filter(belief: Array, changes: Array, log_likelihood: Array, updated: Array) -> None:
    total = 0.0
    for mode in range(len(belief)):
        prior = 0.0
        for before in range(len(belief)):
            prior += belief[before] * changes[before, mode]
        updated[mode] = prior * math.exp(log_likelihood[mode])
        total += updated[mode]
    for mode in range(len(belief)):
        belief[mode] = updated[mode] / total
