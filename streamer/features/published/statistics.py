"""Moments and percentiles of a signal's samples: all, the positive ones and the negative ones."""

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.features.moments import MOMENTS, Moments, mean_std_skew, merged, moments
from streamer.features.published.names import DIRECTIONAL
from streamer.features.ranks import ENDS, count_below, cut_type, percentile, replace_block

# The parts of a signal's samples.
WHOLE = 0
POSITIVE = 1
NEGATIVE = 2
PARTS = 3
# Each part has five columns: mean, deviation, skew, and the 5th and 95th percentiles.
FIRST_COLUMN = (0, 6, 11)
MAX_ABS_COLUMN = 5
COLUMNS = 16
SHARES = (0.05, 0.95)
LEAST_POSITIVE = np.finfo(np.float32).tiny  # a signal holds nothing between 0 and this


class Statistics:
    """The statistical features of some signals, with every device's sorted blocks and moments."""

    def __init__(self, chosen: Array, windowing: Windowing, capacity: int) -> None:
        self._chosen = chosen
        self._parts = np.where(chosen < len(DIRECTIONAL), PARTS, 1)
        each = capacity, len(chosen)
        self._rings = np.zeros((*each, windowing.blocks, windowing.block + ENDS), np.float32)
        self._cuts = np.zeros((*each, PARTS * len(SHARES)), cut_type(windowing.blocks))
        self._moments = np.zeros((*each, PARTS, windowing.blocks, MOMENTS))

    @property
    def memory(self) -> list[Array]:
        return [self._rings, self._cuts, self._moments]

    def compute(self, info: Array, signals: Array, windows: int) -> Array:
        """(windows, signals, COLUMNS), of which a magnitude fills six."""
        out = np.zeros((windows, len(self._parts), COLUMNS), np.float32)
        ordered = signals.take(self._chosen, axis=1)
        ordered.sort()
        _compute(self._rings, self._cuts, self._moments, self._parts, info, ordered, out)
        return out


@kernel
def _compute(
    rings: Array,
    all_cuts: Array,
    all_moments: Array,
    parts: Array,
    info: Array,
    signals: Array,
    out: Array,
) -> None:
    for number in range(len(info)):
        block = info[number]
        slot = block.index % rings.shape[2]
        for signal in range(len(parts)):
            values = signals[number, signal]
            window = rings[block.row, signal]
            cuts = all_cuts[block.row, signal, : parts[signal] * len(SHARES)]
            summaries = all_moments[block.row, signal, : parts[signal]]
            replace_block(window, cuts, slot, values)
            _summarise(values, summaries[:, slot])
            if block.window >= 0:
                _describe(window, cuts, summaries, out[block.window, signal])


@kernel
def _summarise(ordered: Array, out: Array) -> None:
    """Fill a row with the moments of each part of a block."""
    if len(out) == 1:
        _store(moments(ordered), out[WHOLE])
        return
    zeros_start = count_below(ordered, np.float32(0))
    zeros_end = count_below(ordered, LEAST_POSITIVE)
    _store(moments(ordered[:zeros_start]), out[NEGATIVE])
    _store(moments(ordered[zeros_end:]), out[POSITIVE])
    # The zeros stand in the first row, so that the three rows merge into the whole.
    _store((float(zeros_end - zeros_start), 0.0, 0.0, 0.0), out[WHOLE])
    _store(merged(out), out[WHOLE])


@kernel
def _store(summary: Moments, row: Array) -> None:
    row[0], row[1], row[2], row[3] = summary


@kernel
def _describe(window: Array, cuts: Array, summaries: Array, row: Array) -> None:
    blocks, width = window.shape
    for slot in range(blocks):
        row[MAX_ABS_COLUMN] = max(row[MAX_ABS_COLUMN], -window[slot, 1], window[slot, -2])
    for part in range(len(summaries)):
        summary = merged(summaries[part])
        count = int(summary[0])
        # By rank, the negative samples come first and the positive ones last.
        start = blocks * (width - ENDS) - count if part == POSITIVE else 0
        first = FIRST_COLUMN[part]
        row[first], row[first + 1], row[first + 2] = mean_std_skew(summary)
        for i in range(len(SHARES)):
            cut = cuts[part * len(SHARES) + i]
            row[first + 3 + i] = percentile(window, cut, start, count, SHARES[i])
