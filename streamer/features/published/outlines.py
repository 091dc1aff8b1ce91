"""The outline of a signal: its turning points, less the ripples that can be no wide peak's base.

Each block's outline is found once, and a window's is joined from them.
"""

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array
from streamer.features.arrays import at

MIN_WIDTH = 10  # samples; of a peak


@kernel
def outline(values: Array, out: Array) -> None:
    """Fill `out` with the number of a block's turns, and then their places."""
    turns = out[1:]
    count = _turning_points(values, turns)
    kept = min(count, 3)  # a ripple needs three turns before the next
    for i in range(kept, count):
        turn = turns[i]
        while kept >= 3 and _is_ripple(values, turns, kept, turn):
            kept -= 2
        turns[at(kept)] = turn
        kept += 1
    out[0] = kept


@kernel
def join(
    ring: Array, outlines: Array, oldest: int, places: Array, heights: Array, turns: Array
) -> int:
    """Fill `turns` with the places of a window's turns, and count them.

    `ring` and `outlines` have a row for each block. `places` and `heights` are scratch space.
    """
    blocks, length = ring.shape
    count = 0
    for age in range(blocks):
        slot = (oldest + age) % blocks
        for i in range(outlines[slot, 0]):
            place = outlines[slot, 1 + i]
            places[at(count)] = age * length + place
            heights[at(count)] = ring[slot, at(place)]
            count += 1
    count = _turning_points(heights[:count], turns)  # the ends of a block need not be turns
    for i in range(count):
        turns[i] = places[at(turns[i])]
    return count


@kernel
def _turning_points(values: Array, turns: Array) -> int:
    """List both ends, and one sample of each maximum and minimum between. Returns their number."""
    count = 0
    heading = 0
    for i in range(len(values) - 1):
        # Free of branches, since noise makes them unpredictable.
        step = int(values[i + 1] > values[i]) - int(values[i + 1] < values[i])
        turns[at(count)] = i
        count += (step != 0) & (step != heading)
        heading = step if step else heading
    turns[count] = len(values) - 1
    return count + 1


@kernel
def _is_ripple(values: Array, turns: Array, count: int, after: int) -> bool:
    """Whether the last two of `count` turns are a narrow step back, on a slope that runs past both.

    Each is then the other's base, and no other peak's, so both are measured at the level midway.
    """
    before = turns[at(count - 3)]
    first = turns[at(count - 2)]
    second = turns[at(count - 1)]
    start = np.float64(values[at(first)])
    end = np.float64(values[at(second)])
    slope = start - end
    level = (start + end) / 2
    earlier = values[at(max(second - MIN_WIDTH, before))]
    later = values[at(min(first + MIN_WIDTH, after))]
    # Free of branches, as in `_turning_points`.
    is_passed = (slope * (end - values[at(before)]) > 0) & (slope * (values[at(after)] - start) > 0)
    is_narrow = (slope * (level - earlier) > 0) & (slope * (later - level) > 0)
    return is_passed & is_narrow & (second - first < MIN_WIDTH)
