"""Deals with the samples that the engine has set aside: they fill holes, or they are repeats."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamer.core.candidate import PATIENCE_S
from streamer.core.limits import MAX_GAP_S
from streamer.core.samples import Array, Samples
from streamer.engine.engine import Engine
from streamer.engine.output import Output, SetAside, TrackStart
from streamer.formats.wallclock import DAY_S, is_utc
from streamer.service.device import Device
from streamer.service.history.historian import Historian
from streamer.service.received import STEP_S, Received
from streamer.service.registry import Registry
from streamer.service.restarts import Clock, Stream, Verdict, judge
from streamer.service.utc import long_ago
from streamer.sinks.sink import Sink
from streamer.storage.history.kept import Piece, Purpose

MAX_HELD = 2_000_000  # samples of one device
DISORDERLY_S = 60.0  # of its own time after late samples, in which its live ones are kept too
ROUNDING_S = 0.0015  # of times in the history


@dataclass(slots=True)
class _Waiting:
    stream: Stream | None = None
    held: list[SetAside] = field(default_factory=list)  # the stream's, and not judged yet
    others: list[SetAside] = field(default_factory=list)


class LiveAfterAll(NamedTuple):
    """Samples that were set aside, and that the engine is to follow."""

    parts: list[Samples]
    is_restart: bool  # otherwise they are on the same clock, after a gap


class LateSamples:
    """The judge of samples that are out of order. `add` them, and then `judge`."""

    def __init__(
        self,
        engine: Engine,
        registry: Registry,
        received: Received,
        historian: Historian,
        sink: Sink,
    ) -> None:
        self._engine = engine
        self._registry = registry
        self._received = received
        self._historian = historian
        self._sink = sink
        self._waiting: dict[Device, _Waiting] = {}
        self._unjudged: dict[Device, None] = {}
        self._added: dict[Device, None] = {}
        self.counted: set[Device] = set()  # whose counts have changed; the caller empties it
        self._disorderly: dict[int, float] = {}  # by row: until which of its own times

    @property
    def unjudged(self) -> list[Device]:
        return list(self._unjudged)

    def held(self, device: Device) -> int:
        """The samples that are neither used nor dropped yet."""
        waiting = self._waiting.get(device)
        return _count([*waiting.held, *waiting.others]) if waiting else 0

    def add(self, parts: list[SetAside], now: float) -> None:
        for part in parts:
            device = self._registry.at(part.row)
            waiting = self._waiting.setdefault(device, _Waiting())
            self._unjudged[device] = None
            self._added[device] = None
            self._add(device, waiting, part, now)

    def take_added(self) -> list[Device]:
        """The devices that have had some added since the last call."""
        added = list(self._added)
        self._added.clear()
        return added

    def judge(self, device: Device, now: float, is_over: bool = False) -> LiveAfterAll | None:
        waiting = self._waiting.get(device)
        if waiting is None:
            return None
        self._settle(device, waiting.others, now)
        stream = waiting.stream
        if stream and waiting.held:  # what has been settled is not judged again
            is_over = is_over or _count(waiting.held) >= MAX_HELD
            verdict = judge(stream, self._clock(device, now), now, is_over)
            if verdict is Verdict.UNDECIDED:
                return None
            if verdict in (Verdict.RESTART, Verdict.AFTER_GAP):
                return LiveAfterAll(self._take_stream(waiting), verdict is Verdict.RESTART)
            if verdict is Verdict.RETRACES or (stream.is_set_back and stream.differs):
                self._record_apart(device, waiting.held)
        self._settle(device, waiting.held, now)
        self._unjudged.pop(device, None)
        return None

    def before_restart(self, device: Device, start: TrackStart, now: float) -> list[SetAside]:
        """Settles what is from the old clock. Gives what led up to the start on the new one."""
        waiting = self._waiting.pop(device, None)
        self._unjudged.pop(device, None)
        self._disorderly.pop(device.row, None)
        if waiting is None:
            return []
        self._settle(device, waiting.others, now)
        if waiting.stream and 0 < start.t - waiting.stream.last <= MAX_GAP_S:
            return waiting.held
        self._settle(device, waiting.held, now)
        return []

    def after_restart(self, device: Device, lead: list[SetAside], now: float) -> None:
        self._settle(device, lead, now)

    def keep_context(self, output: Output) -> None:
        """Where samples overtake one another, neither the live nor the late ones make a window."""
        if not self._disorderly:
            return
        for row, _, samples in output.accepted():
            if row not in self._disorderly:
                continue
            device = self._registry.at(row)
            until = self._disorderly[row]
            count = int(np.searchsorted(samples.t, until))
            if count:
                first = Samples(samples.t[:count].copy(), samples.xyz[:count].copy())
                self._historian.keep(device.name, Piece(first, device.utc_offset), Purpose.CONTEXT)
            if count < len(samples.t):
                del self._disorderly[row]

    def pass_on(self, device: Device, samples: Samples) -> None:
        """To the sinks that want the device's samples."""
        track = int(self._engine.positions(device.row).track)
        self._sink.samples(device.name, samples, track, device.utc_offset)

    def forget(self, device: Device) -> None:
        self.counted.discard(device)
        self._waiting.pop(device, None)
        self._unjudged.pop(device, None)
        self._disorderly.pop(device.row, None)

    def _add(self, device: Device, waiting: _Waiting, part: SetAside, now: float) -> None:
        clock = self._clock(device, now)
        first = part.samples.t.item(0)
        last = part.samples.t.item(-1)
        stream = waiting.stream
        if not (stream and stream.is_followed_by(first, clock)):
            is_doubted = first < clock.long_ago and last - first >= PATIENCE_S
            if first > clock.last and not is_doubted:
                waiting.others.append(part)
                return
            waiting.others += waiting.held
            waiting.held = []
            is_known = ~self._is_new(device, np.array([first - MAX_GAP_S, first]))
            follows_samples, has_samples = is_known.tolist()
            stream = Stream(first, last, has_samples, follows_samples, clock.last, last, now, now)
            waiting.stream = stream
        stream.last = last
        stream.repeated |= part.repeated
        stream.differs |= part.differs
        stream.heard_at = now
        if now == stream.began_at:
            stream.first_heard = last
        waiting.held.append(part)

    def _clock(self, device: Device, now: float) -> Clock:
        return Clock(
            opened=float(self._engine.opened(device.row)),
            last=self._engine.last(device.row),
            long_ago=long_ago(self._registry.utc_of(now), device.utc_offset),
            idle_s=self._registry.since_advance(device, now),
            has_ended=device.has_ended,
        )

    def _take_stream(self, waiting: _Waiting) -> list[Samples]:
        samples = [part.samples for part in waiting.held]
        waiting.held = []
        waiting.stream = None
        return samples

    def _record_apart(self, device: Device, parts: list[SetAside]) -> None:
        """They may be new, but the timeline has others for their time. A recording has room."""
        for part in parts:
            t, xyz = part.samples
            is_taken = ~self._is_new(device, t)  # the rest are recorded as late
            if is_taken.any():
                samples = Samples(t[is_taken], xyz[is_taken])
                self._sink.samples(device.name, samples, part.track + 1, device.utc_offset)

    def _is_new(self, device: Device, t: Array) -> Array:
        """For each of these rising times, whether the device has no sample for it yet."""
        utc = t + device.utc_offset
        is_new = np.ones(len(t), bool)
        for span in self._received.between(device, utc.item(0), utc.item(-1)):
            first, end = np.searchsorted(utc, [span.start - ROUNDING_S, span.end + ROUNDING_S])
            is_new[first:end] = False
        return is_new

    def _settle(self, device: Device, parts: list[SetAside], now: float) -> None:
        """Keep the new samples for the diary, count all, and empty the list."""
        if not parts:
            return
        believed = []
        isolated = 0
        for part in parts:
            if self._is_believable(device, part, now):
                believed.append(part)
            else:
                isolated += len(part.samples.t)
                self.pass_on(device, part.samples)
        used = self._keep_new(device, believed) if believed else 0
        self._engine.count(device.row, "used", used)
        self._engine.count(device.row, "isolated", isolated)
        self._engine.count(device.row, "duplicate", _count(believed) - used)
        self.counted.add(device)
        parts.clear()

    def _is_believable(self, device: Device, part: SetAside, now: float) -> bool:
        """A wild timestamp is alone in the future, or on no clock that the device has."""
        utc = part.samples.t.item(0) + device.utc_offset
        newest = max(self._registry.utc_of(now), self._engine.last(device.row) + device.utc_offset)
        leeway = DAY_S if len(part.samples.t) > 1 else MAX_GAP_S
        return is_utc(utc) and utc < newest + leeway

    def _keep_new(self, device: Device, parts: list[SetAside]) -> int:
        """Gives the number that were new."""
        t, xyz = Samples.joined([part.samples for part in parts]).in_time_order()
        is_new = self._is_new(device, t)
        new = Samples(t[is_new], xyz[is_new])
        for samples in new.unbroken():
            piece = Piece(samples, device.utc_offset)
            self._historian.keep(device.name, piece, Purpose.LATE)
            self.pass_on(device, samples)
        for samples in new.unbroken(longest_step=STEP_S):
            self._received.add(device, Piece(samples, device.utc_offset).span)
        if len(new.t):
            newest = max(self._engine.last(device.row), new.t.item(-1))
            self._disorderly[device.row] = newest + DISORDERLY_S
        return len(new.t)


def _count(parts: list[SetAside]) -> int:
    return sum(len(part.samples.t) for part in parts)
