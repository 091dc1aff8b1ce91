"""What has happened since the last walk, as running means. They forget, so they cannot drift."""

import math

import numpy as np

from streamer.core.jit import Record, vector_kernel
from streamer.core.samples import Array
from streamer.features.invariant.names import AVERAGED

MEMORY_S = 40.0
G = 9.81

HISTORY = np.dtype(
    [
        ("track", "i8"),
        ("count", "f8"),  # the windows that the means hold
        ("averages", "f8", AVERAGED),
        ("gravity", "f8", 3),
        ("length", "f8"),  # of each window's gravity
        ("products", "f8", 3),
    ],
    align=True,
)


@vector_kernel
def remember(
    history: Record, track: int, keep: float, gravity: Array, averaged: Array, out: Record
) -> None:
    """`keep` is the share of the past that still counts."""
    if history.track != track:
        history.track, history.count, history.length = track, 0.0, 0.0
        for i in range(AVERAGED):
            history.averages[i] = 0.0
        for i in range(3):
            history.gravity[i] = history.products[i] = 0.0
    history.count = history.count * keep + 1
    step = 1 / history.count
    out.history[0] = math.log(history.count)
    for i in range(AVERAGED):
        history.averages[i] += step * (averaged[i] - history.averages[i])
        out.averages[i] = history.averages[i]
    _stretch(history, step, gravity, out)


@vector_kernel
def _stretch(history: Record, step: float, gravity: Array, out: Record) -> None:
    """Braking and tilting the phone both swing the mean vector, but only braking lengthens it, by swing² / 2g."""
    slow, length = history.gravity, math.sqrt(gravity[0] ** 2 + gravity[1] ** 2 + gravity[2] ** 2)
    history.length += step * (length - history.length)
    moved = along = slow_squared = 0.0
    for i in range(3):
        slow[i] += step * (gravity[i] - slow[i])
        moved += (gravity[i] - slow[i]) ** 2
        along += (gravity[i] - slow[i]) * slow[i]
        slow_squared += slow[i] ** 2
    swing_squared = max(moved - along * along / max(slow_squared, 1e-6), 0.0)
    expected, observed = (
        min(swing_squared / (2 * G), 0.3),
        min(max(length - history.length, -0.3), 0.3),
    )
    products = history.products
    products[0] += step * (expected * expected - products[0])
    products[1] += step * (observed * observed - products[1])
    products[2] += step * (expected * observed - products[2])
    expected_power, observed_power = products[0] + 1e-5, products[1] + 1e-5
    out.stretch[0], out.stretch[1] = math.log(expected + 1e-4), math.asinh(observed / 0.01)
    out.stretch[2], out.stretch[3] = math.log(expected_power), math.log(observed_power)
    out.stretch[4] = products[2] / math.sqrt(expected_power * observed_power)
