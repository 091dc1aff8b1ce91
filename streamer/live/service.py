"""The live service, apart from its transport: payloads in; predictions, legs and statuses out."""

import time
from collections import Counter
from typing import Protocol

import numpy as np

from streamer.core.limits import MAX_ACCELERATION, MAX_MESSAGE_BYTES, TRIP_GAP_S
from streamer.core.samples import Batch, Samples
from streamer.engine.engine import Engine, Output
from streamer.engine.results import Leg, Prediction, Status
from streamer.errors import StreamerError
from streamer.formats import native
from streamer.live.device import Device
from streamer.live.throttle import ThrottledLog
from streamer.live.topics import checked_device
from streamer.model.model import Model

STALE_S = 10.0
FORGET_S = 600.0
STATUS_REFRESH_S = 60.0  # for a status in which only the losses have changed
SWEEP_S = 1.0


class Outlet(Protocol):
    def predictions(self, predictions: list[Prediction]) -> None: ...
    def leg(self, leg: Leg) -> None: ...
    def status(self, status: Status) -> None: ...
    def forgotten(self, device: str) -> None: ...


class Service:
    """`offer` the waiting messages, then `step`. `now` is any steady clock, in seconds."""

    def __init__(self, model: Model, outlet: Outlet, max_devices: int) -> None:
        self.engine = Engine(model, max_devices)
        self.bad_messages: Counter[str] = Counter()
        self._outlet, self._log = outlet, ThrottledLog()
        self._devices: dict[str, Device] = {}
        self._rows: list[int] = []
        self._messages: list[Samples] = []
        self._conditions = self.engine.stream.health["condition"]
        self._reported = np.zeros(max_devices, np.int64)  # the condition last looked at; -1 to look again
        self._heard = np.zeros(max_devices)
        self._swept = 0.0

    def offer(self, name: str, payload: bytes, now: float) -> None:
        device = self._devices.get(name) or self._admit(name, now)
        if device is None:
            return
        if len(payload) > MAX_MESSAGE_BYTES:
            return self._skip(device, "oversized", "it is larger than 4 MiB: send shorter batches", now)
        try:
            samples, ends = native.decode(payload)
        except StreamerError as error:
            return self._skip(device, "malformed", str(error), now)
        if len(samples.t) and device.is_repeated_backlog(samples):
            self.engine.stream.clocks.count_duplicates(device.row, len(samples.t))
        elif len(samples.t):
            self._rows.append(device.row)
            self._messages.append(samples)
        if ends:
            self._classify(now)
            self._end_trip(device, now)

    def step(self, now: float) -> None:
        self._classify(now)
        if now - self._swept >= SWEEP_S:
            self._sweep(now)

    def close(self, now: float) -> None:
        """Close every open leg, and leave no status behind that would claim a device is live."""
        self._classify(now)
        for device in list(self._devices.values()):
            self._end_trip(device, now)

    def _admit(self, name: str, now: float) -> Device | None:
        try:
            row = self.engine.devices.row(checked_device(name))
        except StreamerError as error:
            self.bad_messages["device refused"] += 1
            self._log.warn("device refused", now, f"Refused the device {name[:40]!r}: {error}")
            return None
        self._reported[row], self._heard[row] = -1, now
        device = self._devices[name] = Device(name, row)
        return device

    def _device_at(self, row: int) -> Device:
        return self._devices[self.engine.devices.names[row]]

    def _skip(self, device: Device, reason: str, problem: str, now: float) -> None:
        self.bad_messages[reason] += 1
        device.skip(reason, problem)
        self._log.warn(reason, now, f"Skipped a message from {device.name!r}: {problem}")
        if device.said is None:
            self._report(device, now)

    def _classify(self, now: float) -> None:
        rows, messages = self._rows, self._messages
        if not rows:
            return
        self._rows, self._messages = [], []
        batch = Batch.of(rows, messages)
        if not _is_finite(batch):
            for row, samples in zip(rows, messages, strict=True):
                if _is_finite(samples):
                    self._rows.append(row)
                    self._messages.append(samples)
                else:
                    self._skip(
                        self._device_at(row), "non-finite", "it holds NaN or an impossible number", now
                    )
            return self._classify(now)
        self._heard[batch.rows] = now
        self._send(self.engine.push(batch))
        for row in set(batch.rows[self._conditions[batch.rows] != self._reported[batch.rows]].tolist()):
            self._report(self._device_at(row), now)

    def _send(self, output: Output) -> None:
        for prediction, trip in zip(output.predictions, output.prediction_trips, strict=True):
            prediction.utc = self._utc(self._devices[prediction.device], trip, prediction.t)
        self._outlet.predictions(output.predictions)
        for leg, trip in zip(output.legs, output.leg_trips, strict=True):
            device = self._devices[leg.device]
            leg.start_utc, leg.end_utc = self._utc(device, trip, leg.start), self._utc(device, trip, leg.end)
            self._outlet.leg(leg)

    def _utc(self, device: Device, trip: int, t: float) -> float:
        offset = device.utc_offset(trip)
        if offset is None:
            clock = self.engine.stream.clocks.state[device.row]
            offset = device.fix_utc_offset(
                trip, float(clock["last"]) if clock["trip"] == trip else t, time.time()
            )
        return round(t + offset, 3)

    def _end_trip(self, device: Device, now: float) -> None:
        self._send(self.engine.end(device.row))
        device.trip_ended()
        self._report(device, now)

    def _sweep(self, now: float) -> None:
        """Deal with the devices whose silence, or whose status's age, passed a limit since the last sweep."""
        heard, before, self._swept = self._heard[: len(self.engine.devices.names)], self._swept, now

        def silent_for(seconds: float) -> list[Device]:
            rows = np.flatnonzero((before - seconds < heard) & (heard <= now - seconds))
            return [self._device_at(row) for row in rows.tolist()]

        for device in silent_for(STALE_S):
            self._report(device, now)
        for device in silent_for(TRIP_GAP_S):
            self._end_trip(device, now)
        for device in silent_for(FORGET_S):
            self.engine.forget(device.row)
            self._heard[device.row] = np.nan
            del self._devices[device.name]
            self._outlet.forgotten(device.name)
        turn = int(now / SWEEP_S) % int(STATUS_REFRESH_S / SWEEP_S)
        for row in range(turn, len(heard), int(STATUS_REFRESH_S / SWEEP_S)):
            if not np.isnan(heard[row]):
                self._report(self._device_at(row), now)

    def status(self, device: Device, now: float) -> Status:
        status = self.engine.status(device.row)
        status.bad_messages = device.bad_messages and dict(device.bad_messages)
        if device.problem and not status.samples:
            status.state, status.reason = "refused", f"its messages cannot be used: {device.problem}"
        elif now - self._heard[device.row] >= STALE_S and status.state in ("warming up", "live"):
            status.state, status.reason = (
                "stale",
                "no samples are arriving: check that the app is still running",
            )
        return status

    def _report(self, device: Device, now: float) -> None:
        status = self.status(device, now)
        # Whatever the engine's condition, the next sample changes a status that says there are none.
        self._reported[device.row] = (
            -1 if status.state == "stale" or not status.samples else self._conditions[device.row]
        )
        gist = (
            status.state,
            int(self._conditions[device.row]),
            status.gaps,
            status.restarts,
            status.dropped,
            status.bad_messages,
        )
        if gist != device.said:
            device.said = gist
            self._outlet.status(status)


def _is_finite(samples: Samples | Batch) -> bool:
    return bool(np.abs(samples.xyz).max() <= MAX_ACCELERATION and np.isfinite(samples.t).all())
