"""Gives a live stream's stamps their times in seconds."""

import math

import numpy as np

from streamer.core.samples import Array, Samples
from streamer.formats.payloads.pending import Pending
from streamer.formats.payloads.readings import Readings
from streamer.formats.shared_stamps import Spreader
from streamer.formats.units.timebase import (
    TICKS,
    WRAP,
    LastHeard,
    Timebase,
    guess_time_unit,
    usual_step,
)

LOOK_S = 3.0  # the longest wait for enough samples to judge by
STEPS_TO_JUDGE = 8
MOST_STEPS = 2000
SLOWEST_PACE = 0.6  # of a guessed clock, against real time
PROVEN_S = 30.0
HOLD_S = 1.5  # of silence, after which no more samples are expected for a shared stamp
BATCHES_TO_STAND_STILL = 3
OUTAGE_S = 3.0  # of silence, beyond twice the longest wait so far


class Stamped:
    """The time of a device with a clock. A guessed unit must keep up with real time."""

    def __init__(self, unit: str | None, now: float, last_heard: LastHeard | None) -> None:
        self.pending = Pending()
        self.refusal = ""
        self.timebase = Timebase(unit, last_heard) if unit else None
        self._last_heard = last_heard
        self._proven = bool(unit)
        self._heard_at = now
        self._longest_wait = 0.0
        self._real_s = 0.0  # since the first message, without outages
        self._step_s = 0.0
        self._samples = 0
        self._oldest = math.inf
        self._newest = -math.inf
        self._spreader = Spreader()
        self._fed_at = now
        self._tick = math.nan  # the last that came
        self._ticked_at = now
        self._batches_on_tick = 0

    @property
    def held(self) -> int:
        """How many samples wait for the end of the stamp that they share."""
        return self._spreader.held

    @property
    def waiting(self) -> bool:
        return self._spreader.held > 0 or (self.timebase is None and self._waits_for_unit)

    @property
    def _waits_for_unit(self) -> bool:
        return not self.refusal and self.timebase is None and self.pending.count > STEPS_TO_JUDGE

    def time(self, readings: Readings, now: float) -> Samples | None:
        assert readings.ticks is not None
        if not self._proven:
            self._count_real_time(now)
        if readings.stated.even and not self._spreader.held:
            return self._in_seconds(readings.ticks, readings.xyz, now)
        self._fed_at = now
        if self._stands_still(readings.ticks, now):
            return self._in_seconds(*self._unspread(readings.ticks, readings.xyz), now)
        ticks, xyz = self._spreader.add(readings.ticks, readings.xyz)
        if ticks is not readings.ticks:
            ticks = self._wrapped(ticks)
        return self._in_seconds(ticks, xyz, now) if len(ticks) else None

    def _stands_still(self, ticks: Array, now: float) -> bool:
        tick = ticks.item(-1)
        if tick != self._tick or tick != ticks.item(0):
            self._tick = tick
            self._ticked_at = now
            self._batches_on_tick = 0
            return False
        self._batches_on_tick += 1
        return self._batches_on_tick >= BATCHES_TO_STAND_STILL and now - self._ticked_at >= LOOK_S

    def _unspread(self, ticks: Array, xyz: Array) -> tuple[Array, Array]:
        """These samples as they are, after any that were held."""
        held = self._spreader.release()
        if held is None:
            return ticks, xyz
        self._spreader = Spreader()
        return np.append(held[0], ticks), np.concatenate([held[1], xyz])

    def _wrapped(self, ticks: Array) -> Array:
        """Spreading must not carry a 32-bit counter past its end."""
        return np.where(ticks >= WRAP, ticks - WRAP, ticks) if self._tick < WRAP else ticks

    def _in_seconds(self, ticks: Array, xyz: Array, now: float) -> Samples | None:
        if self.timebase is None:
            self.pending.add(Samples(ticks, xyz))
            return self._guess_unit(now, overdue=self._real_s >= LOOK_S)
        samples = Samples(self.timebase.seconds(ticks, now), xyz)
        return samples if self._proven else self._try_out(samples)

    def flush(self, now: float) -> Samples | None:
        """Silence says nothing of a clock's unit or pace, but it leaves equal stamps equal."""
        spreader = self._spreader
        is_due = spreader.held and now - self._fed_at >= HOLD_S
        if is_due and spreader.knows_step and (held := spreader.release()):
            samples = self._in_seconds(self._wrapped(held[0]), held[1], self._fed_at)
            if samples is not None:
                return samples
        if not self._waits_for_unit or now - self._heard_at < LOOK_S:
            return None
        return self._guess_unit(self._heard_at, overdue=True)

    def _count_real_time(self, now: float) -> None:
        """A long wait counts only once it has happened before, as a slow logger's have."""
        wait = now - self._heard_at
        self._heard_at = now
        if wait <= OUTAGE_S + 2 * self._longest_wait:
            self._real_s += wait
        self._longest_wait = max(self._longest_wait, wait)

    def _guess_unit(self, now: float, overdue: bool) -> Samples | None:
        ticks = _sorted_without_repeats(self.pending.peek())
        if len(ticks) <= STEPS_TO_JUDGE and not overdue:
            return None
        step = usual_step(ticks)
        if step is None:
            if overdue:
                self.refusal = "its time stands still: send a rising timestamp, or none"
            return None
        ticks, xyz = self.pending.take()
        unit = guess_time_unit(step)
        self.refusal = ""
        self.timebase = Timebase(unit, self._last_heard)
        self._proven = unit == "s"
        self._step_s = step / TICKS[unit]
        samples = Samples(self.timebase.seconds(ticks, now), xyz)
        return samples if self._proven else self._try_out(samples)

    def _try_out(self, samples: Samples) -> Samples | None:
        """A backlog runs faster than real time, so only a slow clock is refused."""
        assert self.timebase
        self.pending.add(samples)
        self._samples += len(samples.t)
        self._oldest = min(self._oldest, float(samples.t.min()))
        self._newest = max(self._newest, float(samples.t.max()))
        # The count of samples goes on rising when the clock restarts.
        elapsed = max(self._newest - self._oldest, self._samples * self._step_s)
        if elapsed < SLOWEST_PACE * self._real_s - 1:
            self.refusal = (
                f"its clock, read as {self.timebase.unit}, runs far slower than real time, "
                "so the rate is too slow or the time is a count of rows: "
                "sample at 12 Hz or more, or give --time-unit"
            )
            return None
        self.refusal = ""
        self._proven = elapsed >= PROVEN_S
        return self.pending.take()


def _sorted_without_repeats(samples: Samples) -> np.ndarray:
    """The stamps of the latest samples. Different samples may share one."""
    latest = slice(-MOST_STEPS, None)
    rows = np.column_stack([samples.t[latest], samples.xyz[latest]])
    return np.unique(rows, axis=0)[:, 0]
