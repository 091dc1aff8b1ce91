"""Checks in one pass that a batch has only samples that a sensor could give."""

import math

import numpy as np

from streamer.core.jit import kernel
from streamer.core.limits import MAX_ACCELERATION
from streamer.core.samples import Array, Batch


def all_possible(batch: Batch) -> bool:
    return _count_impossible(batch.t, batch.xyz.ravel()) == 0


@kernel
def _count_impossible(t: Array, accelerations: Array) -> int:
    count = 0
    for i in range(len(t)):
        count += not math.isfinite(t[i])
    for i in range(len(accelerations)):
        count += not abs(accelerations[i]) <= np.float32(MAX_ACCELERATION)
    return count
