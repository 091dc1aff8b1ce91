"""Gives times to the samples of a device that has no clock.

Its messages come in spells, with silence between them. A spell is a steady stream, or an upload of
what was kept meanwhile, or first one and then the other:

    steady           ||||||||||||||||||||||||||||||
    uploads          #             #             #      follow on: each fills the silence before it
    outage           ||||||||             |||||||||      a gap
    outage, backlog  ||||||||             #||||||||      follows on
"""

import math
from dataclasses import dataclass

import numpy as np

from streamer.core.limits import MAX_RATE_HZ, MIN_RATE_HZ
from streamer.core.samples import Samples
from streamer.formats.payloads.pending import Pending
from streamer.formats.payloads.readings import Readings

SILENCE_S = 3.0  # which ends a spell
STEADY_S = 3.0  # of a stream, which tell its rate
FASTEST_HZ = 1.5 * MAX_RATE_HZ  # samples that come faster are a backlog
LONGEST_UPLOAD_S = 120.0  # after which the device does sample that fast
LATENESS = 0.25  # of an upload, as a share of the silence before it
CATCHING_UP = 1.5  # times the rate
MAX_PENDING_SAMPLES = 500_000  # two uploads of 15 minutes at 250 Hz


@dataclass(slots=True)
class _Tally:
    """Samples, and the seconds in which they came."""

    samples: int = 0
    seconds: float = 0.0

    @property
    def rate(self) -> float:
        return self.samples / self.seconds if self.seconds else math.inf

    def add(self, samples: int, seconds: float) -> None:
        self.samples += samples
        self.seconds += seconds

    def __add__(self, other: _Tally) -> _Tally:
        return _Tally(self.samples + other.samples, self.seconds + other.seconds)


class _Spell:
    """Messages with no silence among them."""

    def __init__(self, samples: int, silence: float | None) -> None:
        self.is_first = silence is None
        self.silence = silence or 0.0
        self.whole = _Tally(samples, self.silence)
        self.steady = _Tally()  # without the backlog that it opened with
        self.gap: float | None = None  # before it, once that is known
        self.has_begun = False  # whether any of its samples have their times

    @property
    def is_steady(self) -> bool:
        return self.steady.seconds >= STEADY_S

    @property
    def evidence(self) -> _Tally:
        """What it says of the rate."""
        if self.gap == 0 and not self.is_first:
            return self.whole
        return self.steady if self.is_steady else _Tally()

    def add(self, samples: int, wait: float) -> None:
        self.whole.add(samples, wait)
        self.steady.add(samples, wait)
        may_be_a_backlog = self.whole.seconds - self.silence < LONGEST_UPLOAD_S
        if may_be_a_backlog and self.steady.rate > FASTEST_HZ:
            self.steady = _Tally()


class Unstamped:
    """The time of a device with no clock: samples are spaced at their long-run rate of arrival."""

    refusal = ""
    timebase = None
    held = 0

    def __init__(self, rate: float | None, now: float) -> None:
        self.pending = Pending(MAX_PENDING_SAMPLES)
        self._rate = rate
        self._rate_is_given = bool(rate)
        self._heard_at = now
        self._next_t = 0.0
        self._spell: _Spell | None = None
        self._earlier = _Tally()  # the evidence of the spells that have ended
        self._unexplained = _Tally()  # the last spell, if it was too small an upload

    @property
    def waiting(self) -> bool:
        return self._spell is not None and self.pending.count > 0

    def time(self, readings: Readings, now: float) -> Samples | None:
        before = self.flush(now)
        count = len(readings.xyz)
        wait = now - self._heard_at
        self._heard_at = now
        if self._spell:
            self._spell.add(count, wait)
        else:
            self._spell = _Spell(count, wait if wait > 0 else None)
        self.pending.add(Samples(np.zeros(count, np.float32), readings.xyz))
        timed = self._go_on(self._spell)
        if before is None or timed is None:
            return before or timed
        return Samples.joined([before, timed])

    def flush(self, now: float) -> Samples | None:
        """Silence ends a spell, which shows how large it was."""
        spell = self._spell
        if spell is None or now - self._heard_at <= SILENCE_S:
            return None
        self._spell = None
        return self._end(spell)

    def _go_on(self, spell: _Spell) -> Samples | None:
        if spell.is_steady:
            self._learn(self._earlier + spell.evidence)
        if self._rate is None:
            return None
        if spell.gap is None:
            gap = _gap_before(spell, self._rate)
            has_caught_up = spell.is_steady and spell.steady.rate < CATCHING_UP * self._rate
            if gap and not has_caught_up:
                return None
            spell.gap = gap
        return self._take(spell, self._rate)

    def _end(self, spell: _Spell) -> Samples | None:
        if spell.gap is None and self._tells_a_new_rate(spell):
            self._earlier = _Tally()
            self._rate = None
        rate = self._rate
        if rate is None:
            if spell.is_first or spell.whole.rate > FASTEST_HZ:
                return None
            rate = spell.whole.rate
            if rate < MIN_RATE_HZ:  # for the engine to refuse; it may also be a bad connection
                return self._take(spell, rate)
        if spell.gap is None:
            spell.gap = _gap_before(spell, rate)
        self._unexplained = spell.whole if spell.gap and not spell.is_steady else _Tally()
        self._earlier += spell.evidence
        self._learn(self._earlier)
        return self._take(spell, rate) if self.pending.count else None

    def _tells_a_new_rate(self, spell: _Spell) -> bool:
        """Two uploads in a row that are too small for the known rate, and agree on another."""
        rate = spell.whole.rate
        agrees = math.isclose(rate, self._unexplained.rate, rel_tol=LATENESS)
        return agrees and rate >= MIN_RATE_HZ and not self._rate_is_given

    def _learn(self, evidence: _Tally) -> None:
        if evidence.seconds and not self._rate_is_given:
            self._rate = evidence.rate

    def _take(self, spell: _Spell, rate: float) -> Samples:
        xyz = self.pending.take().xyz
        t = self._next_t + np.arange(len(xyz) + 1) / rate
        if spell.gap and not spell.has_begun:
            t[max(len(xyz) - spell.whole.samples, 0) :] += spell.gap
        spell.has_begun = True
        self._next_t = t[-1]
        return Samples(t[:-1], xyz)


def _gap_before(spell: _Spell, rate: float) -> float:
    """The seconds since the spell before that its samples do not account for, if those are many."""
    missing = spell.whole.seconds - spell.whole.samples / rate
    if spell.is_first or missing <= SILENCE_S + LATENESS * spell.silence:
        return 0.0
    return missing
