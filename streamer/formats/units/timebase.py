"""Turns a logger's timestamps into seconds."""

import copy
import math
from typing import NamedTuple

import numpy as np

from streamer.core.limits import MAX_RATE_HZ
from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import HUGE, bounded
from streamer.formats.wallclock import is_utc

TICKS = {"min": 1 / 60, "s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second
WRAP = 2.0**32  # where a 32-bit counter starts again
FOLLOWS_WITHIN_S = 60.0
MAX_JUMPS = 5000  # in one chunk, beyond which its stamps are noise


def parse_time_unit(text: str) -> str:
    name = text.strip().lower().replace("µ", "u").replace("μ", "u")
    if name not in TICKS:
        raise StreamerError(f"{text!r} is not a unit of time: give s, ms, us or ns")
    return name


def usual_step(ticks: Array) -> float | None:
    """The mean step, leaving out gaps. A median would be misled by stamps that come in bursts."""
    steps = np.diff(bounded(ticks))
    steps = steps[steps >= 0]
    rises = steps[steps > 0]
    if not len(rises):
        return None
    longest_usual = 5 * np.quantile(rises, 0.95, method="lower")
    return float(steps[steps <= longest_usual].mean())


def guess_time_unit(step: float) -> str:
    """The finest unit in which the rate is not too fast.

    A time's size cannot tell its unit, since uptime is any size.

    >>> guess_time_unit(0.02), guess_time_unit(20), guess_time_unit(2e7)
    ('s', 'ms', 'ns')
    """
    for unit in ("ns", "us", "ms"):
        if TICKS[unit] / step <= 1.1 * MAX_RATE_HZ:
            return unit
    return "s"


def fits_a_slow_logger_too(unit: str, step: float, first: float) -> bool:
    """Whether steps a thousand times longer are as likely, as in a 1 Hz log or a count of rows."""
    if unit == "s" or is_utc(first / TICKS[unit]):
        return False
    fastest_sure_hz = 900 if unit == "ns" else 450
    return TICKS[unit] / step > fastest_sure_hz


def wraps_in(ticks: Array) -> Array:
    """For each step: 1 where a 32-bit counter starts again, -1 where it goes back there, or 0."""
    steps = np.diff(bounded(ticks))
    fits = (ticks >= -WRAP / 2) & (ticks < WRAP)
    wraps = (np.abs(np.abs(steps) - WRAP) < WRAP / 16) & fits[1:] & fits[:-1]
    return -np.sign(steps) * wraps


class LastHeard(NamedTuple):
    """Where a logger's clock stood, in seconds with its wraps added, and our own time then."""

    t: float
    at: float


class Timebase:
    """A converter of one logger's timestamps, which carries on where a 32-bit counter wraps.

    Stamps may come late and in any order. Each stretch of them goes in the turn of the counter in
    which it follows the last stretch or the newest stamp, or agrees with the time that has passed.
    """

    def __init__(self, unit: str, last_heard: LastHeard | None = None) -> None:
        self.unit = unit
        self._per_second = TICKS[unit]
        self._tolerance = min(FOLLOWS_WITHIN_S * self._per_second, WRAP / 16)
        self._may_wrap = unit != "s"
        self._has_wrapped = False
        self._offset = 0.0  # ticks, for the wraps before the last stretch
        # These three have their offsets added, and are infinite until they are known.
        self._last = -math.inf
        self._newest = -math.inf
        self._present = -math.inf  # what the counter should show by now
        self._heard_at = 0.0
        if last_heard and not is_utc(last_heard.t):
            self._last = last_heard.t * self._per_second
            self._newest = self._last
            self._present = self._last
            self._heard_at = last_heard.at

    def seconds(self, ticks: Array, now: float | None = None) -> Array:
        """For a live stream, `now` is when the stamps arrived, on any steady clock."""
        if self.unit == "s" or not len(ticks):
            return ticks
        if not self._may_wrap:
            return ticks / self._per_second
        if now is not None:
            self._present += (now - self._heard_at) * self._per_second
            self._heard_at = now
        unwrapped = self._unwrapped(ticks)
        if now is not None:
            self._present = max(self._present, self._last)
        return unwrapped / self._per_second

    def seconds_at(self, tick: float) -> float:
        """The time of one stamp. It changes nothing."""
        return float(copy.copy(self).seconds(np.array([tick]))[0])

    def _unwrapped(self, ticks: Array) -> Array:
        if not _fits_32_bits(ticks.item(0)) and not _fits_32_bits(ticks.item(-1)):
            self._may_wrap = self._has_wrapped
            return ticks
        if ticks.max() < ticks.min() + self._tolerance:
            return self._placed(ticks)
        jumps = 1 + np.flatnonzero(np.abs(np.diff(bounded(ticks))) > self._tolerance)
        stretches = np.split(ticks, jumps[:MAX_JUMPS])
        return np.concatenate([self._placed(stretch) for stretch in stretches])

    def _placed(self, stretch: Array) -> Array:
        first = stretch.item(0)
        last = stretch.item(-1)
        if not _fits_32_bits(first):
            return stretch
        self._offset = self._offset_for(first, last)
        self._has_wrapped |= self._offset != 0
        if _fits_32_bits(last):
            self._last = last + self._offset
            self._newest = max(self._newest, self._last)
        elif not self._has_wrapped:
            self._may_wrap = False
        return stretch + self._offset

    def _offset_for(self, first: float, last: float) -> float:
        if not self._may_wrap:
            return 0.0
        for tick, anchor in (first, self._last), (first, self._newest), (last, self._present):
            distance = anchor - tick
            if abs(distance) < HUGE and abs(math.remainder(distance, WRAP)) < self._tolerance:
                return WRAP * round(distance / WRAP)
        if self._has_wrapped and self._present > -math.inf:
            # Samples are more often late than early.
            return WRAP * math.floor((self._present + WRAP / 8 - first) / WRAP)
        return self._offset


def _fits_32_bits(tick: float) -> bool:
    """Signed or not."""
    return -WRAP / 2 <= tick < WRAP
