"""Halves the rate, once a sample, and turns each window so that its first axis points up."""

import math

import numpy as np

from streamer.core.jit import vector_kernel
from streamer.core.samples import Array

PAST = 5  # samples that the half-band filter reads before a block


@vector_kernel
def decimate(past: Array, restart: bool, xyz: Array, padded: Array, window: Array) -> None:
    """Slide a block into `window`, at 50 Hz."""
    length = xyz.shape[1]
    fresh = length // 2
    kept = window.shape[1] - length // 2
    for axis in range(3):
        for i in range(PAST):
            padded[i] = xyz[axis, 0] if restart else past[axis, i]
        block = padded[PAST:]
        samples = xyz[axis]
        for i in range(length):
            block[i] = samples[i]
        for i in range(PAST):
            past[axis, i] = padded[length + i]
        row = window[axis]
        _shift(row, fresh, padded[PAST + length :])
        newest = row[kept:]
        for i in range(fresh):  # the half-band filter: (-1, 0, 9, 16, 9, 0, -1) / 32
            near = padded[2 * i + 2] + padded[2 * i + 4]
            far = padded[2 * i] + padded[2 * i + 6]
            newest[i] = (16 * padded[2 * i + 3] + 9 * near - far) / 32


@vector_kernel
def _shift(row: Array, by: int, scratch: Array) -> None:
    # By way of a copy, since a loop over overlapping memory does not vectorise.
    later = row[by:]
    for i in range(len(later)):
        scratch[i] = later[i]
    for i in range(len(later)):
        row[i] = scratch[i]


@vector_kernel
def mean(values: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total / len(values)


@vector_kernel
def upright(window: Array, gravity: Array, out: Array) -> float:
    """Turn the window, less its mean, onto an upward axis and two level ones.

    Writes the mean to `gravity`, and returns its length.
    """
    x = window[0]
    y = window[1]
    z = window[2]
    gx = mean(x)
    gy = mean(y)
    gz = mean(z)
    gravity[0] = gx
    gravity[1] = gy
    gravity[2] = gz
    length = math.sqrt(gx * gx + gy * gy + gz * gz)
    if length > 1e-3:
        ux = gx / length
        uy = gy / length
        uz = gz / length
    else:
        ux = 0.0
        uy = 0.0
        uz = 1.0
    # Any two level axes will do, since only the sum of their powers is used (Duff et al., 2017).
    sign = math.copysign(1.0, uz)
    a = -1 / (sign + uz)
    b = ux * uy * a
    _project(x, y, z, gravity, ux, uy, uz, out[0])
    _project(x, y, z, gravity, 1 + sign * ux * ux * a, sign * b, -sign * ux, out[1])
    _project(x, y, z, gravity, b, sign + uy * uy * a, -uy, out[2])
    return length


@vector_kernel
def _project(
    x: Array, y: Array, z: Array, origin: Array, ux: float, uy: float, uz: float, out: Array
) -> None:
    offset = origin[0] * ux + origin[1] * uy + origin[2] * uz
    for i in range(len(x)):
        out[i] = np.float32(x[i] * ux + y[i] * uy + z[i] * uz - offset)
