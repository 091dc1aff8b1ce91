"""The devices that the service knows: who is silent, and what their statuses say."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from streamer.core.health import COUNTERS, Condition
from streamer.core.samples import Array
from streamer.engine.engine import STATES, Engine
from streamer.engine.results import Status
from streamer.live.device import Device
from streamer.live.outlet import Outlet

STALE_S = 10.0
REFRESH_SWEEPS = 60  # a status in which only counts have changed goes out this rarely
CLOCK_DRIFT = 1e-3  # seconds a batch, so that a slow device clock does not pass for lag
GAIN_S = 0.1
_UNKNOWN = -1


class Roster(dict[str, Device]):
    def __init__(self, engine: Engine, outlet: Outlet, check_name: Callable[[str], str]) -> None:
        capacity = engine.devices.capacity
        self.lag = 0.0  # how much later than usual the last batch's samples were taken in
        self._engine, self._outlet, self._check_name = engine, outlet, check_name
        self._conditions, self._newest = engine.stream.health["condition"], engine.stream.clocks.state["last"]
        self._reported = np.zeros(capacity, np.int64)  # each one's condition when its status was last looked at
        self._heard, self._least_delay, self._gained = np.zeros((3, capacity))
        self._retired: Counter[str] = Counter()
        self._turn = 0

    def admit(self, name: str, now: float) -> Device:
        row = self._engine.row(self._check_name(name))
        self._reported[row], self._heard[row] = _UNKNOWN, now
        device = self[name] = Device(name, row)
        return device

    def remove(self, device: Device) -> None:
        health = self._engine.stream.health[device.row]
        self._retired.update({name: int(health[name]) for name in COUNTERS})
        self._heard[device.row] = np.nan
        self._engine.forget(device.row)
        del self[device.name]

    def at(self, row: int) -> Device:
        return self[self._engine.devices.names[row]]

    def totals(self) -> dict[str, int]:
        """The engine's counts over all devices there have been."""
        health = self._engine.stream.health[: len(self._engine.devices.names)]
        return {name: self._retired[name] + int(health[name].sum()) for name in COUNTERS}

    def silence(self, device: Device, now: float) -> float:
        return now - float(self._heard[device.row])

    def touch(self, device: Device, now: float) -> None:
        self._heard[device.row] = now

    def heard(self, rows: Array, now: float) -> None:
        """These have just been through the engine."""
        self._heard[rows] = now
        for row in set(rows[self._conditions[rows] != self._reported[rows]].tolist()):
            self._least_delay[row] = np.inf
            self.report(self.at(row), now)
        delay = now - self._newest[rows]
        lags = delay - self._least_delay[rows] - CLOCK_DRIFT
        self._least_delay[rows] = delay - np.maximum(lags, 0)
        self._gained[rows[lags < -GAIN_S]] = now
        lags.sort()
        self.lag = max(lags.item(len(lags) // 2), 0.0)

    def catching_up(self, since: float) -> bool:
        """Whether most devices' clocks are gaining on real time, as they do when a queue is being worked off."""
        rows = len(self._engine.devices.names)
        return bool(2 * (self._gained[:rows] >= since).sum() > (self._heard[:rows] >= since).sum())

    def fell_silent(self, seconds: float, before: float, now: float) -> list[Device]:
        """Those whose silence has reached `seconds` since `before`."""
        heard = self._heard[: len(self._engine.devices.names)]
        return [self.at(row) for row in np.flatnonzero((before - seconds < heard) & (heard <= now - seconds)).tolist()]

    def refresh_some(self, now: float) -> None:
        self._turn = (self._turn + 1) % REFRESH_SWEEPS
        for row in range(self._turn, len(self._engine.devices.names), REFRESH_SWEEPS):
            if not np.isnan(self._heard[row]):
                self.report(self.at(row), now)

    def report_all(self, now: float) -> None:
        for device in self.values():
            device.said = None
            self.report(device, now)

    def report(self, device: Device, now: float) -> None:
        """Publish the status, if it says something new."""
        status, condition = self.status(device, now), int(self._conditions[device.row])
        # If the engine is not what decides the state, its next batch must bring another look.
        self._reported[device.row] = (
            condition if status.state == STATES.get(Condition(condition), "refused") else _UNKNOWN
        )
        counts = status.gaps, status.restarts, status.dropped, status.bad_messages, status.accuracy
        gist = hash(repr((status.state, condition, status.unit, device.refusal[:20], counts)))
        if gist != device.said:
            device.said = gist
            self._outlet.status(status)

    def status(self, device: Device, now: float) -> Status:
        status = self._engine.status(device.row)
        status.bad_messages = device.bad_messages and dict(device.bad_messages)
        status.unit = device.decoder.unit if device.decoder else "m/s²" if status.samples else None
        if device.shed:
            status.state, status.reason = "refused", "the service is overloaded: send less, or add a worker"
        elif device.refusal:
            status.state, status.reason = "refused", device.refusal
        elif device.problem and not status.samples:
            status.state, status.reason = "refused", f"its messages cannot be used: {device.problem}"
        elif self.silence(device, now) >= STALE_S and status.state in ("warming up", "live"):
            status.state, status.reason = ("stale", "no samples are arriving: check that the app is still running")
        return status
