"""Splits each sample from gravity, once, into the ten signals of `names.SIGNALS`."""

import math

import numpy as np

from streamer.core.jit import Record, kernel
from streamer.core.limits import GRID_HZ
from streamer.core.resample import Blocks
from streamer.core.samples import Array
from streamer.features.published.names import SIGNALS

GRAVITY_SAMPLES = 5 * GRID_HZ
NOISE = 1e-9  # m/s²; less is rounding, and must not pass for a sign or a peak

GRAVITY = np.dtype([("sum", "f8", 3), ("recent", "f4", (3, GRAVITY_SAMPLES))], align=True)


class Signals:
    """The running gravity of every device, from which the signals are derived."""

    def __init__(self, capacity: int) -> None:
        self._gravities = np.zeros(capacity, GRAVITY)

    @property
    def memory(self) -> list[Array]:
        return [self._gravities]

    def derive(self, blocks: Blocks) -> Array:
        """(blocks, signals, block length)"""
        length = blocks.xyz.shape[2]
        signals = np.empty((len(blocks.info), len(SIGNALS), length), np.float32)
        _derive(self._gravities, *blocks, np.empty((3, length)), signals)
        return signals


@kernel
def _derive(gravities: Array, info: Array, xyz: Array, g: Array, signals: Array) -> None:
    for number in range(len(info)):
        block = info[number]
        _trailing_mean(gravities[block.row], block.index * xyz.shape[2], xyz[number], g)
        _split(xyz[number], g, signals[number])


@kernel
def _trailing_mean(gravity: Record, seen: int, xyz: Array, g: Array) -> None:
    for axis in range(3):
        recent = gravity.recent[axis]
        slot = seen % GRAVITY_SAMPLES
        total = gravity.sum[axis] if seen else 0.0
        for i in range(xyz.shape[1]):
            leaving = recent[slot] if seen + i >= GRAVITY_SAMPLES else 0.0
            total += np.float64(xyz[axis, i]) - leaving
            recent[slot] = xyz[axis, i]
            slot += 1
            if slot == GRAVITY_SAMPLES:  # sum afresh at each lap, so that rounding never builds up
                slot = 0
                total = 0.0
                for j in range(GRAVITY_SAMPLES):
                    total += recent[j]
            g[axis, i] = total
        gravity.sum[axis] = total
        for i in range(xyz.shape[1]):
            g[axis, i] /= min(seen + i + 1, GRAVITY_SAMPLES)


@kernel
def _clean(value: float) -> float:
    return value if abs(value) > NOISE else 0.0


@kernel
def _split(xyz: Array, g: Array, out: Array) -> None:
    """Fill a row of `out` for each signal, in the order of SIGNALS."""
    for i in range(xyz.shape[1]):
        ax = np.float64(xyz[0, i])
        ay = np.float64(xyz[1, i])
        az = np.float64(xyz[2, i])
        gx = g[0, i]
        gy = g[1, i]
        gz = g[2, i]
        dx = ax - gx
        dy = ay - gy
        dz = az - gz
        g_squared = gx * gx + gy * gy + gz * gz
        along = (dx * gx + dy * gy + dz * gz) / max(g_squared, NOISE)
        hx = dx - along * gx
        hy = dy - along * gy
        hz = dz - along * gz
        out[0, i] = _clean(dx)
        out[1, i] = _clean(dy)
        out[2, i] = _clean(dz)
        out[3, i] = _clean(hx)
        out[4, i] = _clean(hy)
        out[5, i] = _clean(hz)
        out[6, i] = math.sqrt(ax * ax + ay * ay + az * az)
        out[7, i] = _clean(math.sqrt(dx * dx + dy * dy + dz * dz))
        out[8, i] = _clean(abs(along) * math.sqrt(g_squared))
        out[9, i] = _clean(math.sqrt(hx * hx + hy * hy + hz * hz))
