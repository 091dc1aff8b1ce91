"""Hands the samples that came in to the sinks that want them, each under its own track."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array, Samples
from streamer.engine.engine import Engine, TrackStart
from streamer.service.device import Device
from streamer.service.utc import UtcOffsets
from streamer.sinks.fan_out import FanOut

MAX_WAIT_S = 5.0


class _Undecided(NamedTuple):
    since: float
    parts: list[Samples]


class SampleRelay:
    """The way of samples to the sinks. Those that may begin a track wait until the engine knows."""

    def __init__(self, engine: Engine, utc: UtcOffsets, sinks: FanOut) -> None:
        self._engine = engine
        self._utc = utc
        self._sinks = sinks
        self._undecided: dict[Device, _Undecided] = {}

    def relay(
        self,
        devices: list[Device],
        rows: Array,
        parts: list[Samples],
        starts: list[TrackStart],
        now: float,
    ) -> None:
        """Call this after the engine has had the samples. The first three go item by item."""
        if not (self._undecided or self._sinks.wants_any_samples):
            return
        may_restart = set(self._engine.may_restart(rows).tolist())
        began: dict[int, list[TrackStart]] = defaultdict(list)
        for start in starts:
            began[start.row].append(start)
        tracks = self._engine.positions(rows).track.tolist()
        for device, track, samples in zip(devices, tracks, parts, strict=True):
            if device.row in may_restart or device.row in began or device in self._undecided:
                self._undecided.setdefault(device, _Undecided(now, [])).parts.append(samples)
            else:
                self._pass_on(device, samples, track)
        if self._undecided:
            for device in dict.fromkeys(devices):
                if device.row in began or device.row not in may_restart:
                    self.release(device, began.get(device.row, ()))

    def release_overdue(self, now: float) -> None:
        for device, undecided in list(self._undecided.items()):
            if now - undecided.since > MAX_WAIT_S:
                self.release(device)

    def release(self, device: Device, starts: Sequence[TrackStart] = ()) -> None:
        """Pass on the device's waiting samples, cut where the new tracks start."""
        undecided = self._undecided.pop(device, None)
        if undecided is None:
            return
        t = np.concatenate([part.t for part in undecided.parts])
        xyz = np.concatenate([part.xyz for part in undecided.parts])
        # From the end, since after a restart the same time can stand in two tracks.
        pieces = []
        end = len(t)
        track = int(self._engine.positions(device.row).track)
        for start in reversed(starts):
            first = int(np.flatnonzero(t[:end] == start.t).max(initial=0))
            pieces.append((slice(first, end), start.track))
            end = first
            track = start.track - 1
        pieces.append((slice(0, end), track))
        for piece, track in reversed(pieces):
            if piece.start < piece.stop:
                self._pass_on(device, Samples(t[piece], xyz[piece]), track)

    def _pass_on(self, device: Device, samples: Samples, track: int) -> None:
        if self._sinks.wants_samples(device.name):
            self._sinks.samples(device.name, samples, track, self._utc.offset(device.name, track))
