"""Gives a live stream's samples their times in seconds."""

import numpy as np

from streamer.core.samples import Array, Samples
from streamer.formats.units.timebase import (
    Timebase,
    fits_a_slow_logger_too,
    guess_time_unit,
    usual_step,
)

MAX_HELD_SAMPLES = 40_000
LOOK_S = 3.0  # the longest wait for enough samples to judge by
STEPS_TO_JUDGE = 8
SLOWEST_PACE = 0.6  # of a guessed clock, against real time
PROVEN_S = 30.0


class Held:
    """Samples that wait until something about them is known. Past a limit, the oldest go."""

    def __init__(self) -> None:
        self.count = self.dropped = 0
        self._parts: list[Samples] = []

    def add(self, samples: Samples) -> None:
        if self.count > MAX_HELD_SAMPLES:
            self.dropped += len(self.take().t)
        self._parts.append(samples)
        self.count += len(samples.t)

    def peek(self) -> Samples:
        if len(self._parts) > 1:
            self._parts = [Samples(*map(np.concatenate, zip(*self._parts, strict=True)))]
        return self._parts[0]

    def take(self) -> Samples:
        samples, self._parts, self.count = self.peek(), [], 0
        return samples


class Stamped:
    """For a device with a clock. A guessed unit must keep up with real time; a backlog runs faster."""

    def __init__(self, unit: str | None, now: float) -> None:
        self.held, self.refusal = Held(), ""
        self._timebase = Timebase(unit) if unit else None
        self.proven, self._doubtful = bool(unit), False
        self._began, self._first, self._newest = now, 0.0, 0.0

    @property
    def waiting(self) -> bool:
        return not self.refusal and (
            self._doubtful or (self._timebase is None and self.held.count > 0)
        )

    def time(self, ticks: Array, xyz: Array, now: float) -> Samples | None:
        if self._timebase and self.proven:
            return Samples(self._timebase.seconds(ticks), xyz)
        if self._timebase is None:
            self.held.add(Samples(ticks, xyz))
            return self._guess(now)
        t = self._timebase.seconds(ticks)
        if t[-1] < self._newest - 1:  # it restarted
            self._began, self._first = now, t[0]
        self._newest = t[-1]
        self.held.add(Samples(t, xyz))
        return self._check_pace(now)

    def flush(self, now: float) -> Samples | None:
        return self._guess(now) if self._timebase is None else self._check_pace(now)

    def _guess(self, now: float) -> Samples | None:
        if not self.held.count or (
            self.held.count <= STEPS_TO_JUDGE and now - self._began < LOOK_S
        ):
            return None
        if (step := usual_step(self.held.peek().t[:2000])) is None:
            self.refusal = (
                "its time stands still: send a rising timestamp, or none"
                if now - self._began >= LOOK_S
                else ""
            )
            return None
        ticks, xyz = self.held.take()
        unit, self.refusal = guess_time_unit(step), ""
        self._timebase, self.proven = Timebase(unit), unit == "s"
        self._doubtful = fits_a_slow_logger_too(unit, step, ticks[0])
        self._first = self._newest = Timebase(unit).seconds(ticks[:1])[0]
        return self.time(ticks, xyz, now)

    def _check_pace(self, now: float) -> Samples | None:
        assert self._timebase
        elapsed = self._newest - self._first
        if elapsed < SLOWEST_PACE * (now - self._began) - 1:
            self.refusal = (
                f"its clock, read as {self._timebase.unit}, runs far slower than real time, so the rate is too slow "
                "or the time is a count of rows: sample at 12 Hz or more, or give --time-unit"
            )
            return None
        self.refusal, self.proven = "", self.proven or elapsed >= PROVEN_S
        self._doubtful &= not self.proven
        return self.held.take() if self.held.count else None


class Unstamped:
    """For a device with no clock: samples are spaced evenly, at the rate at which they arrive in the long run."""

    refusal = ""
    waiting = proven = False

    def __init__(self, rate: float | None, now: float) -> None:
        self.held = Held()
        self._given_rate = rate
        self._t = self._seconds = self._longest_wait = 0.0
        self._samples = -1  # those that came during `_seconds`, which the first message's did not
        self._heard = now

    def time(self, _ticks: Array | None, xyz: Array, now: float) -> Samples | None:
        wait, self._heard = now - self._heard, now
        if self._samples > 0 and wait > 3 + 2 * self._longest_wait:
            self._t += wait  # an outage, which says nothing of the rate
        else:
            self._seconds, self._longest_wait = self._seconds + wait, max(self._longest_wait, wait)
            self._samples = 0 if self._samples < 0 else self._samples + len(xyz)
        self.held.add(Samples(np.zeros(len(xyz)), xyz))
        if not self._given_rate and self._seconds < LOOK_S:
            return None
        xyz = self.held.take().xyz
        t = self._t + np.arange(len(xyz) + 1) / (self._given_rate or self._samples / self._seconds)
        self._t = t[-1]
        return Samples(t[:-1], xyz)

    def flush(self, now: float) -> None:
        return None
