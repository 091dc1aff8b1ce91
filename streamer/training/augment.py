"""Makes 100 Hz samples feel as another phone, mount or hand would have felt them.

Without this a model learns the few phones in its corpus, and not the vehicles.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft, signal
from scipy.spatial.transform import Rotation

from streamer.core.limits import GRID_HZ
from streamer.core.samples import Array, Samples
from streamer.engine.table import on_grid

# The equaliser's knots, and the spread of its log gains there: shared by the axes, and each one's own.
_KNOTS_HZ = (0.1, 0.4, 1.5, 4, 10, 25)
_SHARED_SPREAD = np.array([0, 0.1, 0.15, 0.375, 0.8, 1.0])[:, None]
_OWN_SPREAD = np.array([0, 0.1, 0.15, 0.3, 0.5, 0.5])[:, None]
_LOW_RATES = (15, 20, 25, 33, 50, 50, 50, 60)


def _log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _stretched(xyz: Array, factor: float) -> Array:
    """With `factor` times as many samples, by the engine's own resampler."""
    return on_grid(Samples(np.arange(len(xyz)) * factor / GRID_HZ, xyz))


def warp(xyz: Array, random: Generator) -> Array:
    """Another speed, cadence or suspension."""
    return _stretched(xyz, np.exp(random.uniform(-0.15, 0.15)))


def equalise(xyz: Array, random: Generator) -> Array:
    """Another mount. Pockets, bags and holders change the high frequencies most."""
    margin, mean = 3 * GRID_HZ, xyz.mean(axis=0)
    size = fft.next_fast_len(len(xyz) + 2 * margin, real=True)
    spectrum = fft.rfft(
        np.pad(xyz - mean, ((margin, size - len(xyz) - margin), (0, 0)), "reflect"), axis=0
    )
    knots = _SHARED_SPREAD * random.normal(size=(6, 1)) + _OWN_SPREAD * random.normal(size=(6, 3))
    log_hz = np.log(fft.rfftfreq(size, 1 / GRID_HZ) + 1e-9)
    spectrum *= np.exp(
        np.column_stack([np.interp(log_hz, np.log(_KNOTS_HZ), axis) for axis in knots.T])
    )
    return fft.irfft(spectrum, size, axis=0)[margin : margin + len(xyz)] + mean


def hold_in_hand(xyz: Array, random: Generator) -> Array:
    """A simulated hand: tremor, taps, a wandering tilt, and now and then a new grip."""
    count, size = len(xyz), fft.next_fast_len(len(xyz), real=True)
    hz = fft.rfftfreq(size, 1 / GRID_HZ)

    def white(columns: int = 3) -> Array:
        return random.standard_normal((size, columns), dtype=np.float32)

    def shaped(noise: Array, gain: Array) -> Array:
        found = fft.irfft(fft.rfft(noise, axis=0) * gain[:, None].astype(np.float32), size, axis=0)[
            :count
        ]
        return found / (found.std() + 1e-9)

    def resonance() -> Array:
        ratio = hz / _log_uniform(random, 3, 11)
        peak = ratio**2 / np.hypot(1 - ratio**2, ratio / _log_uniform(random, 0.6, 2.5))
        return peak / (1 + ratio ** random.uniform(1, 2))

    level = _log_uniform(random, 0.015, 0.2)  # m/s²
    activity = np.exp(random.uniform(0.1, 0.7) * shaped(white(1), 1 / (1 + (hz / 0.08) ** 2)))
    taps = white() * (random.random((size, 1)) < _log_uniform(random, 0.5, 5) / GRID_HZ)
    shake = shaped(white(), resonance()) + _log_uniform(random, 0.2, 2) * shaped(taps, resonance())
    shake = shake @ (0.6 * np.eye(3) + random.normal(0, 0.35, (3, 3)))
    shake *= level / shake.std() * activity
    wander = 1 / np.hypot(1, hz / _log_uniform(random, 0.3, 2)) / (1 + (hz / 4) ** 2)
    turning = shaped(white(), wander) * activity * level * _log_uniform(random, 0.1, 0.6)  # rad/s
    jolt = shaped(white(), hz / (1 + (hz / 2) ** 2))
    for start in random.integers(
        0, count, random.poisson(count / GRID_HZ / _log_uniform(random, 20, 200))
    ):
        grip = slice(start, min(start + random.integers(60, 300), count))
        bump = np.hanning(grip.stop - start)[:, None] * _log_uniform(random, 0.05, 0.4)
        turning[grip] += bump * random.normal(size=3)
        shake[grip] += 2 * bump * jolt[grip]
    tilt = signal.lfilter(
        [1 / GRID_HZ], [1, 1 / GRID_HZ / _log_uniform(random, 3, 60) - 1], turning, axis=0
    )
    return Rotation.from_rotvec(tilt).apply(xyz + shake).astype(np.float32)


def carry_steadily(xyz: Array, random: Generator) -> Array:
    """A gait as a phone held in front, or in a bag, feels it: gentler, rounder and mostly vertical."""
    up, magnitude = xyz.mean(axis=0) / np.linalg.norm(xyz.mean(axis=0)), np.linalg.norm(xyz, axis=1)
    vertical, horizontal = np.outer(magnitude - magnitude.mean(), up), xyz - np.outer(xyz @ up, up)
    dynamic = _log_uniform(random, 0.5, 1) * (
        vertical + _log_uniform(random, 0.03, 0.6) * horizontal
    )
    low_pass = signal.butter(4, _log_uniform(random, 2.5, 10), fs=GRID_HZ, output="sos")
    noise = random.normal(0, _log_uniform(random, 0.01, 0.2), xyz.shape)
    return (9.81 * up + signal.sosfilt(low_pass, dynamic, axis=0) + noise).astype(np.float32)


def lower_rate(xyz: Array, recorded_rate: float, random: Generator) -> Array:
    """As if recorded more slowly, with or without a crude filter against aliasing."""
    rate = random.choice(_LOW_RATES) * random.uniform(0.97, 1.03)
    if rate >= 0.9 * recorded_rate:
        return xyz
    step = GRID_HZ / rate
    if random.random() < 0.4:
        xyz = signal.lfilter(np.ones(int(step)) / int(step), 1, xyz - xyz[0], axis=0) + xyz[0]
    at = np.arange(0, len(xyz) - 1, step)
    slow = np.column_stack([np.interp(at, np.arange(len(xyz)), axis) for axis in xyz.T])
    return _stretched(slow, step)


def other_sensor(xyz: Array, random: Generator) -> Array:
    """Another noise floor, gain and bias."""
    if random.random() < 0.5:
        xyz = xyz + random.standard_normal(xyz.shape, dtype=np.float32) * _log_uniform(
            random, 0.003, 0.04
        )
    return (xyz * random.normal(1, 0.01, 3) + random.normal(0, 0.1, 3)).astype(np.float32)
