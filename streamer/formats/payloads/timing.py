"""Gives a live stream's samples their times in seconds."""

import numpy as np

from streamer.core.samples import Samples
from streamer.formats.payloads.pending import Pending
from streamer.formats.payloads.readings import Readings
from streamer.formats.units.timebase import (
    Timebase,
    fits_a_slow_logger_too,
    guess_time_unit,
    usual_step,
)

LOOK_S = 3.0  # the longest wait for enough samples to judge by
STEPS_TO_JUDGE = 8
MOST_STEPS = 2000
SLOWEST_PACE = 0.6  # of a guessed clock, against real time
PROVEN_S = 30.0
OUTAGE_S = 3.0  # of silence, beyond twice the longest wait so far


class Stamped:
    """The time of a device with a clock. A guessed unit must keep up with real time."""

    def __init__(self, unit: str | None, now: float) -> None:
        self.pending = Pending()
        self.refusal = ""
        self.timebase = Timebase(unit) if unit else None
        self._proven = bool(unit)
        self._doubtful = False
        self._began_at = now
        self._first = 0.0
        self._newest = 0.0

    @property
    def waiting(self) -> bool:
        if self.refusal:
            return False
        return self._doubtful or (self.timebase is None and self.pending.count > 0)

    def time(self, readings: Readings, now: float) -> Samples | None:
        assert readings.ticks is not None
        if self.timebase is None:
            self.pending.add(Samples(readings.ticks, readings.xyz))
            return self._guess_unit(now)
        samples = Samples(self.timebase.seconds(readings.ticks), readings.xyz)
        return samples if self._proven else self._try_out(samples, now)

    def flush(self, now: float) -> Samples | None:
        if self.timebase is None:
            return self._guess_unit(now)
        return self._check_pace(now)

    def _guess_unit(self, now: float) -> Samples | None:
        overdue = now - self._began_at >= LOOK_S
        if not self.pending.count or (self.pending.count <= STEPS_TO_JUDGE and not overdue):
            return None
        step = usual_step(self.pending.peek().t[:MOST_STEPS])
        if step is None:
            if overdue:
                self.refusal = "its time stands still: send a rising timestamp, or none"
            return None
        ticks, xyz = self.pending.take()
        unit = guess_time_unit(step)
        self.refusal = ""
        self.timebase = Timebase(unit)
        self._proven = unit == "s"
        self._doubtful = fits_a_slow_logger_too(unit, step, ticks[0])
        samples = Samples(self.timebase.seconds(ticks), xyz)
        self._first = samples.t[0]
        self._newest = samples.t[0]
        return samples if self._proven else self._try_out(samples, now)

    def _try_out(self, samples: Samples, now: float) -> Samples | None:
        restarted = samples.t[-1] < self._newest - 1
        if restarted:
            self._began_at = now
            self._first = samples.t[0]
        self._newest = samples.t[-1]
        self.pending.add(samples)
        return self._check_pace(now)

    def _check_pace(self, now: float) -> Samples | None:
        """A backlog runs faster than real time, so only a slow clock is refused."""
        assert self.timebase
        elapsed = self._newest - self._first
        if elapsed < SLOWEST_PACE * (now - self._began_at) - 1:
            self.refusal = (
                f"its clock, read as {self.timebase.unit}, runs far slower than real time, "
                "so the rate is too slow or the time is a count of rows: "
                "sample at 12 Hz or more, or give --time-unit"
            )
            return None
        self.refusal = ""
        if elapsed >= PROVEN_S:
            self._proven = True
            self._doubtful = False
        return self.pending.take() if self.pending.count else None


class Unstamped:
    """The time of a device with no clock: samples are spaced at their long-run rate of arrival."""

    refusal = ""
    waiting = False
    timebase = None

    def __init__(self, rate: float | None, now: float) -> None:
        self.pending = Pending()
        self._heard_at = now
        self._given_rate = rate
        self._next_t = 0.0
        self._longest_wait = 0.0
        self._seconds = 0.0
        self._samples = 0  # that came during those seconds, which the first message's did not
        self._is_first = True

    def time(self, readings: Readings, now: float) -> Samples | None:
        self._measure_rate(len(readings.xyz), now)
        self.pending.add(Samples(np.zeros(len(readings.xyz)), readings.xyz))
        if not self._given_rate and self._seconds < LOOK_S:
            return None
        rate = self._given_rate or self._samples / self._seconds
        xyz = self.pending.take().xyz
        t = self._next_t + np.arange(len(xyz) + 1) / rate
        self._next_t = t[-1]
        return Samples(t[:-1], xyz)

    def flush(self, now: float) -> None:
        """Only more samples can tell the rate."""

    def _measure_rate(self, samples: int, now: float) -> None:
        wait = now - self._heard_at
        self._heard_at = now
        if self._is_first:
            self._is_first = False
        elif self._samples and wait > OUTAGE_S + 2 * self._longest_wait:
            self._next_t += wait  # an outage says nothing of the rate
        else:
            self._seconds += wait
            self._samples += samples
            self._longest_wait = max(self._longest_wait, wait)
