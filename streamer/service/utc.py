"""Ties each device's clock to UTC."""

import math

import numpy as np

from streamer.core.limits import TRACK_GAP_S
from streamer.core.samples import Array
from streamer.engine.engine import Engine
from streamer.engine.output import TrackStart
from streamer.formats.wallclock import DAY_S, is_utc
from streamer.service.device import Device
from streamer.service.registry import Registry

STEP_S = 0.01  # between the last sample of one clock and the first of the next, at the least


def long_ago[Offset: (float, Array)](utc_now: float, offset: Offset) -> Offset:
    """The time on a device's clock before which no sample can be a live one."""
    return utc_now - offset - TRACK_GAP_S


class UtcOffsets:
    """The rule for offsets. One is fixed when a clock is first heard, and lasts as long as it.

    A jump ahead to a time long ago may be another clock's, so the engine is told to doubt it.
    """

    def __init__(self, engine: Engine, registry: Registry) -> None:
        self._engine = engine
        self._registry = registry
        self._offsets = np.zeros(engine.capacity)  # by row; infinite for UTC, which is believed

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
        device.has_clock = True
        if is_utc(first):
            device.utc_offset = 0.0
            if first < after and device.published > utc_now + TRACK_GAP_S:
                device.published = utc_now  # the clock before was ahead, and has been put right
        else:
            device.utc_offset = round(max(utc_now - newest, after + STEP_S - first), 3)
        self.note_clock(device, now)

    def note_clock(self, device: Device, now: float) -> None:
        """The device has its offset."""
        self._offsets[device.row] = device.utc_offset or math.inf
        self._doubt(np.array([device.row]), now)

    def sweep(self, now: float) -> None:
        self._doubt(self._registry.rows(), now)

    def _doubt(self, rows: Array, now: float) -> None:
        self._engine.doubt_jumps(rows, long_ago(self._registry.utc_of(now), self._offsets[rows]))
