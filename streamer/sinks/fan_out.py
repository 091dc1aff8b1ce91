"""Passes each result to every sink, so that one sink's fault costs the others nothing."""

import logging
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from streamer.core.samples import Samples
from streamer.engine.results import Leg, ModeChange, Prediction, Revision, Status
from streamer.sinks.sink import Sink
from streamer.timeline.labels import GivenLabel

REPORTED_S = 60.0  # a fault counts as a problem for this long, and is logged this rarely

log = logging.getLogger(__name__)


class _Fault(NamedTuple):
    problem: str
    happened_at: float
    logged_at: float


class FanOut(Sink):
    """Several sinks as one. An exception in one is logged and listed in `problems`."""

    def __init__(self, sinks: Sequence[Sink]) -> None:
        self._sinks = list(sinks)
        self._wanted = [sink.wants_samples_of for sink in sinks]
        self._faults: dict[str, _Fault] = {}  # by the sink's class

    @property
    def wants_any_samples(self) -> bool:
        return any(self._wanted)

    def predictions(self, predictions: list[Prediction]) -> None:
        self._call_all("predictions", predictions)

    def settled(self, change: ModeChange) -> None:
        self._call_all("settled", change)

    def unsettled(self, device: str) -> None:
        self._call_all("unsettled", device)

    def leg(self, leg: Leg) -> None:
        self._call_all("leg", leg)

    def status(self, status: Status) -> None:
        self._call_all("status", status)

    def samples(self, device: str, samples: Samples, track: int, utc_offset: float) -> None:
        for sink in self._sinks:
            if device in sink.wants_samples_of:
                self._call(sink, "samples", device, samples, track, utc_offset)

    def shed(self, device: str, payload: bytes, utc_offset: float | None) -> None:
        for sink in self._sinks:
            if device in sink.wants_samples_of:
                self._call(sink, "shed", device, payload, utc_offset)

    def label(self, device: str, label: GivenLabel) -> None:
        self._call_all("label", device, label)

    def revision(self, revision: Revision) -> None:
        self._call_all("revision", revision)

    def track_ended(self, device: str) -> None:
        self._call_all("track_ended", device)

    def reconnected(self) -> None:
        self._call_all("reconnected")

    def forgotten(self, device: str) -> None:
        self._call_all("forgotten", device)

    def erase(self, device: str) -> None:
        self._call_all("erase", device)

    def problems(self) -> list[str]:
        problems: list[str] = []
        for sink in self._sinks:
            problems += self._call(sink, "problems") or []
        for fault in list(self._faults.values()):
            if time.monotonic() - fault.happened_at < REPORTED_S:
                problems.append(fault.problem)
        return problems

    def _call_all(self, method: str, *arguments: object) -> None:
        for sink in self._sinks:
            self._call(sink, method, *arguments)

    def _call(self, sink: Sink, method: str, *arguments: object) -> Any:
        try:
            return getattr(sink, method)(*arguments)
        except Exception as error:
            self._note_fault(type(sink).__name__, error)
            return None

    def _note_fault(self, sink: str, error: Exception) -> None:
        now = time.monotonic()
        earlier = self._faults.get(sink)
        if earlier and now - earlier.logged_at < REPORTED_S:
            logged_at = earlier.logged_at
        else:
            log.error("%s failed, and the service goes on", sink, exc_info=error)
            logged_at = now
        # The health check needs no login, and an error's text may name a device.
        problem = f"{sink} failed with {type(error).__name__}: see the log"
        self._faults[sink] = _Fault(problem, now, logged_at)
