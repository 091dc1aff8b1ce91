"""Sliding windows: which blocks end one, and whether it is fit to classify.

blocks   | 0 | 1 | 2 | 3 | 4 | 5 | 6 |
windows  |-------------------|
             |-------------------|
                 |-------------------|
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamer.core.health import Condition
from streamer.core.jit import Record, kernel
from streamer.core.limits import GRID_HZ, MAX_GAP_S, MAX_WINDOW_S, MIN_HOP_S, MIN_WINDOW_S
from streamer.core.resample import Blocks
from streamer.core.samples import Array
from streamer.core.sensor import SENSOR, condition_of, watch
from streamer.errors import StreamerError

COVERAGE = np.dtype(
    [
        ("usable_until", "f8"),  # the end of the track's last usable window, or else its start
        ("missing", "f8"),  # the seconds before that with no samples, or in a hole
        ("missing_since", "f8"),  # and with no samples since
    ]
)


@dataclass(frozen=True)
class Windowing:
    """A window and its hop, in seconds.

    >>> Windowing(5, 2).block
    100
    """

    window: float = 5.0
    hop: float = 1.0

    def __post_init__(self) -> None:
        _check_length("window", self.window, MIN_WINDOW_S)
        _check_length("hop", self.hop, MIN_HOP_S)

    @cached_property
    def samples(self) -> int:
        return round(self.window * GRID_HZ)

    @cached_property
    def hop_samples(self) -> int:
        return round(self.hop * GRID_HZ)

    @cached_property
    def block(self) -> int:
        """The samples in a block, which divides both the window and the hop."""
        return math.gcd(self.samples, self.hop_samples)

    @cached_property
    def blocks(self) -> int:
        return self.samples // self.block


def _check_length(name: str, seconds: float, least: float) -> None:
    if not least <= seconds <= MAX_WINDOW_S or abs(seconds - round(seconds, 2)) > 1e-9:
        raise StreamerError(
            f"a {name} of {seconds:g} s is not possible: "
            f"give {least:g} to {MAX_WINDOW_S:g} s, in steps of 0.01 s"
        )


class Windows:
    """The stage that finds where windows end, which are usable, and the holes between those."""

    def __init__(self, health: Array, windowing: Windowing) -> None:
        self.coverage = np.zeros(len(health), COVERAGE)
        self._health = health
        self._sensors = np.zeros(len(health), SENSOR)
        self._window_blocks = windowing.blocks
        self._hop_blocks = windowing.hop_samples // windowing.block

    @property
    def memory(self) -> list[Array]:
        return [self.coverage, self._sensors]

    def begin_track(self, row: int, t: float, restarted: bool) -> None:
        self.coverage[row] = (t, 0.0, 0.0)
        self._health["fault"][row] = 0
        if restarted:
            self._sensors["fine_steps"][row] = 0

    def mark(self, blocks: Blocks) -> Array:
        """Number the blocks that end a usable window, and return their records."""
        ends = np.empty_like(blocks.info)
        count = _mark(
            self._sensors,
            self.coverage,
            self._health,
            *blocks,
            self._window_blocks,
            self._hop_blocks,
            ends,
        )
        return ends[:count]


@kernel
def _mark(
    sensors: Array,
    coverages: Array,
    healths: Array,
    info: Array,
    xyz: Array,
    window: int,
    hop: int,
    ends: Array,
) -> int:
    block_s = xyz.shape[2] / GRID_HZ
    count = 0
    for number in range(len(info)):
        block = info[number]
        health = healths[block.row]
        sensor = sensors[block.row]
        coverage = coverages[block.row]
        watch(sensor, health, block, xyz[number])
        coverage.missing_since += block.missing
        block.window = -1
        beyond_first = block.index + 1 - window
        if beyond_first < 0 or beyond_first % hop:
            continue
        health.condition = condition_of(sensor, health, block.t - window * block_s)
        if health.condition != Condition.LIVE.value:
            health.fault = health.condition
            continue
        _cover(coverage, health, block, window * block_s, hop * block_s)
        block.window = count
        ends[count] = block
        count += 1
        if block.segment != health.segment:  # a gap follows in this same batch
            health.condition = Condition.WARMING_UP.value
    return count


@kernel
def _cover(coverage: Record, health: Record, window: Record, window_s: float, hop_s: float) -> None:
    """Count the time since the last usable window, up to the end of this one."""
    uncovered = window.t - window_s - coverage.usable_until
    if uncovered > max(hop_s - window_s, 0.0) + MAX_GAP_S:
        window.hole = uncovered
        coverage.missing += uncovered
    else:
        window.hole = 0.0
        coverage.missing += coverage.missing_since
    window.missing = coverage.missing
    window.fault = health.fault
    health.fault = 0
    coverage.missing_since = 0.0
    coverage.usable_until = window.t
