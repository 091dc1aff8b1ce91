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

# The equaliser's knots, and the spread of its log gains there: the part that the axes
# share, and each one's own.
_KNOTS_HZ = (0.1, 0.4, 1.5, 4, 10, 25)
_SHARED_SPREAD = np.array([0, 0.1, 0.15, 0.375, 0.8, 1.0])[:, None]
_OWN_SPREAD = np.array([0, 0.1, 0.15, 0.3, 0.5, 0.5])[:, None]
_LOW_RATES = (15, 20, 25, 33, 50, 50, 50, 60)
_ANTI_ALIASING_CHANCE = 0.4
_SENSOR_NOISE_CHANCE = 0.5
_GRAVITY = 9.81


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
    margin = 3 * GRID_HZ
    size = fft.next_fast_len(len(xyz) + 2 * margin, real=True)
    mean = xyz.mean(axis=0)
    padded = np.pad(xyz - mean, ((margin, size - len(xyz) - margin), (0, 0)), "reflect")

    shared = _SHARED_SPREAD * random.normal(size=(len(_KNOTS_HZ), 1))
    own = _OWN_SPREAD * random.normal(size=(len(_KNOTS_HZ), 3))
    log_hz = np.log(fft.rfftfreq(size, 1 / GRID_HZ) + 1e-9)
    log_gains = [np.interp(log_hz, np.log(_KNOTS_HZ), axis) for axis in (shared + own).T]

    spectrum = fft.rfft(padded, axis=0)
    spectrum *= np.exp(np.column_stack(log_gains))
    return fft.irfft(spectrum, size, axis=0)[margin : margin + len(xyz)] + mean


def hold_in_hand(xyz: Array, random: Generator) -> Array:
    """A simulated hand: tremor, taps, a wandering tilt, and now and then a new grip."""
    hand = _SimulatedHand(len(xyz), random)
    shake = hand.shake()
    turning = hand.turning()
    hand.add_grips(shake, turning)
    settling_s = _log_uniform(random, 3, 60)
    leak = 1 / GRID_HZ / settling_s
    tilt = signal.lfilter([1 / GRID_HZ], [1, leak - 1], turning, axis=0)
    return Rotation.from_rotvec(tilt).apply(xyz + shake).astype(np.float32)


class _SimulatedHand:
    """The movements of one hand over `count` samples, made from shaped noise."""

    def __init__(self, count: int, random: Generator) -> None:
        self._count = count
        self._random = random
        self._size = fft.next_fast_len(count, real=True)
        self._hz = fft.rfftfreq(self._size, 1 / GRID_HZ)
        self._level = _log_uniform(random, 0.015, 0.2)  # m/s²
        restlessness = random.uniform(0.1, 0.7)
        drift = self._shaped(self._white(columns=1), 1 / (1 + (self._hz / 0.08) ** 2))
        self._activity = np.exp(restlessness * drift)

    def shake(self) -> Array:
        """Tremor and taps, in m/s²."""
        random = self._random
        impulses = self._white()
        draws = random.random((self._size, 1))
        taps_a_second = _log_uniform(random, 0.5, 5)
        taps = impulses * (draws < taps_a_second / GRID_HZ)
        tremor = self._shaped(self._white(), self._resonance())
        tap_strength = _log_uniform(random, 0.2, 2)
        shake = tremor + tap_strength * self._shaped(taps, self._resonance())
        axis_mixing = 0.6 * np.eye(3) + random.normal(0, 0.35, (3, 3))
        shake = shake @ axis_mixing
        shake *= self._level / shake.std() * self._activity
        return shake

    def turning(self) -> Array:
        """The wandering of the tilt, in rad/s."""
        corner_hz = _log_uniform(self._random, 0.3, 2)
        gain = 1 / np.hypot(1, self._hz / corner_hz) / (1 + (self._hz / 4) ** 2)
        wander = self._shaped(self._white(), gain)
        return wander * self._activity * self._level * _log_uniform(self._random, 0.1, 0.6)

    def add_grips(self, shake: Array, turning: Array) -> None:
        """Each new grip is a jolt and a turn."""
        random = self._random
        jolt = self._shaped(self._white(), self._hz / (1 + (self._hz / 2) ** 2))
        interval_s = _log_uniform(random, 20, 200)
        grips = random.poisson(self._count / GRID_HZ / interval_s)
        for start in random.integers(0, self._count, grips):
            end = min(start + random.integers(60, 300), self._count)
            bump = np.hanning(end - start)[:, None] * _log_uniform(random, 0.05, 0.4)
            turning[start:end] += bump * random.normal(size=3)
            shake[start:end] += 2 * bump * jolt[start:end]

    def _white(self, columns: int = 3) -> Array:
        return self._random.standard_normal((self._size, columns), dtype=np.float32)

    def _shaped(self, noise: Array, gain: Array) -> Array:
        """The noise with this gain at each frequency, scaled to unit variance."""
        spectrum = fft.rfft(noise, axis=0) * gain[:, None].astype(np.float32)
        shaped = fft.irfft(spectrum, self._size, axis=0)[: self._count]
        return shaped / (shaped.std() + 1e-9)

    def _resonance(self) -> Array:
        """The gain, at each frequency, of a random arm."""
        ratio = self._hz / _log_uniform(self._random, 3, 11)
        quality = _log_uniform(self._random, 0.6, 2.5)
        roll_off = self._random.uniform(1, 2)
        peak = ratio**2 / np.hypot(1 - ratio**2, ratio / quality)
        return peak / (1 + ratio**roll_off)


def carry_steadily(xyz: Array, random: Generator) -> Array:
    """A gait as felt in a bag, or in front: gentler, rounder and mostly vertical."""
    mean = xyz.mean(axis=0)
    up = mean / np.linalg.norm(mean)
    magnitude = np.linalg.norm(xyz, axis=1)
    vertical = np.outer(magnitude - magnitude.mean(), up)
    horizontal = xyz - np.outer(xyz @ up, up)

    gain = _log_uniform(random, 0.5, 1)
    horizontal_gain = _log_uniform(random, 0.03, 0.6)
    cutoff_hz = _log_uniform(random, 2.5, 10)
    noise = random.normal(0, _log_uniform(random, 0.01, 0.2), xyz.shape)

    low_pass = signal.butter(4, cutoff_hz, fs=GRID_HZ, output="sos")
    dynamic = signal.sosfilt(low_pass, gain * (vertical + horizontal_gain * horizontal), axis=0)
    return (_GRAVITY * up + dynamic + noise).astype(np.float32)


def lower_rate(xyz: Array, recorded_rate: float, random: Generator) -> Array:
    """As if recorded more slowly, with or without a crude filter against aliasing."""
    rate = random.choice(_LOW_RATES) * random.uniform(0.97, 1.03)
    if rate >= 0.9 * recorded_rate:
        return xyz
    step = GRID_HZ / rate
    if random.random() < _ANTI_ALIASING_CHANCE:
        moving_mean = np.ones(int(step)) / int(step)
        xyz = signal.lfilter(moving_mean, 1, xyz - xyz[0], axis=0) + xyz[0]
    at = np.arange(0, len(xyz) - 1, step)
    slow = np.column_stack([np.interp(at, np.arange(len(xyz)), axis) for axis in xyz.T])
    return _stretched(slow, step)


def other_sensor(xyz: Array, random: Generator) -> Array:
    """Another noise floor, gain and bias."""
    if random.random() < _SENSOR_NOISE_CHANCE:
        noise = random.standard_normal(xyz.shape, dtype=np.float32)
        xyz = xyz + noise * _log_uniform(random, 0.003, 0.04)
    gain = random.normal(1, 0.01, 3)
    bias = random.normal(0, 0.1, 3)
    return (xyz * gain + bias).astype(np.float32)
