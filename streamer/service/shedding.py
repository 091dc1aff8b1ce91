"""When there is more than one core can take, drops whole devices, so that the rest stay right."""

import logging
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from streamer.core.lag import Lags
from streamer.engine.engine import Engine
from streamer.service.device import Device
from streamer.service.overload import Action, Tick, choose_action, is_behind, seems_behind
from streamer.service.registry import Registry

TICK_S = 1.0
# A load is in bytes a tick.
MESSAGE_LOAD = 1500  # a message costs as much to take in as this many bytes of it
ONE_DEVICE = 5000
FLOOD = 8  # times the usual load
SHED_SHARE = 0.2  # of the load, at one tick
# Shares of the time that is spent working.
TARGET = 0.93
IDLE = 0.1
SETTLE_S = 10.0  # a device that is let in costs little until it has warmed up
DRAIN_S = 2.0  # after shedding, for the queue to empty
LONGEST_SETTLE_S = 160.0
QUEUE_S = 10.0  # for a resumed session to show that it is catching up

log = logging.getLogger(__name__)


class Work(NamedTuple):
    """What one batch took."""

    messages: int
    full: bool  # more was waiting
    reading_s: float
    serving_s: float


@dataclass(slots=True)
class _Tally:
    began_at: float
    messages: int = 0
    always_full: bool = True
    reading_s: float = 0.0
    serving_s: float = 0.0


class Shedder:
    """The keeper of each device's load, and of which devices are shed."""

    def __init__(self, engine: Engine, registry: Registry, lags: Lags) -> None:
        self.shed: set[Device] = set()
        self._engine = engine
        self._registry = registry
        self._lags = lags
        self._loads: dict[Device, int] = defaultdict(int)
        self._tally: _Tally | None = None
        self._last_tick = Tick()
        self._gaps = 0
        self._ticks_behind = 0
        self._overloaded = False
        self._last_change = Action.KEEP
        self._changed_at = -math.inf
        self._wait_s = DRAIN_S  # from the last change to the next readmission
        self._wrong_tries = 0
        self._queue_until = -math.inf

    def admits(self, device: Device, size: int) -> bool:
        """Count a message of `size` bytes, and say whether to serve it."""
        self._loads[device] += MESSAGE_LOAD + size
        return device not in self.shed

    def note_new(self, device: Device) -> None:
        if self._overloaded:
            self.shed.add(device)

    def shed_flooder(self, device: Device, now: float) -> list[Device]:
        """Gives the device, unless it was shed already."""
        if device in self.shed:
            return []
        self.shed.add(device)
        self._last_change = Action.SHED
        self._changed_at = now
        return [device]

    def forget(self, device: Device) -> None:
        self.shed.discard(device)
        self._loads.pop(device, None)

    def expect_a_queue(self, now: float, seconds: float = QUEUE_S) -> None:
        """A queue looks like an overload until each device has been heard twice."""
        self._queue_until = max(self._queue_until, now + seconds)

    def note_work(self, work: Work, now: float) -> list[Device]:
        """Call this after each batch. Gives the devices that it has shed or let back in."""
        if self._tally is None:
            self._tally = _Tally(now - work.reading_s - work.serving_s)
        tally = self._tally
        tally.messages += work.messages
        tally.always_full &= work.full
        tally.reading_s += work.reading_s
        tally.serving_s += work.serving_s
        if now - tally.began_at < TICK_S:
            return []
        self._tally = _Tally(now)
        return self._act(self._measure(tally, now), now)

    def _measure(self, tally: _Tally, now: float) -> Tick:
        seconds = now - tally.began_at
        gaps = self._engine.totals()["gaps"]
        # Each device that comes back has a gap, which is no sign of loss.
        is_recent = now - self._changed_at < SETTLE_S
        has_just_readmitted = self._last_change is Action.READMIT and is_recent
        tick = Tick(
            reading=tally.reading_s / seconds,
            serving=tally.serving_s / seconds,
            always_full=tally.always_full,
            messages=tally.messages,
            new_gaps=0 if has_just_readmitted else gaps - self._gaps,
            lag_s=self._lags.seconds(now),
            lag_before_s=self._last_tick.lag_s,
            shedding=bool(self.shed),
        )
        if seems_behind(tick):  # only then is it worth a look at every device
            catching_up = now <= self._queue_until or self._lags.catching_up(tally.began_at)
            tick = tick._replace(catching_up=catching_up)
        self._gaps = gaps
        self._last_tick = tick
        return tick

    def _act(self, tick: Tick, now: float) -> list[Device]:
        self._ticks_behind = self._ticks_behind + 1 if is_behind(tick) else 0
        settled = now - self._changed_at >= self._wait_s
        action = choose_action(tick, self._ticks_behind, settled)
        self._overloaded = action is Action.SHED
        changed = []
        if action is Action.SHED:
            changed = self._shed_some(now)
        elif action is Action.READMIT:
            changed = self._readmit_some(tick)
        if changed:
            self._last_change = action
            self._changed_at = now
        if self.shed and not tick.shedding:
            log.warning("Overloaded: shedding whole devices.")
        elif tick.shedding and not self.shed:
            log.warning("No longer overloaded.")
        if self._ticks_behind or self.shed:  # loads count from the first sign of trouble
            self._restart_loads(now)
        return changed

    def _shed_some(self, now: float) -> list[Device]:
        """Flooders first, and then the newest."""
        if self._last_change is Action.READMIT:
            self._back_off(now)
        loads = {
            device: self._loads.get(device, 0)
            for device in self._registry
            if device not in self.shed and not self._registry.is_silent(device, now)
        }
        if not loads:
            return []
        # The lower quartile: a device may have had no turn in this tick, and flooders may be many.
        usual = sorted(load or ONE_DEVICE for load in loads.values())[len(loads) // 4]
        excess = SHED_SHARE * sum(load or usual for load in loads.values())
        order = sorted(loads, key=lambda device: (loads[device] // (FLOOD * usual), device.row))
        chosen = []
        while excess > 0:
            device = order.pop()
            excess -= loads[device] or usual
            chosen.append(device)
        self.shed.update(chosen)
        return chosen

    def _back_off(self, now: float) -> None:
        """Each time that letting devices back in proves wrong, the next try comes later."""
        was_wrong = now - self._changed_at < 2 * SETTLE_S
        self._wrong_tries = self._wrong_tries + 1 if was_wrong else 0
        self._wait_s = min(DRAIN_S * 3 ** min(self._wrong_tries, 9), LONGEST_SETTLE_S)

    def _readmit_some(self, tick: Tick) -> list[Device]:
        """No more than the spare time could serve, or a flooder would be let in again and again."""
        loads = self._loads
        served = sum(load for device, load in loads.items() if device not in self.shed)
        # Their messages are being read already, so only the time of serving grows.
        growth = (TARGET - tick.busy) / max(tick.serving, IDLE / 10)
        room = math.inf if tick.busy < IDLE else served * growth + ONE_DEVICE
        chosen = []
        for device in sorted(self.shed, key=lambda one: (loads[one] // ONE_DEVICE, one.row)):
            room -= loads[device]
            if room < 0:
                break
            chosen.append(device)
        self.shed.difference_update(chosen)
        if chosen:
            self._wait_s = SETTLE_S
        return chosen

    def _restart_loads(self, now: float) -> None:
        for device in self.shed:
            if self._loads.get(device):  # it is still sending, so it must not be forgotten
                self._registry.mark_heard(device.row, now)
        self._loads.clear()
