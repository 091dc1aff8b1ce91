"""Keeps the last window's worth of something that is found once a block."""

import numpy as np
from numpy.typing import DTypeLike

from streamer.core.jit import kernel
from streamer.core.samples import Array


class Sliding:
    """A ring for each device, with an entry for each block of a window."""

    def __init__(
        self, capacity: int, blocks: int, channels: int, width: int, dtype: DTypeLike
    ) -> None:
        self._rings = np.zeros((capacity, blocks, channels, width), dtype)

    @property
    def memory(self) -> list[Array]:
        return [self._rings]

    def slide(self, info: Array, values: Array, windows: int) -> Array:
        """Add `values` (blocks, channels, width), and return the windows that they end.

        The result is (windows, channels, blocks × width), oldest first.
        """
        _, blocks, channels, width = self._rings.shape
        out = np.empty((windows, channels, blocks, width), self._rings.dtype)
        _slide(self._rings, info, values, out)
        return out.reshape(windows, channels, blocks * width)


@kernel
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _slide(rings: Array, info: Array, values: Array, out: Array) -> None:
    _, blocks, channels, _ = rings.shape
    for number in range(len(info)):
        block = info[number]
        ring = rings[block.row]
        for channel in range(channels):
            _copy(values[number, channel], ring[block.index % blocks, channel])
        if block.window >= 0:
            for age in range(blocks):
                slot = (block.index + 1 + age) % blocks
                for channel in range(channels):
                    _copy(ring[slot, channel], out[block.window, channel, age])
