"""Central moments that are found once a block and merged into each window (Pébay, 2008)."""

import math

from streamer.core.jit import vector_kernel
from streamer.core.samples import Array

# The count, the mean, and the sums of squared and of cubed deviations.
Moments = tuple[float, float, float, float]
MOMENTS = 4
FLAT = 1e-6  # a smaller standard deviation is rounding noise, which has no shape


@vector_kernel
def moments(values: Array, low: float, high: float) -> Moments:
    """Of the values strictly between `low` and `high`."""
    count = 0.0
    total = 0.0
    squares = 0.0
    cubes = 0.0
    # Both loops select and do not branch, so that they vectorise.
    for i in range(len(values)):
        inside = (values[i] > low) & (values[i] < high)
        count += 1.0 if inside else 0.0
        total += values[i] if inside else 0.0
    mean = total / max(count, 1.0)
    for i in range(len(values)):
        inside = (values[i] > low) & (values[i] < high)
        deviation = values[i] - mean if inside else 0.0
        squares += deviation * deviation
        cubes += deviation * deviation * deviation
    return count, mean, squares, cubes


@vector_kernel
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


@vector_kernel
def percentile(ordered: Array, start: int, end: int, share: float) -> float:
    """The linear percentile of the sorted `ordered[start:end]`, or 0 if that is empty."""
    if start == end:
        return 0.0
    position = share * (end - start - 1)
    below = start + int(position)
    lower = float(ordered[below])
    upper = float(ordered[min(below + 1, end - 1)])
    return lower + (position - int(position)) * (upper - lower)
