"""When there is more than one core can take, drops whole devices, so that the others stay right."""

import logging
import math

from streamer.live.device import Device
from streamer.live.roster import STALE_S, Roster

TICK_S = 1.0
TICKS_TO_START = 2  # a burst is not an overload
BUSY, TARGET, CALM, IDLE = 0.95, 0.85, 0.75, 0.1  # shares of the time spent working
STEP = 0.3  # of the load, shed or let in at one tick
FLOOD = 8  # times the usual load
ONE_DEVICE = 5000  # load a tick
LAG_S = 2.0
GAP_SHARE = 0.02

log = logging.getLogger(__name__)


class Shedder:
    def __init__(self, roster: Roster, now: float) -> None:
        self.shed = 0
        self._roster = roster
        self._began, self._working, self._all_full, self._messages = now, 0.0, True, 0
        self._lag, self._gaps, self._behind_for = 0.0, 0, 0

    def note(self, messages: int, full: bool, working: float, now: float) -> None:
        """After each batch: its size, whether more was waiting, and the seconds that it took."""
        self._messages += messages
        self._working += working
        self._all_full &= full
        if now - self._began >= TICK_S:
            self._tick(now - self._began, now)
            self._began, self._working, self._all_full, self._messages = now, 0.0, True, 0

    def _tick(self, seconds: float, now: float) -> None:
        busy, roster = self._working / seconds, self._roster
        gaps = roster.totals()["gaps"] if busy > BUSY or self._behind_for else self._gaps
        # Catching up is busy too, but then the lag falls.
        losing = roster.lag > max(LAG_S, self._lag + 0.05) or gaps - self._gaps > GAP_SHARE * self._messages
        behind = (self._all_full and not roster.lag < self._lag - 0.2) or (busy > BUSY and losing)
        behind = behind and not roster.catching_up(since=now - seconds)
        self._lag, self._gaps, self._behind_for = roster.lag, gaps, self._behind_for + 1 if behind else 0
        if self._behind_for >= (1 if self.shed else TICKS_TO_START):
            self._shed_some(now)
        elif self.shed and busy < CALM and roster.lag < LAG_S:
            self._readmit_some(busy, now)
        if behind or self.shed:  # loads count only from the first sign of trouble
            for device in roster.values():
                if device.shed and device.load:
                    roster.touch(device, now)
                device.load = 0

    def _shed_some(self, now: float) -> None:
        """Flooders first, and then the newest."""
        served = [one for one in self._roster.values() if not one.shed and self._roster.silence(one, now) < STALE_S]
        loads = sorted(one.load for one in served if one.load)
        # The broker may have dropped all that a device sent in this tick.
        usual = loads[len(loads) // 2] if loads else 1
        excess = STEP * sum(one.load or usual for one in served)
        for device in sorted(served, key=lambda one: (one.load // (FLOOD * usual), one.row), reverse=True):
            if excess > 0:
                excess -= device.load or usual
                self._set(device, True, now)
        self._count()

    def _readmit_some(self, busy: float, now: float) -> None:
        """No more than the time to spare could serve, or a flooder would be let in again and again."""
        served = sum(one.load for one in self._roster.values() if not one.shed)
        room = math.inf if busy < IDLE else served * min(TARGET / busy - 1, STEP) + ONE_DEVICE
        shed = [one for one in self._roster.values() if one.shed]
        for device in sorted(shed, key=lambda one: (one.load // ONE_DEVICE, one.row)):
            if (room := room - device.load) >= 0:
                self._set(device, False, now)
        self._count()

    def _set(self, device: Device, shed: bool, now: float) -> None:
        device.shed = shed
        self._roster.report(device, now)

    def _count(self) -> None:
        shed = sum(device.shed for device in self._roster.values())
        if bool(shed) != bool(self.shed):
            log.warning("Overloaded: shedding whole devices." if shed else "No longer overloaded.")
        self.shed = shed
