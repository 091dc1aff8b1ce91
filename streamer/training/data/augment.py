"""Makes 100 Hz samples feel as another phone, mount or hand would have felt them.

Without this a model learns the few phones in its corpus, and not the vehicles.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage, signal
from scipy.spatial.transform import Rotation

from streamer.core.limits import GRID_HZ
from streamer.core.samples import Array, Samples
from streamer.engine.table import on_grid

# The equaliser's knots, and the spread of its log gains there: the part that the axes
# share, and each one's own.
_KNOTS_HZ = (0.1, 0.4, 1.5, 4, 10, 25)
_SHARED_SPREAD = np.array([0, 0.1, 0.15, 0.375, 0.8, 1.0])[:, None]
_OWN_SPREAD = np.array([0, 0.1, 0.15, 0.3, 0.5, 0.5])[:, None]
_WARP = 0.15  # the most, as a log ratio
_ANTI_ALIASING_CHANCE = 0.4
_SENSOR_NOISE_CHANCE = 0.5
_ROUNDING_CHANCE = 0.15  # to 0.1 m/s², as browsers do
_GRAVITY = 9.81
_GRAVITY_SAMPLES = 200  # averaged, to tell how a phone is turned


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _stretched(xyz: Array, factor: float) -> Array:
    """With `factor` times as many samples, by the engine's own resampler."""
    return on_grid(Samples(np.arange(len(xyz)) * factor / GRID_HZ, xyz))


def warp(xyz: Array, random: Generator) -> Array:
    """Another speed, cadence or suspension."""
    return _stretched(xyz, np.exp(random.uniform(-_WARP, _WARP)))


def equalise(xyz: Array, random: Generator) -> Array:
    """Another mount. Pockets, bags and holders change the high frequencies most."""
    margin = 3 * GRID_HZ
    size = fft.next_fast_len(len(xyz) + 2 * margin, real=True)
    mean = xyz.mean(axis=0)
    padded = np.pad(xyz - mean, ((margin, size - len(xyz) - margin), (0, 0)), "reflect")

    shared = _SHARED_SPREAD * random.normal(size=(len(_KNOTS_HZ), 1))
    own = _OWN_SPREAD * random.normal(size=(len(_KNOTS_HZ), 3))
    log_hz = np.log(fft.rfftfreq(size, 1 / GRID_HZ) + 1e-9)
    log_gains = [np.interp(log_hz, np.log(_KNOTS_HZ), axis) for axis in (shared + own).T]

    spectrum = fft.rfft(padded, axis=0)
    spectrum *= np.exp(np.column_stack(log_gains).astype(np.float32))
    return fft.irfft(spectrum, size, axis=0)[margin : margin + len(xyz)] + mean


def carry_steadily(xyz: Array, random: Generator) -> Array:
    """A gait as felt in a bag, or in front: gentler, rounder and mostly vertical."""
    mean = xyz.mean(axis=0)
    up = mean / np.linalg.norm(mean)
    magnitude = np.linalg.norm(xyz, axis=1)
    vertical = np.outer(magnitude - magnitude.mean(), up)
    horizontal = xyz - np.outer(xyz @ up, up)

    gain = log_uniform(random, 0.5, 1)
    horizontal_gain = log_uniform(random, 0.03, 0.6)
    cutoff_hz = log_uniform(random, 2.5, 10)
    noise = random.normal(0, log_uniform(random, 0.01, 0.2), xyz.shape)

    low_pass = signal.butter(4, cutoff_hz, fs=GRID_HZ, output="sos")
    dynamic = signal.sosfilt(low_pass, gain * (vertical + horizontal_gain * horizontal), axis=0)
    return (_GRAVITY * up + dynamic + noise).astype(np.float32)


def turned_to_follow(xyz: Array, before: Array) -> Array:
    """Rotated, so that gravity starts where it ended in the samples before."""
    gravity = xyz[:_GRAVITY_SAMPLES].mean(axis=0)
    gravity_before = before[-_GRAVITY_SAMPLES:].mean(axis=0)
    turn, _ = Rotation.align_vectors(gravity_before, gravity)
    return xyz @ turn.as_matrix().T.astype(np.float32)


def other_sensor(xyz: Array, recorded_rate: float, rate: float, random: Generator) -> Array:
    """Another noise floor, gain and bias, perhaps a browser's rounding, and a lower `rate`."""
    step = GRID_HZ / rate
    is_slower = rate < 0.9 * recorded_rate
    if is_slower:
        xyz = _sampled(xyz, step, random)
    if random.random() < _SENSOR_NOISE_CHANCE:
        noise = random.standard_normal(xyz.shape, dtype=np.float32)
        xyz = xyz + noise * log_uniform(random, 0.003, 0.04)
    xyz = xyz * random.normal(1, 0.01, 3) + random.normal(0, 0.1, 3)
    if random.random() < _ROUNDING_CHANCE:
        xyz = xyz.round(1)
    xyz = xyz.astype(np.float32)
    return _stretched(xyz, step) if is_slower else xyz


def _sampled(xyz: Array, step: float, random: Generator) -> Array:
    """Every `step`th sample, with or without a crude filter against aliasing."""
    if random.random() < _ANTI_ALIASING_CHANCE:
        xyz = ndimage.uniform_filter1d(xyz, int(step), axis=0, mode="nearest")
    at = np.arange(0, len(xyz) - 1, step)
    before = at.astype(int)
    share = (at - before)[:, None].astype(np.float32)
    return xyz[before] * (1 - share) + xyz[before + 1] * share
