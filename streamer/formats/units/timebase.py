"""Turns a logger's timestamps into seconds."""

import numpy as np

from streamer.core.limits import MAX_RATE_HZ
from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import bounded
from streamer.formats.wallclock import is_utc

TICKS = {"min": 1 / 60, "s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second
WRAP = 2.0**32


def parse_time_unit(text: str) -> str:
    name = text.strip().lower().replace("µ", "u").replace("μ", "u")
    if name not in TICKS:
        raise StreamerError(f"{text!r} is not a unit of time: give s, ms, us or ns")
    return name


def usual_step(ticks: Array) -> float | None:
    """The mean step, leaving out gaps. A median would be misled by stamps that come in bursts."""
    steps = np.diff(bounded(ticks))
    steps = steps[steps >= 0]
    if not (steps > 0).any():
        return None
    return float(steps[steps <= 5 * np.quantile(steps[steps > 0], 0.95, method="lower")].mean())


def guess_time_unit(step: float) -> str:
    """The finest unit in which the rate is not too fast. A number's size cannot tell it: uptime is any size.

    >>> guess_time_unit(0.02), guess_time_unit(20), guess_time_unit(2e7)
    ('s', 'ms', 'ns')
    """
    return next(
        (unit for unit in ("ns", "us", "ms") if TICKS[unit] / step <= 1.1 * MAX_RATE_HZ), "s"
    )


def fits_a_slow_logger_too(unit: str, step: float, first: float) -> bool:
    """Whether the steps are just as likely a thousand times longer, as in a 1 Hz log or a count of rows."""
    fastest_sure = 900 if unit == "ns" else 450
    return unit != "s" and TICKS[unit] / step > fastest_sure and not is_utc(first / TICKS[unit])


class Timebase:
    def __init__(self, unit: str) -> None:
        self.unit = unit
        self._last: float | None = None
        self._wrapped = 0.0

    def seconds(self, ticks: Array) -> Array:
        """Carries on past the point where a 32-bit counter starts again."""
        if self.unit == "s" or not len(ticks):
            return ticks
        last, self._last = ticks[0] if self._last is None else self._last, ticks[-1]
        if ticks.max(initial=last) < ticks.min(initial=last) + WRAP / 2:
            return (ticks + self._wrapped) / TICKS[self.unit]
        steps, near = (
            np.diff(bounded(np.append(last, ticks))),
            min(60 * TICKS[self.unit], WRAP / 16),
        )
        wrapped = (
            self._wrapped - WRAP * (np.sign(steps) * (np.abs(np.abs(steps) - WRAP) < near)).cumsum()
        )
        self._wrapped = wrapped[-1]
        return (ticks + wrapped) / TICKS[self.unit]
