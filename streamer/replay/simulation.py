"""Simulated trips: noise with each mode's typical spectrum, plus its rhythm.

The spectra began as the medians of real recordings and were then adjusted until a trained model
knew each mode. So they serve demonstrations, tests and benchmarks, and say nothing about accuracy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.formats.recording import Recording

GRAVITY = 9.81
LOWEST_HZ = 0.1
HIGHEST_HZ = 50
_KNOTS_HZ = (0.3, 0.6, 1, 1.5, 2, 3, 4.5, 7, 10, 15, 22, 35)


class Profile(NamedTuple):
    """How one mode is simulated."""

    # Power density at `_KNOTS_HZ` in dB of (m/s²)²/Hz.
    vertical: tuple[int, ...]
    horizontal: tuple[int, ...]
    beat_hz: float = 0.0  # steps, pedal strokes or the engine
    beat: float = 0.0  # m/s²
    surge: float = 0.0  # m/s², of speeding up and braking
    surge_s: float = 10.0


PROFILES = {
    "still": Profile((-54,) * 12, (-54,) * 12),
    "walk": Profile(
        (-22, -17, -9, -7, -5, -4, -3, -3, -6, -13, -20, -29),
        (-13, -13, -6, -7, -5, -4, -4, -6, -9, -13, -19, -29),
        beat_hz=1.85,
        beat=3.0,
    ),
    "run": Profile(
        (-10, -10, -6, -3, -1, 2, 2, 2, 1, -2, -8, -17),
        (-6, -7, -4, -2, -2, 1, 1, 0, -1, -3, -8, -15),
        beat_hz=2.75,
        beat=10.0,
    ),
    "bike": Profile(
        (-21, -13, -9, -8, -7, -5, -6, -7, -10, -17, -25, -35),
        (-9, -8, -7, -9, -10, -9, -9, -12, -13, -18, -24, -34),
        beat_hz=1.1,
        beat=0.8,
    ),
    "car": Profile(
        (-22, -20, -15, -15, -17, -18, -22, -22, -26, -24, -27, -35),
        (-12, -21, -19, -19, -19, -21, -24, -24, -26, -27, -31, -37),
        surge=1.1,
    ),
    "bus": Profile(
        (-21, -16, -12, -15, -21, -20, -26, -17, -16, -29, -43, -48),
        (-10, -16, -20, -26, -30, -32, -33, -21, -22, -31, -36, -47),
        surge=0.65,
        surge_s=14,
    ),
    "train": Profile(
        (-33, -33, -26, -18, -22, -26, -33, -33, -32, -40, -47, -52),
        (-26, -23, -20, -22, -28, -28, -28, -31, -34, -42, -46, -50),
        surge=0.2,
        surge_s=40,
    ),
}

Plan = Sequence[tuple[str, float]]  # each leg's mode and seconds

COMMUTE: Plan = (("walk", 30), ("bus", 120), ("walk", 30), ("train", 120), ("walk", 30))
TRAVELLERS: dict[str, Plan] = {
    "simulated-commuter": (("walk", 15), ("train", 75), ("walk", 25), ("bus", 90), ("walk", 20)),
    "simulated-cyclist": (("bike", 40), ("walk", 25), ("still", 30), ("walk", 15), ("bike", 90)),
    "simulated-driver": (("still", 12), ("walk", 18), ("car", 120), ("walk", 25)),
    "simulated-runner": (("run", 20), ("walk", 20), ("run", 45), ("walk", 20), ("still", 30)),
}


def simulate(plan: Plan, seed: int = 0, rate: float = 100) -> Recording:
    """A simulated trip, on a device that is turned at random.

    >>> simulate([("walk", 10), ("bus", 20)]).xyz.shape
    (3000, 3)
    """
    random = np.random.default_rng(seed)
    legs = [_leg(PROFILES[mode], round(seconds * rate), rate, random) for mode, seconds in plan]
    turn, _ = np.linalg.qr(random.normal(size=(3, 3)))
    xyz = (np.concatenate(legs) @ turn).astype(np.float32)
    leg_modes = np.array([mode for mode, _ in plan], object)
    modes = np.repeat(leg_modes, [len(leg) for leg in legs])
    return Recording(np.arange(len(xyz)) / rate, xyz, modes)


def _leg(profile: Profile, samples: int, rate: float, random: np.random.Generator) -> Array:
    """Forward, sideways and up."""
    t = np.arange(samples) / rate
    forward = _noise(profile.horizontal, samples, rate, random)
    sideways = _noise(profile.horizontal, samples, rate, random)
    up = _noise(profile.vertical, samples, rate, random)
    drift = 0.5 * np.sin(0.4 * t + random.uniform(0, 6))
    phase = 2 * np.pi * profile.beat_hz * t + drift
    bounce = np.sin(phase) + 0.35 * np.sin(2 * phase + 1) + 0.15 * np.sin(3 * phase)
    surge = profile.surge * np.sin(np.pi * t / profile.surge_s) ** 3
    up += GRAVITY + profile.beat * bounce
    forward += 0.5 * profile.beat * np.cos(phase) + surge
    sideways += 0.3 * profile.beat * np.sin(phase / 2)
    return np.stack([forward, sideways, up], axis=1)


def _noise(
    decibels: Sequence[int], samples: int, rate: float, random: np.random.Generator
) -> Array:
    hz = np.fft.rfftfreq(samples, 1 / rate)
    level = np.interp(np.log(hz + 1e-9), np.log(_KNOTS_HZ), decibels)
    gain = 10 ** (level / 20) * np.sqrt(rate / 2)
    in_band = (hz > LOWEST_HZ) & (hz <= HIGHEST_HZ)
    white = np.fft.rfft(random.normal(size=samples))
    return np.fft.irfft(white * gain * in_band, samples)
