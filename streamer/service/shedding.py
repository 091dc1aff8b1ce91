"""When there is more than one core can take, drops whole devices, so that the others stay right."""

import logging
import math
from dataclasses import dataclass

from streamer.core.lag import CHANGE_S
from streamer.service.device import Device
from streamer.service.registry import STALE_S, Registry

TICK_S = 1.0
TICKS_TO_START = 2  # a burst is not an overload
BUSY, TARGET, CALM, IDLE = 0.95, 0.85, 0.75, 0.1  # shares of the time spent working
STEP = 0.3  # of the load, shed at one tick
SETTLE_S = 10.0  # a device that is let in costs little until it has warmed up
LONGEST_SETTLE_S = 160.0
FLOOD = 8  # times the usual load
ONE_DEVICE = 5000  # load a tick
PATIENCE_S = 10.0  # with a resumed session
READING_TO_SERVING = 3  # the ratio of their times past which no more is shed
LAG_S = 2.0
GAP_SHARE = 0.02

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Tally:
    began: float
    messages: int = 0
    all_full: bool = True
    reading: float = 0.0
    serving: float = 0.0


class Shedder:
    def __init__(self, registry: Registry, now: float) -> None:
        self.shed, self.rate = 0, 0.0  # devices; messages a second
        self._registry = registry
        self._tally = _Tally(now)
        self._lag, self._gaps, self._behind_for = 0.0, 0, 0
        self._changed_at, self._readmitted, self._settle_s = now, False, SETTLE_S
        self._patient_until = now

    def expect_a_queue(self, now: float) -> None:
        """It looks like an overload until each device has been heard twice, and its clock is seen to gain."""
        self._patient_until = now + PATIENCE_S

    def note(self, messages: int, full: bool, reading: float, serving: float, now: float) -> None:
        """After each batch: its size, whether more was waiting, and the seconds that it took to read and to serve."""
        tally = self._tally
        tally.messages += messages
        tally.all_full &= full
        tally.reading += reading
        tally.serving += serving
        if now - tally.began >= TICK_S:
            self._tally, self.rate = _Tally(now), tally.messages / (now - tally.began)
            self._tick(tally, now)

    def _tick(self, tally: _Tally, now: float) -> None:
        busy, registry = (tally.reading + tally.serving) / (now - tally.began), self._registry
        lag, gaps = registry.lags.seconds(now), registry.totals()["gaps"]
        # Catching up is busy too, but then the lag falls.
        losing = (
            lag > max(LAG_S, self._lag + 0.05) or gaps - self._gaps > GAP_SHARE * tally.messages
        )
        behind = (tally.all_full and not lag < self._lag - CHANGE_S) or (busy > BUSY and losing)
        behind = (
            behind
            and now > self._patient_until
            and not registry.lags.catching_up(since=tally.began)
        )
        # A shed device's messages must still be read. Once that is most of the work, shedding more gains little.
        behind = behind and not (self.shed and tally.reading > READING_TO_SERVING * tally.serving)
        self._lag, self._gaps, self._behind_for = lag, gaps, self._behind_for + 1 if behind else 0
        registry.overloaded = self._behind_for >= (1 if self.shed else TICKS_TO_START)
        if registry.overloaded:
            self._shed_some(now)
        elif self.shed and busy < CALM and lag < LAG_S and now - self._changed_at >= self._settle_s:
            self._readmit_some(busy, now)
        if registry.overloaded or self.shed:
            self._count()
        if behind or self.shed:  # loads count only from the first sign of trouble
            for device in registry.values():
                if device.shed and device.load:
                    registry.touch(device, now)
                device.load = 0

    def _shed_some(self, now: float) -> None:
        """Flooders first, and then the newest."""
        if self._readmitted:  # each time that this proves wrong, the next try comes later
            too_soon = now - self._changed_at < 2 * SETTLE_S
            self._settle_s = min(2 * self._settle_s, LONGEST_SETTLE_S) if too_soon else SETTLE_S
        served = [
            one
            for one in self._registry.values()
            if not one.shed and self._registry.silence(one, now) < STALE_S
        ]
        # A device may have had no turn in this tick, and the flooders may be many.
        loads = sorted(one.load or ONE_DEVICE for one in served)
        usual = loads[len(loads) // 4] if loads else 1
        excess = STEP * sum(one.load or usual for one in served)
        shed = []
        for device in sorted(
            served, key=lambda one: (one.load // (FLOOD * usual), one.row), reverse=True
        ):
            if excess > 0:
                excess -= device.load or usual
                shed.append(device)
        self._set(shed, True, now)

    def _readmit_some(self, busy: float, now: float) -> None:
        """No more than the time to spare could serve, or a flooder would be let in again and again."""
        served = sum(one.load for one in self._registry.values() if not one.shed)
        room = math.inf if busy < IDLE else served * (TARGET / busy - 1) + ONE_DEVICE
        shed = sorted(
            (one for one in self._registry.values() if one.shed),
            key=lambda one: (one.load // ONE_DEVICE, one.row),
        )
        if fitting := [device for device in shed if (room := room - device.load) >= 0]:
            self._set(fitting, False, now)

    def _set(self, devices: list[Device], shed: bool, now: float) -> None:
        for device in devices:
            device.shed = shed
        self._registry.report_soon(devices)
        self._changed_at, self._readmitted = now, not shed

    def _count(self) -> None:
        shed = sum(device.shed for device in self._registry.values())
        if bool(shed) != bool(self.shed):
            log.warning("Overloaded: shedding whole devices." if shed else "No longer overloaded.")
        self.shed = shed
