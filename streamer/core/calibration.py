"""Turns the smoother's belief, which is far too sure, into probabilities that come true as often as they say."""

import math

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array

_CERTAIN = 1e-4
_DECIMALS = 1e4


@kernel
def log_odds(belief: Array, family: Array, mode: int, out: Array) -> None:
    """Of the mode, and of its family."""
    kin = 0.0
    for other in range(len(belief)):
        kin += belief[other] if family[other] == family[mode] else 0.0
    out[0] = math.log((belief[mode] + _CERTAIN) / (1 - belief[mode] + _CERTAIN))
    out[1] = math.log((kin + _CERTAIN) / (1 - kin + _CERTAIN))


@kernel
def calibrate(
    belief: Array, family: Array, mode: int, odds: Array, platt: Array, out: Array
) -> tuple[float, float]:
    """Fill `out`, in which the mode comes first. Returns its probability and its family's."""
    own = 1 / (1 + math.exp(-odds[0] * platt[0, 0] - platt[0, 1 + mode]))
    kin = 1 / (1 + math.exp(-odds[1] * platt[1, 0] - platt[1, 1 + mode]))
    siblings = strangers = 0.0
    for other in range(len(belief)):
        out[other] = (
            math.sqrt(math.sqrt(belief[other])) + 1e-9
        )  # flattened about as much as the odds are
        if other != mode and family[other] == family[mode]:
            siblings += out[other]
        elif other != mode:
            strangers += out[other]
    kin = 1.0 if strangers == 0 else own if siblings == 0 else max(kin, own)
    for other in range(len(belief)):
        out[other] *= (
            (kin - own) / siblings if family[other] == family[mode] else (1 - kin) / strangers
        )
    out[mode] = own
    for other in range(len(belief)):
        if other != mode and out[other] > out[mode] - 2 / _DECIMALS:
            shared = (out[other] + out[mode]) / 2
            out[other], out[mode] = max(shared - 1 / _DECIMALS, 0.0), shared + 1 / _DECIMALS
    kin = 0.0
    for other in range(len(belief)):
        out[other] = np.rint(out[other] * _DECIMALS) / _DECIMALS
        kin += out[other] if family[other] == family[mode] else 0.0
    return out[mode], min(np.rint(kin * _DECIMALS) / _DECIMALS, 1.0)
