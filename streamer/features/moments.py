"""Central moments that are found once a block and merged into each window (Pébay, 2008)."""

import math

from streamer.core.jit import vector_kernel
from streamer.core.samples import Array

Moments = tuple[
    float, float, float, float
]  # count, mean, and the sums of squared and cubed deviations
FLAT = 1e-6  # a smaller standard deviation is rounding noise, which has no shape


@vector_kernel
def moments(values: Array, low: float, high: float) -> Moments:
    """Of the values strictly between `low` and `high`."""
    count = total = squares = cubes = 0.0
    for i in range(len(values)):
        inside = (values[i] > low) & (values[i] < high)
        count += 1.0 if inside else 0.0
        total += values[i] if inside else 0.0
    mean = total / max(count, 1.0)
    for i in range(len(values)):
        deviation = values[i] - mean if (values[i] > low) & (values[i] < high) else 0.0
        squares += deviation * deviation
        cubes += deviation * deviation * deviation
    return count, mean, squares, cubes


@vector_kernel
def merged(parts: Array) -> Moments:
    """Of the union of parts, given each part's moments as a row."""
    count = total = squares = cubes = 0.0
    for i in range(len(parts)):
        count += parts[i, 0]
        total += parts[i, 0] * parts[i, 1]
    mean = total / max(count, 1.0)
    for i in range(len(parts)):
        shift = parts[i, 1] - mean
        squares += parts[i, 2] + parts[i, 0] * shift * shift
        cubes += parts[i, 3] + 3 * shift * parts[i, 2] + parts[i, 0] * shift * shift * shift
    return count, mean, squares, cubes


@vector_kernel
def mean_std_skew(summary: Moments) -> tuple[float, float, float]:
    count, mean, squares, cubes = summary
    std = math.sqrt(squares / max(count, 1.0))
    return mean, std, cubes / (count * std * std * std) if std > FLAT else 0.0


@vector_kernel
def percentile(ordered: Array, start: int, end: int, share: float) -> float:
    """The linear percentile of the sorted `ordered[start:end]`, or 0 if that is empty."""
    if start == end:
        return 0.0
    position = share * (end - start - 1)
    below = start + int(position)
    lower, upper = float(ordered[below]), float(ordered[min(below + 1, end - 1)])
    return lower + (position - int(position)) * (upper - lower)
