"""Percentiles of a sliding window whose blocks are each sorted once.

A cut parts each block into the values below some level and those above it. From one window to the
next the cut moves by only a few values, so the window as a whole is never sorted.

    block 0   -inf  1  4 | 7  9  inf
    block 1   -inf  2 | 6  8  9  inf
    block 2   -inf  0  3  5 | 8  inf      the cut after the sixth value, at the level 5
"""

import math

import numpy as np

from streamer.core.jit import Record, kernel
from streamer.core.samples import Array
from streamer.features.arrays import at, copy

ENDS = 2  # the infinities around a stored block


def cut_type(blocks: int) -> np.dtype:
    """A level, and how many of each block's values lie below it. Equal ones lie on either side."""
    return np.dtype([("level", "f4"), ("below", "i4", (blocks,))])


@kernel
def replace_block(window: Array, cuts: Array, slot: int, ordered: Array) -> None:
    """Put sorted values in a slot of the window, and draw each cut through them."""
    block = window[slot]
    block[0] = -math.inf
    copy(ordered, block[1:])
    block[-1] = math.inf
    for cut in cuts:
        cut.below[slot] = count_below(ordered, cut.level)


@kernel
def count_below(ordered: Array, level: np.float32) -> int:
    # Counting them all vectorises, and so beats a binary search.
    count = np.int32(0)
    for i in range(len(ordered)):
        count = np.int32(count + (ordered[i] < level))
    return int(count)


@kernel
def percentile(window: Array, cut: Record, start: int, count: int, share: float) -> float:
    """The linear percentile of `count` values from the rank `start` on, or 0 if there are none."""
    if count == 0:
        return 0.0
    position = share * (count - 1)
    lower, upper = _move(window, cut, start + int(position) + 1)
    if count == 1:
        return lower
    return lower + (position - int(position)) * (upper - lower)


@kernel
def _move(window: Array, cut: Record, wanted: int) -> tuple[float, float]:
    """Move the cut until `wanted` values lie below it. Returns the values on its two sides."""
    below = cut.below
    for slot in range(len(below)):
        wanted -= below[slot]
    step = 1 if wanted > 0 else -1
    for _ in range(abs(wanted)):
        below[at(_nearest(window, cut, step))] += step
    lower = np.float32(-math.inf)
    upper = np.float32(math.inf)
    for slot in range(len(below)):
        lower = max(lower, window[slot, at(below[slot])])
        upper = min(upper, window[slot, at(below[slot] + 1)])
    cut.level = lower
    return np.float64(lower), np.float64(upper)


@kernel
def _nearest(window: Array, cut: Record, step: int) -> int:
    """The slot of the value that is nearest to a cut: above it, or below it for a step of -1."""
    below = cut.below  # its length is part of its type, so the loop is unrolled
    side = max(step, 0)
    found = 0
    least = np.float32(math.inf)
    for slot in range(len(below)):
        value = np.float32(step) * window[slot, at(below[slot] + side)]
        found = slot if value < least else found
        least = min(least, value)
    return found
