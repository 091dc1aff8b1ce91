"""Notices batches whose `t0` is not in seconds."""

import math

from streamer.formats.payloads.stamps import FINER_UNITS
from streamer.formats.units.timebase import TICKS

BATCHES_TO_REFUSE = 2  # in a row
BATCHES_TO_TRUST = 3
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

    def refusal(self, start: float, seconds: float, now: float) -> str:
        """Take a batch's start and its length."""
        if seconds:
            self._add(start, seconds, now)
        if self._unit in FINER_UNITS and self._in_a_row >= BATCHES_TO_REFUSE:
            return f"its t0 counts {FINER_UNITS[self._unit]}: give t0 in seconds"
        return ""

    def _add(self, start: float, seconds: float, now: float) -> None:
        if unit := self._unit_of(start - self._start, now - self._heard_at):
            self._in_a_row = self._in_a_row + 1 if unit == self._unit else 1
            self._unit = unit
        self.in_doubt = self._unit != "s" or self._in_a_row < BATCHES_TO_TRUST
        self._start = start
        self._seconds = seconds
        self._heard_at = now

    def _unit_of(self, step: float, waited: float) -> str | None:
        seconds = self._seconds
        if _ABOUT[0] * seconds < step < _ABOUT[1] * seconds:
            return "s"
        for unit in FINER_UNITS:
            fits = _ABOUT[0] * seconds < step / TICKS[unit] < _ABOUT[1] * seconds
            if fits and step > _AHEAD_OF_REAL_TIME * waited:
                return unit
        return None
