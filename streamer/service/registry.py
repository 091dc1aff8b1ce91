"""The devices that the service knows: who is silent, and what their statuses say."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable

import numpy as np

from streamer.core.health import COUNTERS, Condition
from streamer.core.lag import Lags
from streamer.core.samples import Array
from streamer.engine.engine import STATES, Engine
from streamer.engine.results import Status
from streamer.service.device import Device
from streamer.sinks.sink import Sink

STALE_S = 10.0
REFRESH_SWEEPS = 60  # a status in which only counts have changed goes out this rarely
REPORTS_A_BATCH = 100
_UNKNOWN = -1


class Registry(dict[str, Device]):
    def __init__(self, engine: Engine, sink: Sink, check_name: Callable[[str], str]) -> None:
        capacity = engine.devices.capacity
        self.overloaded = False  # while it is, new devices are shed from the start
        self.lags = Lags(engine.stream.clocks.state)
        self.unreported: OrderedDict[str, None] = OrderedDict()
        self._engine, self._sink, self._check_name = engine, sink, check_name
        self._conditions = engine.stream.health["condition"]
        self._reported = np.zeros(
            capacity, np.int64
        )  # each one's condition when its status was last looked at
        self._heard = np.zeros(capacity)
        self._retired: Counter[str] = Counter()
        self._turn = 0

    def admit(self, name: str, now: float) -> Device:
        row = self._engine.row(self._check_name(name))
        self._reported[row], self._heard[row] = _UNKNOWN, now
        device = self[name] = Device(name, row)
        if self.overloaded:
            device.shed = True
            self.report_soon([device])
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
            self.report(self.at(row), now)
        self.lags.note(rows, now)

    def fell_silent(self, seconds: float, before: float, now: float) -> list[Device]:
        """Those whose silence has reached `seconds` since `before`."""
        heard = self._heard[: len(self._engine.devices.names)]
        return [
            self.at(row)
            for row in np.flatnonzero(
                (before - seconds < heard) & (heard <= now - seconds)
            ).tolist()
        ]

    def refresh_some(self) -> None:
        self._turn = (self._turn + 1) % REFRESH_SWEEPS
        names = self._engine.devices.names[self._turn :: REFRESH_SWEEPS]
        self.report_soon(self[name] for name in names if name in self)

    def report_all(self) -> None:
        for device in self.values():
            device.said = None
        self.report_soon(self.values())

    def report_soon(self, devices: Iterable[Device]) -> None:
        """A few with each batch, since thousands at once would hold up the samples."""
        self.unreported.update((device.name, None) for device in devices)

    def report_some(self, now: float) -> None:
        for _ in range(min(len(self.unreported), REPORTS_A_BATCH)):
            if device := self.get(self.unreported.popitem(last=False)[0]):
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
            self._sink.status(status)

    def status(self, device: Device, now: float) -> Status:
        status = self._engine.status(device.row)
        status.bad_messages = device.bad_messages and dict(device.bad_messages)
        status.unit = device.decoder.unit if device.decoder else "m/s²" if status.samples else None
        if device.shed:
            status.state, status.reason = (
                "refused",
                "the service is overloaded: send less, or add a worker",
            )
        elif device.refusal:
            status.state, status.reason = "refused", device.refusal
        elif device.problem and not status.samples:
            status.state, status.reason = (
                "refused",
                f"its messages cannot be used: {device.problem}",
            )
        elif self.silence(device, now) >= STALE_S and status.state in ("warming up", "live"):
            status.state, status.reason = (
                "stale",
                "no samples are arriving: check that the app is still running",
            )
        return status
