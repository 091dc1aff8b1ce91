"""What has happened since the last walk, as running means. They forget, so they cannot drift."""

import math

import numpy as np

from streamer.core.jit import Record, vector_kernel
from streamer.core.samples import Array
from streamer.features.invariant.names import AVERAGED

MEMORY_S = 40.0
G = 9.81
MAX_STRETCH = 0.3  # m/s²
STRETCH_FLOOR = 1e-4  # m/s²; keeps its logarithm finite
STRETCH_SCALE = 0.01  # m/s²; the observed stretch is linear below this, and logarithmic above
POWER_FLOOR = 1e-5  # (m/s²)²

HISTORY = np.dtype(
    [
        ("track", "i8"),
        ("count", "f8"),  # the windows that the means hold
        ("averages", "f8", AVERAGED),
        ("gravity", "f8", 3),
        ("length", "f8"),  # of each window's gravity
        ("products", "f8", 3),  # of the stretches: expected², observed², expected × observed
    ],
    align=True,
)


@vector_kernel
def remember(
    history: Record, track: int, keep: float, gravity: Array, averaged: Array, out: Record
) -> None:
    """Add a window to the running means. `keep` is the share of the past that still counts."""
    if history.track != track:
        history.track = track
        history.count = 0.0
        history.length = 0.0
        for i in range(AVERAGED):
            history.averages[i] = 0.0
        for i in range(3):
            history.gravity[i] = 0.0
            history.products[i] = 0.0
    history.count = history.count * keep + 1
    step = 1 / history.count
    out.history[0] = math.log(history.count)
    for i in range(AVERAGED):
        history.averages[i] += step * (averaged[i] - history.averages[i])
        out.averages[i] = history.averages[i]
    _stretch(history, step, gravity, out)


@vector_kernel
def _stretch(history: Record, step: float, gravity: Array, out: Record) -> None:
    """Compare how far the mean vector has lengthened with what its swing would explain.

    Braking and tilting the phone both swing it, but only braking lengthens it, by swing² / 2g.
    """
    slow = history.gravity
    length = math.sqrt(gravity[0] ** 2 + gravity[1] ** 2 + gravity[2] ** 2)
    history.length += step * (length - history.length)
    moved = 0.0
    along = 0.0
    slow_squared = 0.0
    for i in range(3):
        slow[i] += step * (gravity[i] - slow[i])
        moved += (gravity[i] - slow[i]) ** 2
        along += (gravity[i] - slow[i]) * slow[i]
        slow_squared += slow[i] ** 2
    swing_squared = max(moved - along * along / max(slow_squared, 1e-6), 0.0)
    expected = min(swing_squared / (2 * G), MAX_STRETCH)
    observed = min(max(length - history.length, -MAX_STRETCH), MAX_STRETCH)
    products = history.products
    products[0] += step * (expected * expected - products[0])
    products[1] += step * (observed * observed - products[1])
    products[2] += step * (expected * observed - products[2])
    expected_power = products[0] + POWER_FLOOR
    observed_power = products[1] + POWER_FLOOR
    out.stretch[0] = math.log(expected + STRETCH_FLOOR)
    out.stretch[1] = math.asinh(observed / STRETCH_SCALE)
    out.stretch[2] = math.log(expected_power)
    out.stretch[3] = math.log(observed_power)
    out.stretch[4] = products[2] / math.sqrt(expected_power * observed_power)
