"""Statistical and peak features of an upright window."""

import math

import numpy as np

from streamer.core.jit import Record, vector_kernel
from streamer.core.samples import Array
from streamer.features.invariant.frame import mean
from streamer.features.invariant.names import VERTICAL

PARTS = 5  # the seconds of the usual window
TENTH = 5  # samples
VARIANCE_FLOOR = 1e-4  # (m/s²)² an axis, which hides the phone's own noise
HORIZONTAL_CHANGE_FLOOR = 0.02  # m/s²
MAGNITUDE_CHANGE_FLOOR = 0.003  # m/s²
# What a peak needs to count in full, in standard deviations.
FULL_RISE = 0.2  # above its neighbours
FULL_HEIGHT = 0.5  # above the mean


@vector_kernel
def describe_parts(frame: Array, length: int, gravity: float, scratch: Array, out: Record) -> None:
    """How loud each second is about its own mean, and how those means move."""
    size = length // PARTS
    means = scratch[:3]
    variances = scratch[3:]
    for axis in range(3):
        for part in range(PARTS):
            values = frame[axis, part * size : (part + 1) * size]
            centre = mean(values)
            squares = 0.0
            for i in range(size):
                squares += (values[i] - centre) ** 2
            means[axis, part] = centre
            variances[axis, part] = squares / size + VARIANCE_FLOOR
    for direction in range(2):
        _describe_levels(variances, direction, out)
    _describe_changes(means, gravity, out)


@vector_kernel
def _describe_levels(variances: Array, direction: int, out: Record) -> None:
    """A part's level is the log of its standard deviation."""
    quietest = math.inf
    loudest = -math.inf
    total = 0.0
    level = 0.0
    for part in range(PARTS):
        if direction == VERTICAL:
            variance = variances[0, part]
        else:
            variance = variances[1, part] + variances[2, part]
        level = math.log(variance) / 2
        quietest = min(quietest, level)
        loudest = max(loudest, level)
        total += level
    out.quietest[direction] = quietest
    out.range[direction] = loudest - quietest
    average = total / PARTS
    out.levels[3 * direction] = average
    out.levels[3 * direction + 1] = level  # the latest
    out.levels[3 * direction + 2] = level - average


@vector_kernel
def _describe_changes(means: Array, gravity: float, out: Record) -> None:
    """How far the latest part's mean lies from those of earlier parts."""
    for number in range(3):
        lag = 1 << number  # 1, 2 and 4 parts
        across = means[1, -1] - means[1, PARTS - 1 - lag]
        along = means[2, -1] - means[2, PARTS - 1 - lag]
        out.change[number] = math.log(math.sqrt(across**2 + along**2) + HORIZONTAL_CHANGE_FLOOR)
    now = math.sqrt((gravity + means[0, -1]) ** 2 + means[1, -1] ** 2 + means[2, -1] ** 2)
    before = math.sqrt((gravity + means[0, -2]) ** 2 + means[1, -2] ** 2 + means[2, -2] ** 2)
    out.change[3] = math.log(abs(now - before) + MAGNITUDE_CHANGE_FLOOR)


@vector_kernel
def describe_magnitude(
    frame: Array, length: int, gravity: float, scratch: Array, out: Record
) -> None:
    """The shape of the magnitude's distribution, and the peaks of its means over 0.1 s."""
    up = frame[0]
    across = frame[1]
    along = frame[2]
    magnitude = scratch[:length]
    for i in range(length):
        magnitude[i] = math.sqrt(
            (gravity + up[i]) ** 2 + np.float64(across[i]) ** 2 + np.float64(along[i]) ** 2
        )
    centre = mean(magnitude)
    squares = 0.0
    cubes = 0.0
    fourths = 0.0
    for i in range(length):
        deviation = magnitude[i] - centre
        square = deviation * deviation
        squares += square
        cubes += square * deviation
        fourths += square * square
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
    """The count, mean height and greatest height of the peaks of `sign * values`.

    A slight peak counts in part, so that noise flips nothing.
    """
    count = 0.0
    heights = 0.0
    for i in range(len(values) - 2):
        height = sign * values[i + 1]
        rise = height - max(sign * values[i], sign * values[i + 2])
        weight = min(max(rise / FULL_RISE, 0.0), 1.0) * min(max(height / FULL_HEIGHT, 0.0), 1.0)
        count += weight
        heights += weight * height
    highest = -math.inf
    for i in range(len(values)):
        highest = max(highest, sign * values[i])
    return count, heights / (count + 0.5), highest
