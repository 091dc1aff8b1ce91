"""Tells samples that a sensor could give from NaN and absurd numbers.

The engine drops such samples too, but only counts them. This is for what does not pass through it,
such as a stored queue, and for telling a sender that none of its message was of use.
"""

import numpy as np

from streamer.core.limits import MAX_ACCELERATION
from streamer.core.samples import Samples


def only_possible(samples: Samples) -> Samples:
    possible = (np.abs(samples.xyz) <= MAX_ACCELERATION).all(axis=1) & np.isfinite(samples.t)
    return Samples(samples.t[possible], samples.xyz[possible])
