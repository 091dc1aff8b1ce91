"""Turns the smoother's overconfident belief into probabilities that match how often it is right."""

import math

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array

_ODDS_FLOOR = 1e-4  # keeps the log odds of a certain belief finite
_SCALE = 1e4  # probabilities are rounded to four decimals


@kernel
def clamp_probability(value: float) -> float:
    """A model's output, brought between 0 and 1. NaN counts as 0."""
    return min(value, 1.0) if value > 0 else 0.0


@kernel
def log_odds(belief: Array, family: Array, mode: int, out: Array) -> None:
    """Write the log odds of the mode, then those of its family."""
    out[0] = _logit(belief[mode])
    out[1] = _logit(_family_total(belief, family, mode))


@kernel
def calibrate(
    belief: Array, family: Array, mode: int, odds: Array, platt: Array, out: Array
) -> tuple[float, float]:
    """Fill `out` with probabilities led by `mode`. Returns its probability and its family's."""
    of_mode = _platt_scale(odds[0], platt[0], mode)
    of_family = _platt_scale(odds[1], platt[1], mode)
    _share_out(belief, family, mode, of_mode, of_family, out)
    return finish_probabilities(out, family, mode)


@kernel
def finish_probabilities(out: Array, family: Array, mode: int) -> tuple[float, float]:
    """Put `mode` in the lead, and round. Returns its probability and its family's."""
    _keep_in_lead(out, mode)
    for other in range(len(out)):
        out[other] = _rounded(out[other])
    return out[mode], min(_rounded(_family_total(out, family, mode)), 1.0)


@kernel
def _logit(probability: float) -> float:
    return math.log((probability + _ODDS_FLOOR) / (1 - probability + _ODDS_FLOOR))


@kernel
def _family_total(probabilities: Array, family: Array, mode: int) -> float:
    total = 0.0
    for other in range(len(probabilities)):
        if family[other] == family[mode]:
            total += probabilities[other]
    return total


@kernel
def _platt_scale(odds: float, fit: Array, mode: int) -> float:
    slope = fit[0]
    intercept = fit[1 + mode]
    return 1 / (1 + math.exp(-odds * slope - intercept))


@kernel
def _share_out(
    belief: Array, family: Array, mode: int, of_mode: float, of_family: float, out: Array
) -> None:
    """Divide what is left among the other modes, inside the family and outside it."""
    inside = 0.0
    outside = 0.0
    for other in range(len(belief)):
        # The fourth root flattens the belief about as much as calibration flattens the odds.
        out[other] = math.sqrt(math.sqrt(belief[other])) + 1e-9
        if family[other] != family[mode]:
            outside += out[other]
        elif other != mode:
            inside += out[other]
    if outside == 0:
        of_family = 1.0
    elif inside == 0:
        of_family = of_mode
    else:
        of_family = max(of_family, of_mode)
    for other in range(len(belief)):
        if family[other] == family[mode]:
            out[other] *= (of_family - of_mode) / inside
        else:
            out[other] *= (1 - of_family) / outside
    out[mode] = of_mode


@kernel
def _keep_in_lead(probabilities: Array, mode: int) -> None:
    """Make `mode` the most probable, by enough to survive rounding."""
    for other in range(len(probabilities)):
        if other != mode and probabilities[other] > probabilities[mode] - 2 / _SCALE:
            middle = (probabilities[other] + probabilities[mode]) / 2
            probabilities[other] = max(middle - 1 / _SCALE, 0.0)
            probabilities[mode] = middle + 1 / _SCALE


@kernel
def _rounded(probability: float) -> float:
    return np.rint(probability * _SCALE) / _SCALE
