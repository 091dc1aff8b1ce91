"""Brings a stream of readings into seconds and m/s²."""

import math
from collections.abc import Iterable

from streamer.core.samples import Samples
from streamer.formats.hints import Hints
from streamer.formats.payloads.decoder import Decoded
from streamer.formats.payloads.readings import Readings, Stated
from streamer.formats.payloads.scaling import Scaling
from streamer.formats.payloads.timing import Stamped
from streamer.formats.payloads.unstamped import Unstamped
from streamer.formats.units.timebase import LastHeard, Timebase


class Converter:
    """The units of one device. Its samples wait here until they are known."""

    def __init__(self, hints: Hints) -> None:
        self.last_heard: LastHeard | None = None  # by an earlier converter
        self._hints = hints
        self._kind: object = None
        self._timing: Stamped | Unstamped | None = None
        self._scaling = Scaling(None)
        self._lost = 0  # samples that were not numbers, or whose time or unit was never told

    @property
    def timebase(self) -> Timebase | None:
        """That of the device's stamps, once their unit is known."""
        return self._timing.timebase if self._timing else None

    @property
    def pending(self) -> int:
        """How many samples are held back."""
        if self._timing is None:
            return 0
        return self._timing.held + self._timing.pending.count + self._scaling.pending.count

    def convert(self, batches: Iterable[Readings], now: float) -> Decoded:
        found: list[Samples] = []
        for readings in batches:
            self._lost += readings.invalid
            if len(readings.xyz):
                self._scale(self._timing_for(readings, now).time(readings, now), found)
        return self._result(found)

    def flush(self, now: float) -> Decoded:
        """What has waited long enough. An infinite `now` ends the stream."""
        found: list[Samples] = []
        if self._timing and self._timing.waiting:
            self._scale(self._timing.flush(now), found)
        if now == math.inf:
            self._start_afresh()
        return self._result(found)

    def _start_afresh(self) -> None:
        """Drop what is pending, and tell the units anew from the next readings."""
        if self._timing:
            self._lost += self._timing.held
            for pending in self._timing.pending, self._scaling.pending:
                self._lost += pending.count + pending.dropped
        self._timing = None

    def _timing_for(self, readings: Readings, now: float) -> Stamped | Unstamped:
        stated = readings.stated
        stamped = readings.ticks is not None
        rate = None if stamped else stated.rate
        kind = stamped, stated.time_unit, stated.unit, stated.linear, rate
        if self._timing is None or kind != self._kind:
            self._start_afresh()
            self._kind = kind
            self._scaling = Scaling(stated.unit or self._hints.unit)
            self._timing = self._new_timing(stamped, stated, now)
        return self._timing

    def _new_timing(self, stamped: bool, stated: Stated, now: float) -> Stamped | Unstamped:
        if stamped:
            return Stamped(stated.time_unit or self._hints.time_unit, now, self.last_heard)
        return Unstamped(stated.rate or self._hints.rate, now)

    def _scale(self, timed: Samples | None, found: list[Samples]) -> None:
        if timed is not None and (scaled := self._scaling.scale(timed)) is not None:
            found.append(scaled)

    def _result(self, found: list[Samples]) -> Decoded:
        decoded = Decoded(found)
        timing = self._timing
        scaling = self._scaling
        if timing:
            decoded.refusal = timing.refusal or scaling.refusal
            decoded.waiting = timing.waiting
            decoded.unit = scaling.unit.name if scaling.unit else None
            if timing.pending.dropped or scaling.pending.dropped:
                self._lost += timing.pending.take_dropped() + scaling.pending.take_dropped()
        if self._lost:
            decoded.drops = [("invalid", self._lost)]
            self._lost = 0
        return decoded
