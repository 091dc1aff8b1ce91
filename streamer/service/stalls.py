"""Finds the devices whose messages keep coming but bring no live samples, and says why.

It compares counts once a second, so a message costs it nothing.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from streamer.engine.engine import Engine
from streamer.service.device import Device
from streamer.service.registry import STALE_S, Registry

LOOK_S = 1.0


class Stall(Enum):
    """What a device has sent since its last live sample."""

    BAD_MESSAGES = auto()
    BAD_THEN_SILENT = auto()
    REPEATS = auto()  # which is also what a frozen clock gives
    LATE = auto()


@dataclass(slots=True)
class _Count:
    value: int
    rose_at: float = -np.inf

    def note(self, value: int, now: float) -> None:
        if value > self.value:
            self.value = value
            self.rose_at = now


class _Samples(NamedTuple):
    used: _Count
    dropped: _Count


class Stalls:
    """The stall of each device that has one."""

    def __init__(self, engine: Engine, registry: Registry) -> None:
        self._engine = engine
        self._registry = registry
        self._stalls: dict[Device, Stall] = {}
        self._bad: dict[Device, _Count] = {}  # messages, of each device that has had any
        self._standing: dict[Device, _Samples] = {}  # of each whose clock stands
        # By row, as of the last look.
        self._heard = np.zeros(engine.capacity)
        self._last = np.zeros(engine.capacity)
        self._duplicates = 0
        self._looked_at = 0.0

    def of(self, device: Device, now: float) -> Stall | None:
        """One that the latest messages have ended is not given."""
        stall = self._stalls.get(device)
        if stall is None:
            return None
        is_silent = self._registry.is_silent(device, now)
        if stall in (Stall.BAD_MESSAGES, Stall.BAD_THEN_SILENT):
            return stall if is_silent else None
        has_stood = self._registry.since_advance(device, now) >= STALE_S
        return stall if has_stood and not is_silent else None

    def watch_bad_messages(self, device: Device) -> None:
        self._bad.setdefault(device, _Count(0))

    def changed(self, now: float) -> list[Device]:
        """Those whose stall has begun, ended or become another since the last call."""
        if now - self._looked_at < LOOK_S:
            return []
        before = self._stalls
        self._stalls = self._standing_clocks(now) | self._bad_messages(now)
        self._looked_at = now
        either = before | self._stalls
        return [device for device in either if before.get(device) != self._stalls.get(device)]

    def forget(self, device: Device) -> None:
        for by_device in self._stalls, self._bad, self._standing:
            by_device.pop(device, None)

    def _heard_in_vain(self, now: float) -> list[Device]:
        """Those that were heard since the last look, and whose clocks have not moved."""
        registry = self._registry
        rows = registry.rows()
        heard = registry.heard_utc(rows)
        last = self._engine.positions(rows).t
        is_standing = (heard - self._heard[rows] > LOOK_S / 10) & (last == self._last[rows])
        self._heard[rows] = heard
        self._last[rows] = last
        devices = list(map(registry.at, rows[is_standing].tolist()))
        duplicates = self._engine.totals()["duplicate"]
        if duplicates > self._duplicates:  # a decoder drops a repeated message before it arrives
            lately = registry.fell_silent(0, self._looked_at, now)
            devices += [one for one in lately if registry.since_advance(one, now) >= LOOK_S]
        self._duplicates = duplicates
        return devices

    def _standing_clocks(self, now: float) -> dict[Device, Stall]:
        for device in self._heard_in_vain(now):
            counts = map(_Count, self._engine.counts(device.row))
            self._standing.setdefault(device, _Samples(*counts))
        stalls = {}
        for device, (used, dropped) in list(self._standing.items()):
            stood_s = self._registry.since_advance(device, now)
            if stood_s < LOOK_S or self._registry.is_silent(device, now):
                del self._standing[device]
                continue
            used_now, dropped_now = self._engine.counts(device.row)
            used.note(used_now, now)
            dropped.note(dropped_now, now)
            latest = max(used.rose_at, dropped.rose_at)
            if stood_s - (now - latest) >= STALE_S:
                are_used = latest - used.rose_at < STALE_S
                stalls[device] = Stall.LATE if are_used else Stall.REPEATS
        return stalls

    def _bad_messages(self, now: float) -> dict[Device, Stall]:
        stalls = {}
        for device, bad in self._bad.items():
            bad.note(device.unusable_messages, now)
            if not self._registry.is_silent(device, now):
                continue
            # A rise is seen up to a look late, and may then be from before the last good message.
            if self._registry.utc_of(bad.rose_at) - self._heard[device.row] > 1.5 * LOOK_S:
                is_recent = now - bad.rose_at < STALE_S
                stalls[device] = Stall.BAD_MESSAGES if is_recent else Stall.BAD_THEN_SILENT
        return stalls
