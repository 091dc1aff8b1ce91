"""Central moments that are found once a block and merged into each window (Pébay, 2008)."""

import math

import numpy as np

from streamer.core.jit import kernel, vector_kernel
from streamer.core.samples import Array

# The count, the mean, and the sums of squared and of cubed deviations.
Moments = tuple[float, float, float, float]
MOMENTS = 4
FLAT = 1e-6  # a smaller standard deviation is rounding noise, which has no shape


@vector_kernel
def moments(values: Array) -> Moments:
    if len(values) == 0:
        return 0.0, 0.0, 0.0, 0.0
    # One of the values is near enough to their mean that sums about it lose no precision.
    origin = np.float64(values[len(values) // 2])
    total = 0.0
    squares = 0.0
    cubes = 0.0
    for i in range(len(values)):
        deviation = values[i] - origin
        total += deviation
        squares += deviation * deviation
        cubes += deviation * deviation * deviation
    shift = total / len(values)
    cubes -= shift * (3 * squares - 2 * shift * total)
    squares -= shift * total
    return float(len(values)), origin + shift, squares, cubes


@kernel
def merged(parts: Array) -> Moments:
    """Of the union of parts, given each part's moments as a row."""
    count = 0.0
    total = 0.0
    squares = 0.0
    cubes = 0.0
    for i in range(len(parts)):
        count += parts[i, 0]
        total += parts[i, 0] * parts[i, 1]
    mean = total / max(count, 1.0)
    for i in range(len(parts)):
        size = parts[i, 0]
        part_mean = parts[i, 1]
        part_squares = parts[i, 2]
        part_cubes = parts[i, 3]
        shift = part_mean - mean
        squares += part_squares + size * shift * shift
        cubes += part_cubes + 3 * shift * part_squares + size * shift * shift * shift
    return count, mean, squares, cubes


@vector_kernel
def mean_std_skew(summary: Moments) -> tuple[float, float, float]:
    count, mean, squares, cubes = summary
    std = math.sqrt(squares / max(count, 1.0))
    skew = cubes / (count * std * std * std) if std > FLAT else 0.0
    return mean, std, skew
