"""Turns a logger's timestamps into seconds."""

import copy

import numpy as np

from streamer.core.limits import MAX_RATE_HZ
from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import bounded
from streamer.formats.wallclock import is_utc

TICKS = {"min": 1 / 60, "s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second
WRAP = 2.0**32  # where a 32-bit counter starts again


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


class Timebase:
    """A converter of one logger's timestamps, chunk after chunk."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self._last: float | None = None
        self._wrapped = 0.0

    def seconds(self, ticks: Array) -> Array:
        """Carries on past the point where a 32-bit counter starts again."""
        if self.unit == "s" or not len(ticks):
            return ticks
        per_second = TICKS[self.unit]
        last = ticks[0] if self._last is None else self._last
        self._last = ticks[-1]
        if ticks.max(initial=last) < ticks.min(initial=last) + WRAP / 2:
            return (ticks + self._wrapped) / per_second
        steps = np.diff(bounded(np.append(last, ticks)))
        tolerance = min(60 * per_second, WRAP / 16)
        wraps = np.abs(np.abs(steps) - WRAP) < tolerance
        wrapped = self._wrapped - WRAP * (np.sign(steps) * wraps).cumsum()
        self._wrapped = wrapped[-1]
        return (ticks + wrapped) / per_second

    def seconds_at(self, tick: float) -> float:
        """The time of one stamp. It changes nothing."""
        return float(copy.copy(self).seconds(np.array([tick]))[0])
