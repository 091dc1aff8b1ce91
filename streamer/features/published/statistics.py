"""Moments and percentiles of a signal: of all its samples, of the positive ones, of the negative ones."""

import math

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.features.moments import Moments, mean_std_skew, merged, moments, percentile
from streamer.features.sliding import Sliding

PARTS = 3  # all, positive, negative
COLUMNS = 16


class Statistics:
    def __init__(self, directional: Array, windowing: Windowing, capacity: int) -> None:
        self._parts = np.where(directional, PARTS, 1)
        self._moments = Sliding(capacity, windowing.blocks, len(directional) * PARTS, 4, np.float64)

    def compute(self, info: Array, signals: Array, windows: Array) -> Array:
        """(windows, signals, COLUMNS), of which a magnitude fills the first six. It sorts `windows`."""
        of_blocks = np.zeros((len(info), len(self._parts) * PARTS, 4))
        _block_moments(signals, self._parts, of_blocks)
        of_windows = self._moments.slide(info, of_blocks, len(windows))
        of_windows = of_windows.reshape(*windows.shape[:2], PARTS, of_windows.shape[2] // 4, 4)
        out = np.zeros((*windows.shape[:2], COLUMNS), np.float32)
        windows.sort()
        _describe(of_windows, windows, self._parts, out)
        return out


@kernel
def _block_moments(signals: Array, parts: Array, out: Array) -> None:
    for block in range(len(signals)):
        for signal in range(len(parts)):
            values, rows = signals[block, signal], out[block, signal * PARTS : (signal + 1) * PARTS]
            if parts[signal] == 1:
                _store(moments(values, -math.inf, math.inf), rows[0])
            else:
                _store(moments(values, 0.0, math.inf), rows[1])
                _store(moments(values, -math.inf, 0.0), rows[2])
                rows[0, 0] = (
                    len(values) - rows[1, 0] - rows[2, 0]
                )  # the zeros, which make the three parts whole
                _store(merged(rows), rows[0])


@kernel
def _store(summary: Moments, row: Array) -> None:
    row[0], row[1], row[2], row[3] = summary


@kernel
def _describe(block_moments: Array, ordered: Array, parts: Array, out: Array) -> None:
    length = ordered.shape[2]
    for window in range(len(out)):
        for signal in range(len(parts)):
            values, row = ordered[window, signal], out[window, signal]
            row[5] = max(-values[0], values[length - 1])
            for part in range(parts[signal]):
                summary = merged(block_moments[window, signal, part])
                # Sorted, the negative samples come first and the positive ones last.
                start = length - int(summary[0]) if part == 1 else 0
                end, at = start + int(summary[0]), (0, 6, 11)[part]
                row[at], row[at + 1], row[at + 2] = mean_std_skew(summary)
                row[at + 3], row[at + 4] = (
                    percentile(values, start, end, 0.05),
                    percentile(values, start, end, 0.95),
                )
