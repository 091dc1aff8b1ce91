"""Ties each device's clock to UTC."""

from typing import NamedTuple

from streamer.core.limits import TRACK_GAP_S
from streamer.engine.engine import Engine
from streamer.engine.output import TrackStart
from streamer.formats.wallclock import DAY_S, is_utc
from streamer.service.device import Device
from streamer.service.registry import Registry
from streamer.service.restarts import PACE_S, keeps_time

STEP_S = 0.01  # between the last sample of one clock and the first of the next, at the least


class _Doubt(NamedTuple):
    """A device that has come back after a gap with a time from long ago."""

    t: float
    since: float


class UtcOffsets:
    """The rule for offsets. One is fixed when a clock is first heard, and lasts as long as it."""

    def __init__(self, engine: Engine, registry: Registry) -> None:
        self._engine = engine
        self._registry = registry
        self._doubts: dict[Device, _Doubt] = {}

    def is_another_clock(self, device: Device, start: TrackStart, now: float) -> bool:
        if start.restarted or not device.has_clock or is_utc(start.before) != is_utc(start.t):
            return True
        latest = max(self._registry.utc_of(now), start.before + device.utc_offset) + DAY_S
        return not is_utc(start.t) and start.t + device.utc_offset > latest

    def begin_clock(
        self, device: Device, first: float, newest: float, after: float, now: float
    ) -> None:
        """Its newest sample is taken to be from now, but its first is never before `after`."""
        utc_now = self._registry.utc_of(now)
        self._doubts.pop(device, None)
        device.has_clock = True
        if not is_utc(first):
            device.utc_offset = round(max(utc_now - newest, after + STEP_S - first), 3)
            return
        device.utc_offset = 0.0
        if first < after and device.published > utc_now + TRACK_GAP_S:
            device.published = utc_now  # the clock before was ahead, and has been put right

    def note_gap(self, device: Device, newest: float, now: float) -> None:
        """What follows is a backlog, or else the device has restarted and run for a while."""
        is_late = newest + device.utc_offset < self._registry.utc_of(now) - TRACK_GAP_S
        if is_late and not is_utc(newest):
            self._doubts[device] = _Doubt(newest, now)

    def restarted_unseen(self, now: float) -> list[Device]:
        """Those whose late samples have since come at the pace of live ones."""
        found = []
        for device, doubt in list(self._doubts.items()):
            elapsed = now - self._registry.since_advance(device, now) - doubt.since
            if elapsed >= PACE_S:
                del self._doubts[device]
                if keeps_time(self._engine.last(device.row) - doubt.t, elapsed):
                    found.append(device)
        return found

    def forget(self, device: Device) -> None:
        self._doubts.pop(device, None)
