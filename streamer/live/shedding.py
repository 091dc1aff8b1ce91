"""When there is more than one core can take, drops whole devices, so that the others stay right."""

import logging
import math

from streamer.live.roster import Roster

TICK_S = 1.0
TICKS_TO_START = 2  # a burst is not an overload
BUSY, TARGET, CALM, IDLE = 0.95, 0.85, 0.75, 0.1  # shares of the time spent working
ONE_DEVICE = 5000  # load a second
LAG_S = 2.0
GAP_SHARE = 0.02

log = logging.getLogger(__name__)


class Shedder:
    def __init__(self, roster: Roster, now: float) -> None:
        self.shed = 0
        self._roster = roster
        self._budget = math.inf  # load a second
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
        # Catching up is busy too, but then the lag falls and the broker drops nothing.
        losing = roster.lag > max(LAG_S, self._lag + 0.05) or gaps - self._gaps > GAP_SHARE * self._messages
        behind = (self._all_full and not roster.lag < self._lag - 0.2) or (busy > BUSY and losing)
        behind = behind and not roster.catching_up(since=now - seconds)
        self._lag, self._gaps, self._behind_for = roster.lag, gaps, self._behind_for + 1 if behind else 0
        if behind or self.shed:
            served = sum(device.load for device in roster.values() if not device.shed) / seconds
            if self._behind_for >= (1 if self.shed else TICKS_TO_START):
                self._budget = 0.7 * served
            elif self.shed and busy < CALM and roster.lag < LAG_S:
                # No more than the time to spare could serve, or a flooder would be let in again and again.
                room = math.inf if busy < IDLE else served * TARGET / busy
                self._budget = min(1.25 * self._budget, room) + ONE_DEVICE
        if self._budget < math.inf:
            self._choose(self._budget * seconds, now)
        if self._budget < math.inf or behind:  # loads count only from the first sign of trouble
            for device in roster.values():
                device.load = 0

    def _choose(self, budget: float, now: float) -> None:
        devices = list(self._roster.values())
        usual = sorted(device.load for device in devices)[len(devices) // 2] + 1 if devices else 1
        shed = 0
        # Flooders go first, and among equals those that are shed stay so.
        for device in sorted(devices, key=lambda device: (device.load // (8 * usual), device.shed, device.row)):
            budget -= device.load
            if device.shed != (budget < 0):
                device.shed = budget < 0
                self._roster.report(device, now)
            if device.shed:
                shed += 1
            if device.shed and device.load:
                self._roster.touch(device, now)
        if bool(shed) != bool(self.shed):
            log.warning(
                f"Overloaded: shedding {shed:,} of {len(devices):,} devices." if shed else "No longer overloaded."
            )
        self.shed, self._budget = shed, self._budget if shed else math.inf
