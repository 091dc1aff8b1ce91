"""A simulated hand, which holds a phone or picks it up."""

import numpy as np
from numpy.random import Generator
from scipy import fft, signal
from scipy.spatial.transform import Rotation

from streamer.core.limits import GRID_HZ
from streamer.core.samples import Array
from streamer.training.data.augment import log_uniform


def handle(xyz: Array, start: int, random: Generator) -> Array:
    """The phone is picked up, put down or pocketed: it is shaken, and ends up turned."""
    count = min(round(log_uniform(random, 1, 8) * GRID_HZ), len(xyz) - start)
    low_pass = signal.butter(2, log_uniform(random, 1, 6), fs=GRID_HZ, output="sos")
    shake = signal.sosfilt(low_pass, random.normal(size=(count, 3)), axis=0)
    shake *= log_uniform(random, 0.2, 3) / (shake.std() + 1e-9) * np.hanning(count)[:, None]
    turn = random.normal(size=3) * log_uniform(random, 0.05, 1.2)
    progress = (1 - np.cos(np.linspace(0, np.pi, count))) / 2
    end = start + count
    during = Rotation.from_rotvec(np.outer(progress, turn)).apply(xyz[start:end] + shake)
    after = xyz[end:] @ Rotation.from_rotvec(turn).as_matrix().T.astype(np.float32)
    return np.concatenate([xyz[:start], during, after], dtype=np.float32)


def hold_in_hand(xyz: Array, random: Generator) -> Array:
    """A simulated hand: tremor, taps, a wandering tilt, and now and then a new grip."""
    hand = _SimulatedHand(len(xyz), random)
    shake = hand.shake()
    turning = hand.turning()
    hand.add_grips(shake, turning)
    settling_s = log_uniform(random, 3, 60)
    leak = 1 / GRID_HZ / settling_s
    tilt = signal.lfilter([1 / GRID_HZ], [1, leak - 1], turning, axis=0)
    return _turned(xyz + shake, tilt)


def _turned(xyz: Array, tilt: Array) -> Array:
    """Each sample by its own rotation vector. Rodrigues' formula is far quicker than SciPy."""
    xyz = xyz.astype(np.float32)
    angle = np.sqrt(np.einsum("ij,ij->i", tilt, tilt) + 1e-18)[:, None].astype(np.float32)
    axis = tilt.astype(np.float32) / angle
    across = np.cross(axis, xyz)
    return xyz + np.sin(angle) * across + (1 - np.cos(angle)) * np.cross(axis, across)


class _SimulatedHand:
    """The movements of one hand over `count` samples, made from shaped noise."""

    def __init__(self, count: int, random: Generator) -> None:
        self._count = count
        self._random = random
        self._size = fft.next_fast_len(count, real=True)
        self._hz = fft.rfftfreq(self._size, 1 / GRID_HZ)
        self._level = log_uniform(random, 0.015, 0.2)  # m/s²
        restlessness = random.uniform(0.1, 0.7)
        drift = self._shaped(self._white(columns=1), 1 / (1 + (self._hz / 0.08) ** 2))
        self._activity = np.exp(restlessness * drift)

    def shake(self) -> Array:
        """Tremor and taps, in m/s²."""
        random = self._random
        impulses = self._white()
        draws = random.random((self._size, 1))
        taps_a_second = log_uniform(random, 0.5, 5)
        taps = impulses * (draws < taps_a_second / GRID_HZ)
        tremor = self._shaped(self._white(), self._resonance())
        tap_strength = log_uniform(random, 0.2, 2)
        shake = tremor + tap_strength * self._shaped(taps, self._resonance())
        axis_mixing = 0.6 * np.eye(3) + random.normal(0, 0.35, (3, 3))
        shake = shake @ axis_mixing
        shake *= self._level / shake.std() * self._activity
        return shake

    def turning(self) -> Array:
        """The wandering of the tilt, in rad/s."""
        corner_hz = log_uniform(self._random, 0.3, 2)
        gain = 1 / np.hypot(1, self._hz / corner_hz) / (1 + (self._hz / 4) ** 2)
        wander = self._shaped(self._white(), gain)
        return wander * self._activity * self._level * log_uniform(self._random, 0.1, 0.6)

    def add_grips(self, shake: Array, turning: Array) -> None:
        """Each new grip is a jolt and a turn."""
        random = self._random
        jolt = self._shaped(self._white(), self._hz / (1 + (self._hz / 2) ** 2))
        interval_s = log_uniform(random, 20, 200)
        grips = random.poisson(self._count / GRID_HZ / interval_s)
        for start in random.integers(0, self._count, grips):
            end = min(start + random.integers(60, 300), self._count)
            bump = np.hanning(end - start)[:, None] * log_uniform(random, 0.05, 0.4)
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
        ratio = self._hz / log_uniform(self._random, 3, 11)
        quality = log_uniform(self._random, 0.6, 2.5)
        roll_off = self._random.uniform(1, 2)
        peak = ratio**2 / np.hypot(1 - ratio**2, ratio / quality)
        return peak / (1 + ratio**roll_off)
