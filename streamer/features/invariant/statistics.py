"""Statistical and peak features of an upright window."""

import math

import numpy as np

from streamer.core.jit import Record, vector_kernel
from streamer.core.samples import Array
from streamer.features.invariant.frame import mean

PARTS = 5  # the seconds of the usual window
TENTH = 5  # samples
VARIANCE_FLOOR = 1e-4  # (m/s²)² an axis, which hides the phone's own noise


@vector_kernel
def describe_parts(frame: Array, length: int, gravity: float, scratch: Array, out: Record) -> None:
    """How loud each second is about its own mean, and how those means move."""
    size, means, variances = length // PARTS, scratch[:3], scratch[3:]
    for axis in range(3):
        for part in range(PARTS):
            values = frame[axis, part * size : (part + 1) * size]
            centre, squares = mean(values), 0.0
            for i in range(size):
                squares += (values[i] - centre) ** 2
            means[axis, part], variances[axis, part] = centre, squares / size + VARIANCE_FLOOR
    for way in range(2):
        quietest, loudest, total, level = math.inf, -math.inf, 0.0, 0.0
        for part in range(PARTS):
            level = (
                math.log(variances[1, part] + variances[2, part] if way else variances[0, part]) / 2
            )
            quietest, loudest, total = min(quietest, level), max(loudest, level), total + level
        out.quietest[way], out.range[way] = quietest, loudest - quietest
        out.levels[3 * way], out.levels[3 * way + 1] = total / PARTS, level
        out.levels[3 * way + 2] = level - total / PARTS
    for number in range(3):
        earlier = PARTS - 1 - (1 << number)
        change = math.sqrt(
            (means[1, -1] - means[1, earlier]) ** 2 + (means[2, -1] - means[2, earlier]) ** 2
        )
        out.change[number] = math.log(change + 0.02)
    now = math.sqrt((gravity + means[0, -1]) ** 2 + means[1, -1] ** 2 + means[2, -1] ** 2)
    before = math.sqrt((gravity + means[0, -2]) ** 2 + means[1, -2] ** 2 + means[2, -2] ** 2)
    out.change[3] = math.log(abs(now - before) + 0.003)


@vector_kernel
def describe_magnitude(
    frame: Array, length: int, gravity: float, scratch: Array, out: Record
) -> None:
    up, across, along, magnitude = frame[0], frame[1], frame[2], scratch[:length]
    for i in range(length):
        magnitude[i] = math.sqrt(
            (gravity + up[i]) ** 2 + np.float64(across[i]) ** 2 + np.float64(along[i]) ** 2
        )
    centre = mean(magnitude)
    squares = cubes = fourths = 0.0
    for i in range(length):
        deviation = magnitude[i] - centre
        square = deviation * deviation
        squares, cubes, fourths = (
            squares + square,
            cubes + square * deviation,
            fourths + square * square,
        )
    variance = squares / length + VARIANCE_FLOOR
    std = math.sqrt(variance)
    out.shape[0] = math.log(std)
    out.shape[1] = math.asinh(cubes / length / (variance * std))
    out.shape[2] = math.log(1 + fourths / length / (variance * variance))
    tenths = scratch[length : length + length // TENTH]
    for i in range(len(tenths)):
        total = 0.0
        for j in range(TENTH):
            total += magnitude[TENTH * i + j]
        tenths[i] = (total / TENTH - centre) / std
    out.peaks[0], out.peaks[1], out.peaks[2] = _peaks(tenths, 1.0)
    out.peaks[3], out.peaks[4], out.peaks[5] = _peaks(tenths, -1.0)


@vector_kernel
def _peaks(values: Array, sign: float) -> tuple[float, float, float]:
    """Count, mean height and greatest height. A slight peak counts in part, so that noise flips nothing."""
    count = heights = 0.0
    for i in range(len(values) - 2):
        height = sign * values[i + 1]
        rise = height - max(sign * values[i], sign * values[i + 2])
        weight = min(max(rise / 0.2, 0.0), 1.0) * min(max(height / 0.5, 0.0), 1.0)
        count, heights = count + weight, heights + weight * height
    highest = -math.inf
    for i in range(len(values)):
        highest = max(highest, sign * values[i])
    return count, heights / (count + 0.5), highest
