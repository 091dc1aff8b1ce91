"""Notices batches whose `t0` is not in seconds."""

import math

from streamer.core.samples import Array

BATCHES_TO_REFUSE = 2  # in a row
BATCHES_TO_TRUST = 3
_FINER_UNITS = {"milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_ABOUT = 0.5, 2.0
_AHEAD_OF_REAL_TIME = 100  # times, which a logger that sleeps between its batches is not


class StartTimes:
    """A check that each batch starts about where the last one ended, until a few have."""

    __slots__ = ("_heard_at", "_in_a_row", "_seconds", "_start", "_unit", "in_doubt")

    def __init__(self) -> None:
        self.in_doubt = True
        self._start = math.nan
        self._seconds = math.nan  # that the last batch lasted
        self._heard_at = 0.0
        self._unit = ""
        self._in_a_row = 0

    def refusal(self, t: Array | None, now: float) -> str:
        if t is not None and len(t) > 1:
            self._add(t, now)
        if self._unit in _FINER_UNITS and self._in_a_row >= BATCHES_TO_REFUSE:
            return f"its t0 counts {self._unit}: give t0 in seconds"
        return ""

    def _add(self, t: Array, now: float) -> None:
        start = t.item(0)
        if unit := self._unit_of(start - self._start, now - self._heard_at):
            self._in_a_row = self._in_a_row + 1 if unit == self._unit else 1
            self._unit = unit
        self.in_doubt = self._unit != "seconds" or self._in_a_row < BATCHES_TO_TRUST
        self._start = start
        self._seconds = (t.item(-1) - start) * len(t) / (len(t) - 1)
        self._heard_at = now

    def _unit_of(self, step: float, waited: float) -> str | None:
        # At a count of nanoseconds since 1970, a float cannot tell a batch's samples apart.
        seconds = self._seconds or waited
        if _ABOUT[0] * seconds < step < _ABOUT[1] * seconds:
            return "seconds"
        for unit, ticks in _FINER_UNITS.items():
            fits = _ABOUT[0] * seconds < step / ticks < _ABOUT[1] * seconds
            if fits and step > _AHEAD_OF_REAL_TIME * waited:
                return unit
        return None
