"""Reads the signal at one grid point from a ring of recent, unevenly timed samples.

Times are in grid steps. Both readers are linear, so they commute with any rotation of the axes.
"""

import numpy as np

from streamer.core.jit import Record, inlined, kernel, vector_kernel

RING = 128  # holds the filter's whole reach at the highest rate
MASK = RING - 1
RING_FIELDS = [("times", "f8", RING), ("values", "f4", (RING, 3)), ("taken", "i8")]

REACH = 5  # grid steps that the low-pass filter reads on each side
_CUTOFF = 0.47  # cycles a grid step
_TABLE_STEPS = 512
_OFFSETS = np.arange(-REACH * _TABLE_STEPS, REACH * _TABLE_STEPS + 1) / _TABLE_STEPS
_SINC = 2 * _CUTOFF * np.sinc(2 * _CUTOFF * _OFFSETS)
_LOW_PASS = (_SINC * np.kaiser(len(_OFFSETS), beta=5.0)).astype(np.float32)
_MIN_WEIGHT = 0.45  # below this the point is in a hole, and the filter has too little to go on

Vector = tuple[float, float, float]


@vector_kernel
def _add_weighted(ring: Record, index: int, weight: float, total: Vector) -> Vector:
    value = ring.values[index & MASK]
    return total[0] + weight * value[0], total[1] + weight * value[1], total[2] + weight * value[2]


@inlined
@kernel
def cubic(ring: Record, left: int, point: float) -> Vector:
    """Catmull-Rom interpolation between samples `left` and `left + 1`."""
    before = max(left - 1, 0)
    after = min(left + 2, ring.taken - 1)
    start = ring.times[left & MASK]
    end = ring.times[(left + 1) & MASK]
    width = end - start
    u = (point - start) / width
    rise = u * u * (3 - 2 * u)
    leaving = u * (1 - u) * (1 - u) * width / (end - ring.times[before & MASK])
    arriving = u * u * (u - 1) * width / (ring.times[after & MASK] - start)
    total = _add_weighted(ring, before, -leaving, (0.0, 0.0, 0.0))
    total = _add_weighted(ring, left, 1 - rise - arriving, total)
    total = _add_weighted(ring, left + 1, rise + leaving, total)
    return _add_weighted(ring, after, arriving, total)


@inlined
@vector_kernel
def low_pass(ring: Record, left: int, point: float) -> Vector:
    """A windowed-sinc average, in which each sample counts for the time that it covers."""
    oldest = max(ring.taken - RING + 1, 0)
    index = ring.taken - 1
    offset = ring.times[index & MASK] - point
    following = offset
    total = (0.0, 0.0, 0.0)
    weights = 0.0
    while index >= oldest and offset > -REACH:
        previous = ring.times[max(index - 1, 0) & MASK] - point
        if offset < REACH:
            covered = min((following - previous) / 2, 1.0)
            weight = covered * _LOW_PASS[np.uint32((offset + REACH) * _TABLE_STEPS + 0.5)]
            total = _add_weighted(ring, index, weight, total)
            weights += weight
        following = offset
        offset = previous
        index -= 1
    if weights < _MIN_WEIGHT:
        return cubic(ring, left, point)
    return total[0] / weights, total[1] / weights, total[2] / weights
