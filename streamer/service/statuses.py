"""Decides each device's state, and tells the sinks when its status says something new."""

from collections import OrderedDict
from collections.abc import Container, Iterable

import numpy as np

from streamer.core.samples import Array
from streamer.engine.engine import Engine
from streamer.engine.results import State, Status
from streamer.service.device import Device
from streamer.service.pipeline import Pipeline
from streamer.service.registry import Registry
from streamer.service.rejection import SHED
from streamer.service.stalls import Stall, Stalls
from streamer.sinks.sink import Sink

REFRESH_SWEEPS = 60  # a status in which only counts have changed goes out this rarely
LATE_SWEEPS = 2  # late samples get no predictions, so the status shows that they are being taken
REPORTS_A_BATCH = 100
REFUSAL_KIND_LENGTH = 20  # characters that tell its kind; figures come later in the text
_SAY_AGAIN = -1  # no hash
_LOOK_AGAIN = -1  # no condition of the engine's

SILENT = "no samples are arriving: check that the app is still running"
REPEATS = (
    "its clock stands still, or it sends the same samples again and again: "
    "give each sample a new, later time"
)
LATE = "only samples from the past are arriving: they fill its diary, but give no live mode"


def decide_state(
    status: Status, device: Device, shed: bool, silent: bool, stall: Stall | None
) -> tuple[State, str]:
    """The device's state and its reason, given the status of its samples in the engine."""
    if shed:
        return State.REFUSED, SHED.text
    if device.refusal:
        return State.REFUSED, device.refusal
    if device.problem and not status.samples:
        return State.REFUSED, f"its messages cannot be used: {device.problem}"
    if stall is Stall.BAD_MESSAGES:
        return State.REFUSED, f"its messages cannot be used: {device.unusable_because}"
    if stall is Stall.BAD_THEN_SILENT:
        return (
            State.STALE,
            f"it is silent, and its last messages were bad: {device.unusable_because}",
        )
    if status.state is State.REFUSED:
        return status.state, status.reason
    if stall is Stall.REPEATS:
        return State.REFUSED, REPEATS
    if stall is Stall.LATE:
        return State.STALE, LATE
    # A track also ends at a restart of the service, and then the device has not said so.
    has_said_end = status.state is State.STALE and (device.has_ended or status.samples > 0)
    if silent and not has_said_end:
        return State.STALE, SILENT
    return status.state, status.reason


class StatusReporter:
    """The source of every status. It remembers what it has said, so as not to repeat it."""

    def __init__(
        self,
        engine: Engine,
        registry: Registry,
        shed: Container[Device],
        pipeline: Pipeline,
        sink: Sink,
    ) -> None:
        self._engine = engine
        self._registry = registry
        self._shed = shed
        self._pipeline = pipeline
        self._sink = sink
        self._stalls = Stalls(engine, registry)
        self._has_stopped = False
        self._reported: dict[Device, int] = {}  # a hash of what matters in each last status
        self._conditions = np.full(engine.capacity, _LOOK_AGAIN)  # as of those
        self._due: OrderedDict[Device, None] = OrderedDict()
        self._sweeps = 0

    @property
    def has_due(self) -> bool:
        return bool(self._due)

    def has_reported(self, device: Device) -> bool:
        return device in self._reported

    def status(self, device: Device, now: float) -> Status:
        return self._completed(self._engine.status(device.row), device, now)

    def report(self, device: Device, now: float) -> None:
        """Publish the status, if it says something new."""
        status = self._engine.status(device.row)
        engine_said = status.state, status.reason
        status = self._completed(status, device, now)
        condition = int(self._engine.conditions(device.row))
        stall = self._stalls.of(device, now)
        overruled = (status.state, status.reason) != engine_said
        # If something else decides the state, the device's next samples may change it.
        # While its clock stands, samples keep coming and change nothing.
        looks_again = overruled and stall not in (Stall.REPEATS, Stall.LATE)
        self._conditions[device.row] = _LOOK_AGAIN if looks_again else condition
        if device.problem:
            self._stalls.watch_bad_messages(device)
        kind = status.state, condition, overruled, stall, device.refusal[:REFUSAL_KIND_LENGTH]
        counts = status.gaps, status.restarts, status.dropped, status.bad_messages
        essence = hash(repr((kind, counts, status.unit, status.accuracy)))
        if essence != self._reported.get(device):
            self._reported[device] = essence
            self._sink.status(status)
        if status.state is not device.state:
            self._pipeline.diarist.save_soon(device)
        device.state = status.state
        device.sends_only_frames &= status.state is State.LIVE
        device.reason = status.reason

    def report_stop(self, devices: Iterable[Device], now: float) -> None:
        self._has_stopped = True
        for device in devices:
            self.report(device, now)

    def report_changed(self, rows: Array, now: float) -> None:
        """These have just been through the engine."""
        changed = rows[self._engine.conditions(rows) != self._conditions[rows]]
        for row in set(changed.tolist()):
            self.report(self._registry.at(row), now)

    def report_soon(self, devices: Iterable[Device]) -> None:
        """A few go with each batch, since thousands at once would hold up the samples."""
        for device in devices:
            self._due[device] = None

    def report_due(self, now: float) -> None:
        self.report_soon(self._stalls.changed(now))
        for _ in range(min(len(self._due), REPORTS_A_BATCH)):
            device, _ = self._due.popitem(last=False)
            self.report(device, now)

    def refresh_some(self) -> None:
        """Call this at each sweep."""
        self._sweeps += 1
        self.report_soon(self._registry.every(REFRESH_SWEEPS, self._sweeps % REFRESH_SWEEPS))
        if self._sweeps % LATE_SWEEPS == 0:
            for device in self._pipeline.take_counted():
                self._reported[device] = _SAY_AGAIN
                self._due[device] = None

    def repeat_all(self) -> None:
        self._reported.clear()
        self.report_soon(self._registry)

    def forget(self, device: Device) -> None:
        self._reported.pop(device, None)
        self._due.pop(device, None)
        self._stalls.forget(device)
        self._conditions[device.row] = _LOOK_AGAIN

    def _completed(self, status: Status, device: Device, now: float) -> Status:
        shed = device in self._shed
        silent = self._registry.is_silent(device, now)
        stall = self._stalls.of(device, now)
        status.state, status.reason = decide_state(status, device, shed, silent, stall)
        if self._has_stopped and status.state in (State.WARMING_UP, State.LIVE):
            status.state = State.STALE
            status.reason = "the service has stopped"
        status.unit = device.unit
        if status.accuracy:
            status.accuracy.label = self._pipeline.labeller.current(device, now)
            status.accuracy.label_until_utc = self._pipeline.labeller.current_end(device, now)
        if device.bad_messages:
            status.bad_messages = dict(device.bad_messages)
        return status
