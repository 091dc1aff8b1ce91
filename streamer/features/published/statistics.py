"""Moments and percentiles of a signal's samples: all, the positive ones and the negative ones."""

import math

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.features.moments import MOMENTS, Moments, mean_std_skew, merged, moments, percentile
from streamer.features.sliding import Sliding

# The parts of a signal's samples.
WHOLE = 0
POSITIVE = 1
NEGATIVE = 2
PARTS = 3
# Each part has five columns: mean, deviation, skew, and the 5th and 95th percentiles.
FIRST_COLUMN = (0, 6, 11)
MAX_ABS_COLUMN = 5
COLUMNS = 16


class Statistics:
    """The statistical features of some signals, with the block moments of every device."""

    def __init__(self, directional: Array, windowing: Windowing, capacity: int) -> None:
        self._parts = np.where(directional, PARTS, 1)
        self._moments = Sliding(
            capacity, windowing.blocks, len(directional) * PARTS, MOMENTS, np.float64
        )

    @property
    def memory(self) -> list[Array]:
        return self._moments.memory

    def compute(self, info: Array, signals: Array, windows: Array) -> Array:
        """(windows, signals, COLUMNS), of which a magnitude fills six. It sorts `windows`."""
        of_blocks = np.zeros((len(info), len(self._parts) * PARTS, MOMENTS))
        _block_moments(signals, self._parts, of_blocks)
        of_windows = self._moments.slide(info, of_blocks, len(windows))
        of_windows = of_windows.reshape(
            *windows.shape[:2], PARTS, of_windows.shape[2] // MOMENTS, MOMENTS
        )
        out = np.zeros((*windows.shape[:2], COLUMNS), np.float32)
        windows.sort()
        _describe(of_windows, windows, self._parts, out)
        return out


@kernel
def _block_moments(signals: Array, parts: Array, out: Array) -> None:
    for block in range(len(signals)):
        for signal in range(len(parts)):
            values = signals[block, signal]
            rows = out[block, signal * PARTS : (signal + 1) * PARTS]
            if parts[signal] == 1:
                _store(moments(values, -math.inf, math.inf), rows[WHOLE])
            else:
                _store(moments(values, 0.0, math.inf), rows[POSITIVE])
                _store(moments(values, -math.inf, 0.0), rows[NEGATIVE])
                # The zeros stand in the first row, so that the three rows merge into the whole.
                zeros = len(values) - rows[POSITIVE, 0] - rows[NEGATIVE, 0]
                rows[WHOLE, 0] = zeros
                _store(merged(rows), rows[WHOLE])


@kernel
def _store(summary: Moments, row: Array) -> None:
    row[0], row[1], row[2], row[3] = summary


@kernel
def _describe(block_moments: Array, ordered: Array, parts: Array, out: Array) -> None:
    length = ordered.shape[2]
    for window in range(len(out)):
        for signal in range(len(parts)):
            values = ordered[window, signal]
            row = out[window, signal]
            row[MAX_ABS_COLUMN] = max(-values[0], values[length - 1])
            for part in range(parts[signal]):
                summary = merged(block_moments[window, signal, part])
                count = int(summary[0])
                # Sorted, the negative samples come first and the positive ones last.
                start = length - count if part == POSITIVE else 0
                end = start + count
                at = FIRST_COLUMN[part]
                row[at], row[at + 1], row[at + 2] = mean_std_skew(summary)
                row[at + 3] = percentile(values, start, end, 0.05)
                row[at + 4] = percentile(values, start, end, 0.95)
