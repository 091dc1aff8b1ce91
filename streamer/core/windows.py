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
from streamer.core.jit import Record, vector_kernel
from streamer.core.limits import (
    GRID_HZ,
    MAX_RATE_HZ,
    MAX_WINDOW_S,
    MIN_HOP_S,
    MIN_RATE_HZ,
    MIN_WINDOW_S,
)
from streamer.core.resample import Blocks
from streamer.core.samples import Array
from streamer.errors import StreamerError

RATE_SLACK = 1.05  # a sensor set to a limit runs a little off it
MIN_GRAVITY = 4.5  # m/s²
MAX_GRAVITY = 45.0  # a phone that is swung round feels up to 30
GRAVITY_MEMORY_S = 5

# Gravity is the length of each second's mean vector, averaged, so that turning the phone over does
# not cancel it.
MEAN = np.dtype([("sum", "f8", 3), ("samples", "i8"), ("seconds", "i8")], align=True)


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
    """The stage that finds where windows end, and checks each device's rate and gravity."""

    def __init__(self, health: Array, windowing: Windowing) -> None:
        self._health = health
        self._means = np.zeros(len(health), MEAN)
        self._window_blocks = windowing.blocks
        self._hop_blocks = windowing.hop_samples // windowing.block

    def mark(self, blocks: Blocks) -> Array:
        """Number the blocks that end a usable window, and return their records."""
        ends = np.empty_like(blocks.info)
        count = _mark(
            self._means, self._health, *blocks, self._window_blocks, self._hop_blocks, ends
        )
        return ends[:count]


@vector_kernel
def _mark(
    means: Array, healths: Array, info: Array, xyz: Array, window: int, hop: int, ends: Array
) -> int:
    count = 0
    for number in range(len(info)):
        block = info[number]
        health = healths[block.row]
        _track_gravity(means[block.row], health, block.index == 0, xyz[number])
        block.window = -1
        health.rate = block.rate
        beyond_first = block.index + 1 - window
        if beyond_first >= 0 and beyond_first % hop == 0:
            health.condition = _condition(health).value
            if health.condition == Condition.LIVE.value:
                block.window = count
                ends[count] = block
                count += 1
                if block.segment != health.segment:  # a gap follows in this same batch
                    health.condition = Condition.WARMING_UP.value
    return count


@vector_kernel
def _track_gravity(mean: Record, health: Record, restart: bool, xyz: Array) -> None:
    if restart:
        mean.samples = 0
        mean.seconds = 0
    for axis in range(3):
        total = mean.sum[axis] if mean.samples else 0.0
        for i in range(xyz.shape[1]):
            total += xyz[axis, i]
        mean.sum[axis] = total
    mean.samples += xyz.shape[1]
    if mean.samples >= GRID_HZ:
        length = math.sqrt(mean.sum[0] ** 2 + mean.sum[1] ** 2 + mean.sum[2] ** 2) / mean.samples
        mean.samples = 0
        mean.seconds = min(mean.seconds + 1, GRAVITY_MEMORY_S)
        # Capped, so that one spike cannot refuse the device for long.
        health.gravity += (min(length, 3 * MAX_GRAVITY) - health.gravity) / mean.seconds


@vector_kernel
def _condition(health: Record) -> Condition:
    if health.rate * RATE_SLACK < MIN_RATE_HZ:
        return Condition.TOO_SLOW
    if health.rate > MAX_RATE_HZ * RATE_SLACK:
        return Condition.TOO_FAST
    if health.gravity < MIN_GRAVITY:
        return Condition.NO_GRAVITY
    if health.gravity > MAX_GRAVITY:
        return Condition.WRONG_UNIT
    return Condition.LIVE
