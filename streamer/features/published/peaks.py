"""Peaks of the smoothed signal and its negation, as SciPy's `find_peaks(width=10)` finds them.

SciPy walks outward from every maximum, sample by sample. Here the walks step along an outline.
"""

from typing import cast

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.features.arrays import at, copy
from streamer.features.moments import mean_std_skew, moments
from streamer.features.published.outlines import MIN_WIDTH, join, outline

SMOOTHING = 10  # samples
# The traits of a peak, each a row of the `traits` array.
HEIGHT = 0
WIDTH = 1
WIDTH_HEIGHT = 2  # the level at which the width is measured
AREA = 3
TRAITS = 4
COLUMNS = 1 + 3 * TRAITS  # the count, then each trait's mean, deviation and skew
# Steps in time. For plain integers, numba would compile each kernel that takes one twice.
EARLIER = cast(int, np.int64(-1))
LATER = cast(int, np.int64(1))


class Peaks:
    """The peak features of some signals, with the smoothed window of every device."""

    def __init__(self, chosen: Array, windowing: Windowing, capacity: int) -> None:
        self._chosen = chosen
        each = capacity, len(chosen)
        self._tails = np.zeros((*each, SMOOTHING - 1), np.float32)
        self._rings = np.zeros((*each, windowing.blocks, windowing.block), np.float32)
        self._outlines = np.zeros((*each, windowing.blocks, 1 + windowing.block), np.int16)
        # Scratch space, since kernels allocate nothing.
        self._scratch = (
            np.zeros(SMOOTHING - 1 + windowing.block),  # padded
            np.zeros(windowing.samples),  # window
            np.zeros(windowing.samples, np.int16),  # places
            np.zeros(windowing.samples, np.int16),  # turns
            np.zeros(windowing.samples, np.float32),  # heights
            np.zeros((TRAITS, windowing.samples)),  # traits
        )

    @property
    def memory(self) -> list[Array]:
        return [self._tails, self._rings, self._outlines]

    def compute(self, info: Array, signals: Array, windows: int) -> Array:
        """(windows, signals, 2 × COLUMNS)"""
        out = np.empty((windows, len(self._chosen), 2 * COLUMNS), np.float32)
        _compute(
            self._tails,
            self._rings,
            self._outlines,
            info,
            signals,
            self._chosen,
            *self._scratch,
            out,
        )
        return out


@kernel
def _compute(
    tails: Array,
    rings: Array,
    all_outlines: Array,
    info: Array,
    signals: Array,
    chosen: Array,
    padded: Array,
    window: Array,
    places: Array,
    turns: Array,
    heights: Array,
    traits: Array,
    out: Array,
) -> None:
    _, channels, blocks, length = rings.shape
    levels = traits[WIDTH_HEIGHT]
    for number in range(len(info)):
        block = info[number]
        seen = block.index * length
        slot = block.index % blocks
        oldest = (slot + 1) % blocks
        for channel in range(channels):
            ring = rings[block.row, channel]
            outlines = all_outlines[block.row, channel]
            values = signals[number, chosen[channel]]
            _smooth(tails[block.row, channel], seen, values, padded, ring[slot])
            outline(ring[slot], outlines[slot])
            if block.window < 0:
                continue
            count = join(ring, outlines, oldest, places, heights, turns)
            for way in range(2):  # accelerations, then decelerations
                _unroll(ring, oldest, 1.0 - 2 * way, window)
                found = _candidates(window, turns[:count], heights[:count], places, levels)
                found = _measure(window, places[:found], traits)
                _describe(traits, found, out[block.window, channel, way * COLUMNS :])


@kernel
def _smooth(tail: Array, seen: int, values: Array, padded: Array, out: Array) -> None:
    """A trailing mean. `tail` carries the last samples over to the next block."""
    for i in range(SMOOTHING - 1):
        padded[i] = tail[i] if seen else 0.0
    copy(values, padded[SMOOTHING - 1 :])
    for i in range(len(values)):
        total = 0.0
        for lag in range(SMOOTHING):
            total += padded[i + lag]
        out[i] = total / min(seen + i + 1, SMOOTHING)
    for i in range(SMOOTHING - 1):
        tail[i] = padded[len(values) + i]


@kernel
def _unroll(ring: Array, oldest: int, sign: float, out: Array) -> None:
    """Put the ring's blocks end to end, oldest first, times `sign`."""
    blocks, length = ring.shape
    for age in range(blocks):
        source = ring[(oldest + age) % blocks]
        target = out[age * length :]
        for i in range(length):
            target[i] = sign * source[i]


@kernel
def _describe(traits: Array, count: int, row: Array) -> None:
    row[0] = count
    for trait in range(TRAITS):
        first = 1 + 3 * trait
        row[first], row[first + 1], row[first + 2] = mean_std_skew(moments(traits[trait, :count]))


@kernel
def _candidates(values: Array, turns: Array, heights: Array, peaks: Array, levels: Array) -> int:
    """List the maxima that may be wide enough, with the level of each, and count them.

    A peak that is wide enough is still at its level half that width away, on one side at least.
    `heights` is scratch space.
    """
    if len(turns) < 3:
        return 0
    for turn in range(len(turns)):
        heights[turn] = values[at(turns[turn])]
    count = 0
    half = MIN_WIDTH // 2
    first = 1 if heights[1] > heights[0] else 2
    for turn in range(first, len(turns) - 1, 2):
        peak = turns[at(turn)]
        height = values[at(peak)]
        prominence = height - max(_base(heights, turn, EARLIER), _base(heights, turn, LATER))
        level = height - 0.5 * prominence
        earlier = values[at(max(peak - half, 0))]
        later = values[at(min(peak + half, len(values) - 1))]
        # Free of branches, since noise makes them unpredictable.
        peaks[at(count)] = peak
        levels[at(count)] = level
        count += max(earlier, later) >= level
    return count


@kernel
def _measure(values: Array, peaks: Array, traits: Array) -> int:
    """Fill a column of `traits`, which holds the levels, for each wide peak, and count them."""
    found = 0
    for i in range(len(peaks)):
        height = values[at(peaks[i])]
        level = traits[WIDTH_HEIGHT, i]
        left, left_area = _flank(values, peaks[i], EARLIER, level)
        right, right_area = _flank(values, peaks[i], LATER, level)
        traits[HEIGHT, at(found)] = height
        traits[WIDTH, at(found)] = right - left
        traits[WIDTH_HEIGHT, at(found)] = level
        traits[AREA, at(found)] = left_area + height + right_area
        found += right - left >= MIN_WIDTH
    return found


@kernel
def _base(heights: Array, turn: int, step: int) -> float:
    """The lowest point between a maximum and the nearest higher one, or the end, on one side."""
    height = heights[at(turn)]
    base = heights[at(turn + step)]
    turn += 2 * step
    while 0 <= turn + step < len(heights) and heights[at(turn)] <= height:
        base = min(base, heights[at(turn + step)])
        turn += 2 * step
    return base


@kernel
def _flank(values: Array, peak: int, step: int, level: float) -> tuple[float, float]:
    """Where the signal falls to `level` on one side, and the sum of the samples on the way.

    It must fall so far, since the level is above both bases.
    """
    area = 0.0
    i = peak + step
    while values[at(i)] > level:
        area += values[at(i)]
        i += step
    outer = values[at(i)]
    inner = values[at(i - step)]
    crossing = i - step * (level - outer) / (inner - outer)
    if crossing == i:
        area += outer
    return crossing, area
