"""Checks that a device's samples are fit to classify: their rate, their gravity, and their life."""

import math

import numpy as np

from streamer.core.health import Condition
from streamer.core.jit import Record, vector_kernel
from streamer.core.limits import GRID_HZ, MAX_GRAVITY, MAX_RATE_HZ, MIN_GRAVITY, MIN_RATE_HZ
from streamer.core.samples import Array

RATE_SLACK = 1.05  # a sensor set to a limit runs a little off it
GRAVITY_MEMORY_S = 5
# The averages follow a sudden fault only slowly, so one that lasts this long is told directly.
FAULT_S = 3.0
FAR_TOO_SLOW_HZ = 0.75 * MIN_RATE_HZ
FLAT = 1e-4  # m/s²; interpolation leaves this much of a ripple on one value
# A sensor with finer steps than this shows its noise even on a desk. A coarser one, such as
# Chrome's with 0.1 m/s², can truly give one value for hours.
FINE_STEP = 0.02
FINE_STEPS_TO_TRUST = 4

# Gravity is the length of each second's mean vector, averaged, so that turning the phone over does
# not cancel it.
SENSOR = np.dtype(
    [
        # Of the second so far.
        ("sum", "f8", 3),
        ("points", "i8"),
        ("samples", "i8"),
        ("seconds", "i8"),  # in the average of gravity
        ("fine_steps", "i8"),  # the blocks that have shown one
        # For how long the value has stood still, and the rate has been far too slow.
        ("value", "f8", 3),
        ("flat_s", "f8"),
        ("slow_s", "f8"),
        # The last sudden fault, and when it was last seen.
        ("fault", "i8"),
        ("faulty_until", "f8"),
        ("slow_rate", "f8"),
    ],
    align=True,
)


@vector_kernel
def watch(sensor: Record, health: Record, block: Record, xyz: Array) -> None:
    """Take in one block."""
    if block.index == 0:
        sensor.points = 0
        sensor.samples = 0
        sensor.seconds = 0
        sensor.flat_s = 0.0
        sensor.slow_s = 0.0
        sensor.faulty_until = -np.inf
    health.rate = block.rate
    for axis in range(3):
        total = sensor.sum[axis] if sensor.points else 0.0
        for i in range(xyz.shape[1]):
            total += xyz[axis, i]
        sensor.sum[axis] = total
    sensor.points += xyz.shape[1]
    sensor.samples += block.samples
    sensor.fine_steps += block.finest < FINE_STEP
    if _is_flat(sensor.value, xyz):
        sensor.flat_s += xyz.shape[1] / GRID_HZ
    else:
        sensor.flat_s = 0.0
        for axis in range(3):
            sensor.value[axis] = xyz[axis, -1]
    if sensor.points >= GRID_HZ:
        _finish_second(sensor, health, block.t)


@vector_kernel
def condition_of(sensor: Record, health: Record, start: float) -> int:
    """The condition of the window that has run from `start` to the last block."""
    if sensor.faulty_until > start + 1e-3:
        if sensor.fault == Condition.TOO_SLOW.value:
            health.rate = min(health.rate, sensor.slow_rate)
        return sensor.fault
    if health.rate * RATE_SLACK < MIN_RATE_HZ:
        return Condition.TOO_SLOW.value
    if health.rate > MAX_RATE_HZ * RATE_SLACK:
        return Condition.TOO_FAST.value
    if health.gravity < MIN_GRAVITY:
        return Condition.NO_GRAVITY.value
    if health.gravity > MAX_GRAVITY:
        return Condition.WRONG_UNIT.value
    return Condition.LIVE.value


@vector_kernel
def _is_flat(value: Array, xyz: Array) -> bool:
    for axis in range(3):
        for i in range(xyz.shape[1]):
            if abs(xyz[axis, i] - value[axis]) > FLAT:
                return False
    return True


@vector_kernel
def _finish_second(sensor: Record, health: Record, t: float) -> None:
    seconds = sensor.points / GRID_HZ
    rate = sensor.samples / seconds
    length = math.sqrt(sensor.sum[0] ** 2 + sensor.sum[1] ** 2 + sensor.sum[2] ** 2) / sensor.points
    sensor.points = 0
    sensor.samples = 0
    sensor.seconds = min(sensor.seconds + 1, GRAVITY_MEMORY_S)
    # Capped, so that one spike cannot refuse the device for long.
    health.gravity += (min(length, 3 * MAX_GRAVITY) - health.gravity) / sensor.seconds
    sensor.slow_s = sensor.slow_s + seconds if rate < FAR_TOO_SLOW_HZ else 0.0
    is_flat = sensor.flat_s >= FAULT_S - 1e-6
    if sensor.slow_s >= FAULT_S:
        sensor.fault = Condition.TOO_SLOW.value
        sensor.slow_rate = max(rate, health.rate) if health.rate < MIN_RATE_HZ else rate
    elif is_flat and length < MIN_GRAVITY:
        sensor.fault = Condition.NO_GRAVITY.value
        health.gravity = length
    elif is_flat and sensor.fine_steps >= FINE_STEPS_TO_TRUST:
        sensor.fault = Condition.FROZEN.value
    else:
        return
    sensor.faulty_until = t
