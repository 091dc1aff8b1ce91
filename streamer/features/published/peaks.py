"""Peaks of the smoothed signal and its negation, as SciPy's `find_peaks(width=10)` finds them.

SciPy walks outward from every maximum, sample by sample. Here one pass lists the turning points
for both signs, ripples are ruled out at a glance, and the walks step from turn to turn.
"""

import math

import numpy as np

from streamer.core.jit import kernel, vector_kernel
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.features.moments import mean_std_skew, moments
from streamer.features.sliding import Sliding

SMOOTHING = 10  # samples
MIN_WIDTH = 10  # samples
# The traits of a peak, each a row of the `traits` array.
HEIGHT = 0
WIDTH = 1
WIDTH_HEIGHT = 2  # the level at which the width is measured
AREA = 3
TRAITS = 4
COLUMNS = 1 + 3 * TRAITS  # the count, then each trait's mean, deviation and skew

at = np.uint64  # an unsigned index spares numba its check for a negative one


class Peaks:
    """The peak features of some signals, with the smoothed window of every device."""

    def __init__(self, signals: int, windowing: Windowing, capacity: int) -> None:
        self._tails = np.zeros((capacity, signals, SMOOTHING - 1), np.float32)
        self._smoothed = Sliding(capacity, windowing.blocks, signals, windowing.block, np.float32)
        self._padded = np.zeros(SMOOTHING - 1 + windowing.block)
        self._places = np.zeros((2, windowing.samples + 2), np.int64)
        self._levels = np.zeros((1 + TRAITS, windowing.samples + 2))

    @property
    def memory(self) -> list[Array]:
        return [self._tails, *self._smoothed.memory]

    def compute(self, info: Array, signals: Array, windows: int) -> Array:
        """(windows, signals, 2 × COLUMNS)"""
        smoothed = np.empty_like(signals)
        _smooth(self._tails, info, signals, self._padded, smoothed)
        out = np.empty((windows, signals.shape[1], 2 * COLUMNS), np.float32)
        _describe(self._smoothed.slide(info, smoothed, windows), self._places, self._levels, out)
        return out


@kernel
def _smooth(tails: Array, info: Array, signals: Array, padded: Array, out: Array) -> None:
    """A trailing mean. `tails` carries each signal's last samples over to the next block."""
    _, channels, length = signals.shape
    for number in range(len(info)):
        seen = info[number].index * length
        for channel in range(channels):
            tail = tails[info[number].row, channel]
            values = signals[number, channel]
            smoothed = out[number, channel]
            for i in range(SMOOTHING - 1):
                padded[i] = tail[i] if seen else 0.0
            fresh = padded[SMOOTHING - 1 :]
            for i in range(length):
                fresh[i] = values[i]
            for i in range(length):
                total = 0.0
                for lag in range(SMOOTHING):
                    total += padded[i + lag]
                smoothed[i] = total / min(seen + i + 1, SMOOTHING)
            for i in range(SMOOTHING - 1):
                tail[i] = padded[length + i]


@kernel
def _describe(windows: Array, places: Array, levels: Array, out: Array) -> None:
    turns = places[0]
    traits = levels[1:]
    for window in range(len(windows)):
        for channel in range(windows.shape[1]):
            values = windows[window, channel]
            row = out[window, channel]
            count = _turning_points(values, turns)
            for way in range(2):
                sign = 1.0 - 2 * way  # accelerations, then decelerations
                found = _find(values, sign, turns[:count], places[1], levels[0, :count], traits)
                row[way * COLUMNS] = found
                for trait in range(TRAITS):
                    first = way * COLUMNS + 1 + 3 * trait
                    summary = moments(traits[trait, :found], -math.inf, math.inf)
                    row[first], row[first + 1], row[first + 2] = mean_std_skew(summary)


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
def _find(
    values: Array, sign: float, turns: Array, maxima: Array, heights: Array, traits: Array
) -> int:
    """Fill a column of `traits` for each wide enough peak of `sign * values`, and count them.

    `maxima` and `heights` are scratch space. Each step leaves fewer maxima for the next.
    """
    if len(turns) < 3:
        return 0
    for turn in range(len(turns)):
        heights[turn] = sign * values[at(turns[turn])]
    levels = traits[WIDTH_HEIGHT]
    count = _skip_ripples(turns, heights, maxima)
    count = _skip_narrow(values, sign, turns, heights, maxima, count, levels)
    found = 0
    for i in range(count):
        turn = maxima[i]
        level = levels[i]
        left = _crossing(values, sign, turns[at(turn)], -1, level)
        right = _crossing(values, sign, turns[at(turn)], 1, level)
        if right - left >= MIN_WIDTH:
            traits[HEIGHT, found] = heights[at(turn)]
            traits[WIDTH, found] = right - left
            traits[WIDTH_HEIGHT, found] = level
            traits[AREA, found] = sign * _total(values[math.ceil(left) : math.floor(right) + 1])
            found += 1
    return found


@kernel
def _skip_ripples(turns: Array, heights: Array, maxima: Array) -> int:
    """List the maxima that are not ripples, and count them.

    Most maxima are ripples on a slope: they end at the next one, which is higher, so are narrow.
    """
    count = 0
    first = 1 if heights[1] > heights[0] else 2
    for turn in range(first, len(turns) - 1, 2):
        before = max(turn - 2, 0)
        after = min(turn + 2, len(turns) - 1)
        height = heights[at(turn)]
        left = heights[at(turn - 1)]
        right = heights[at(turn + 1)]
        # Free of branches, as in `_turning_points`.
        ends_before = (heights[at(before)] > height) & (left >= right)
        ends_after = (heights[at(after)] > height) & (right >= left)
        narrow = turns[at(turn + 1)] - turns[at(turn - 1)] < MIN_WIDTH
        maxima[at(count)] = turn
        count += not ((ends_before | ends_after) & narrow)
    return count


@kernel
def _skip_narrow(
    values: Array,
    sign: float,
    turns: Array,
    heights: Array,
    maxima: Array,
    count: int,
    levels: Array,
) -> int:
    """Keep the maxima that may be wide enough, with the level of each, and count them.

    A peak that is wide enough is still at its level half that width away, on one side at least.
    """
    kept = 0
    half = MIN_WIDTH // 2
    for i in range(count):
        turn = maxima[i]
        height = heights[at(turn)]
        peak = turns[at(turn)]
        prominence = height - max(_base(heights, turn, -1), _base(heights, turn, 1))
        level = height - 0.5 * prominence
        earlier = values[at(max(peak - half, 0))]
        later = values[at(min(peak + half, len(values) - 1))]
        maxima[at(kept)] = turn
        levels[at(kept)] = level
        kept += max(sign * earlier, sign * later) >= level
    return kept


@kernel
def _crossing(values: Array, sign: float, peak: int, step: int, level: float) -> float:
    """Where the signal falls to `level`, as it must, since the level is above both bases."""
    i = peak + step
    while sign * values[at(i)] > level:
        i += step
    outer = sign * values[at(i)]
    inner = sign * values[at(i - step)]
    return i - step * (level - outer) / (inner - outer)


@vector_kernel
def _total(values: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total
