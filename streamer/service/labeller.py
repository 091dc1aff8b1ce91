"""Puts each label on its device's timeline, in UTC, and keeps the engine's in step."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from streamer.core.limits import EARLIEST_UTC, LATEST_UTC, MAX_GAP_S, MAX_LABELS
from streamer.engine.engine import Engine
from streamer.engine.labels import Label
from streamer.formats.payloads.labels import LabelMessage
from streamer.formats.units.timebase import TICKS
from streamer.formats.wallclock import is_utc
from streamer.service.device import Device
from streamer.service.received import Received
from streamer.service.registry import Registry
from streamer.service.utc import long_ago
from streamer.storage.history.reader import History
from streamer.timeline.entries import LabelSpan
from streamer.timeline.labels import GivenLabel, label_spans
from streamer.timeline.spans import Span, touching

# A time in the past may be the first on a clock that is restarting, which the next samples show.
SETTLE_S = 2.0
LONGEST_WAIT_S = 60.0
AHEAD_S = 0.01
NEAR_CLOCK_S = 0.5
PASSED_S = 120.0  # behind the newest sample, where no window reaches


class _Waiting(NamedTuple):
    message: LabelMessage
    since: float
    pending: float  # the newest sample that was pending when it came, or -inf


@dataclass(slots=True)
class _Labels:
    given: list[GivenLabel] = field(default_factory=list)  # those that may still matter live
    spans: list[LabelSpan] = field(default_factory=list)
    waiting: list[_Waiting] = field(default_factory=list)  # for a clock to read their times by
    from_next_sample: str = ""  # a mode that was given with no time, while no samples came


class Labeller:
    """The keeper of the labels. `on_given` is told each one once it has its place in UTC."""

    def __init__(
        self,
        engine: Engine,
        registry: Registry,
        received: Received,
        history: History,
        on_given: Callable[[Device, GivenLabel], None],
    ) -> None:
        self._engine = engine
        self._registry = registry
        self._received = received
        self._history = history
        self._on_given = on_given
        self._last_stops: dict[Device, GivenLabel] = {}  # the history may not have them yet
        self._devices: dict[Device, _Labels] = {}
        self._outdated: dict[Device, None] = {}  # in the engine
        self._changed: dict[Device, None] = {}
        self._awaiting_samples: dict[Device, float] = {}  # with where each one's clock stood

    def offer(self, device: Device, message: LabelMessage, now: float) -> None:
        labels = self._changing(device)
        if message.until is None and message.until_utc is None:
            labels.from_next_sample = ""
        has_no_time = message == LabelMessage(message.mode, end=message.end)
        if has_no_time and not self._is_flowing(device, now):
            labels.from_next_sample = message.mode
            self._awaiting_samples[device] = self._engine.last(device.row)
            if device.has_ended or not device.has_clock:
                return
        if labels.waiting or not self._can_place(device, message, now):
            pending = self._engine.pending_of(device.row).t.max(initial=-math.inf)
            labels.waiting.append(_Waiting(message, now, float(pending)))
            del labels.waiting[:-MAX_LABELS]
            self._awaiting_samples[device] = self._engine.last(device.row)
        else:
            self._place(device, message, self._newest(device))

    def resume(self, device: Device) -> None:
        if any(label.mode for label in self._stored(device)):
            self._changing(device)

    def note_late_samples(self, device: Device) -> None:
        """They may have closed a gap that ended a label."""
        if device in self._devices:
            self._changing(device)

    def stop(self, device: Device, utc: float) -> None:
        """The device has said that its track ends there."""
        label = GivenLabel(round(utc + 0.002, 3), "")  # its last sample keeps its label
        self._on_given(device, label)
        if device in self._devices:
            self._changing(device).given.append(label)
        else:
            self._last_stops[device] = label

    def samples_begin(self, device: Device, t: float) -> None:
        """A track begins at `t`, and none of it has been classified yet."""
        if device not in self._devices:
            return
        labels = self._changing(device)
        for message, _, pending in labels.waiting:
            self._place(device, message, max(t, pending))
        labels.waiting = []
        if labels.from_next_sample:
            self._place(device, LabelMessage(labels.from_next_sample), t)
        self._stop_awaiting(device)
        self._update(device, t)

    def note_batch(self) -> None:
        """Where samples have followed on, the labels that wait are on the same clock."""
        for device, last in list(self._awaiting_samples.items()):
            if self._engine.last(device.row) != last:
                self.place_waiting(device, last)
                self._stop_awaiting(device)

    def place_waiting(self, device: Device, newest: float | None = None) -> None:
        """On the device's present clock. A label with no time begins at `newest`."""
        labels = self._devices.get(device)
        if labels and labels.waiting:
            for message, _, _ in labels.waiting:
                self._place(device, message, self._newest(device) if newest is None else newest)
            labels.waiting = []

    def place_all(self, device: Device, now: float) -> None:
        """The device is leaving memory, so nothing can wait for its next sample."""
        self.place_waiting(device)
        labels = self._devices.get(device)
        if labels and labels.from_next_sample:
            utc = max(self._registry.utc_of(now), self._received.newest(device) + AHEAD_S)
            self._place(device, LabelMessage(labels.from_next_sample, utc=utc), -math.inf)

    def place_overdue(self, now: float, is_undecided: Callable[[Device], bool]) -> None:
        """No samples have come to say that the clock is another."""
        for device in list(self._awaiting_samples):
            labels = self._devices[device]
            waited = now - labels.waiting[0].since if labels.waiting else 0.0
            patience = LONGEST_WAIT_S if is_undecided(device) else SETTLE_S
            if device.has_clock and waited >= patience:
                self.place_waiting(device)
            if not (labels.waiting or labels.from_next_sample):
                del self._awaiting_samples[device]

    def update_engine(self) -> None:
        """Call this before more samples are classified."""
        for device in list(self._outdated):
            self._update(device, self._engine.last(device.row))

    def take_changed(self) -> list[Device]:
        """Those whose labels have changed since the last call."""
        self.update_engine()
        changed = list(self._changed)
        self._changed.clear()
        return changed

    def current(self, device: Device, now: float) -> str:
        """The label that a sample from now would get."""
        if (waiting := self._waiting_mode(device)) is not None:
            return waiting
        span = self._current_span(device, now)
        return span.mode if span else ""

    def current_end(self, device: Device, now: float) -> float | None:
        """In UTC, if the current label was given with an end."""
        span = self._current_span(device, now)
        if span is None or self._waiting_mode(device) is not None:
            return None
        is_given = any(label.until == span.end for label in self._devices[device].given)
        return span.end if is_given else None

    def forget(self, device: Device) -> None:
        self._last_stops.pop(device, None)
        for table in self._devices, self._outdated, self._changed, self._awaiting_samples:
            table.pop(device, None)

    def _waiting_mode(self, device: Device) -> str | None:
        """That of the last open label that has no place in UTC yet."""
        labels = self._devices.get(device)
        if labels is None:
            return None
        if labels.from_next_sample:
            return labels.from_next_sample
        for message, _, _ in reversed(labels.waiting):
            if message.until is None and message.until_utc is None:
                return message.mode
        return None

    def _current_span(self, device: Device, now: float) -> LabelSpan | None:
        labels = self._devices.get(device)
        if labels is None:
            return None
        utc = max(self._registry.utc_of(now), self._received.newest(device)) + AHEAD_S
        found = touching(labels.spans, utc, utc + AHEAD_S)
        return found[0] if found else None

    def _changing(self, device: Device) -> _Labels:
        self._outdated[device] = None
        self._changed[device] = None
        if device not in self._devices:
            self._devices[device] = _Labels(self._stored(device))
            if device in self._last_stops:
                self._devices[device].given.append(self._last_stops.pop(device))
        return self._devices[device]

    def _stored(self, device: Device) -> list[GivenLabel]:
        if not (device.has_history and device.has_clock):
            return []
        return self._history.labels(device.name, self._engine.last(device.row) + device.utc_offset)

    def _stop_awaiting(self, device: Device) -> None:
        self._devices[device].from_next_sample = ""
        self._awaiting_samples.pop(device, None)

    def _newest(self, device: Device) -> float:
        return max(self._engine.newest(device.row), self._engine.last(device.row))

    def _is_flowing(self, device: Device, now: float) -> bool:
        is_open = device.has_clock and not device.has_ended
        return is_open and not self._registry.is_silent(device, now)

    def _can_place(self, device: Device, message: LabelMessage, now: float) -> bool:
        if message.utc is not None and message.until is None:
            return True
        last = self._engine.last(device.row)
        if message.t is None:  # its newest sample may be pending, on a clock that is restarting
            is_pending = self._engine.pending_count(device.row) > 0
            return device.has_clock and (not is_pending or self._newest(device) > last)
        t = self._unit_of(device, message)(message.t)
        if is_utc(t):
            return True
        if last + MAX_GAP_S < t < long_ago(self._registry.utc_of(now), device.utc_offset):
            return False  # it may be another clock's
        return device.has_clock and not device.has_ended and t >= last - MAX_GAP_S

    def _place(self, device: Device, message: LabelMessage, newest: float) -> None:
        labels = self._changing(device)
        to_seconds = self._unit_of(device, message)
        start = message.utc if message.t is None else _utc(device, to_seconds(message.t))
        if start is None:
            start = _rounded_down(newest + device.utc_offset)
        until = message.until_utc
        if message.until is not None:
            until = _utc(device, to_seconds(message.until))
        has_passed = until is not None and until <= self._received.newest(device) + MAX_GAP_S
        label = GivenLabel(start, message.mode, until, correction=has_passed)
        labels.given.append(label)
        del labels.given[:-MAX_LABELS]
        self._on_given(device, label)

    def _unit_of(self, device: Device, message: LabelMessage) -> Callable[[float], float]:
        """What turns its times into seconds. They are in the unit of the device's stamps.

        They may also be seconds already, if only then they lie on the device's clock.
        """

        def from_own_unit(ticks: float) -> float:
            if device.decoder.time_unit:
                return device.decoder.to_seconds(ticks)
            return ticks / TICKS[device.stored_time_unit or "s"]

        def distance(t: float) -> float:
            return max(opened - t, t - last, NEAR_CLOCK_S)

        ticks = message.until if message.t is None else message.t
        if ticks is None or device.time_unit in (None, "s"):
            return from_own_unit
        opened = float(self._engine.opened(device.row))
        last = self._engine.last(device.row)
        return float if distance(ticks) < distance(from_own_unit(ticks)) else from_own_unit

    def _update(self, device: Device, t: float) -> None:
        """As if the samples went on from `t` for ever. A long gap brings another update."""
        del self._outdated[device]
        labels = self._devices[device]
        sampled = [Span(-math.inf, math.inf)]
        if device.has_clock:
            utc = t + device.utc_offset
            labels.given = _not_passed(labels.given, utc - PASSED_S)
            first = min([utc, *(label.start for label in labels.given)])
            sampled = [*self._received.between(device, first, utc), Span(utc, math.inf)]
        labels.spans = label_spans(labels.given, sampled)
        changes = []
        for span in labels.spans:
            changes.append(Label(span.start - device.utc_offset, span.mode))
            changes.append(Label(span.end - device.utc_offset, ""))
        self._engine.replace_labels(device.row, changes, device.utc_offset)


def _utc(device: Device, t: float) -> float:
    utc = t if is_utc(t) else t + device.utc_offset
    return _rounded_down(min(max(utc, EARLIEST_UTC), LATEST_UTC))


def _rounded_down(utc: float) -> float:
    """To the millisecond, so that a label includes the sample that it names."""
    return math.floor(utc * 1000 + 1e-3) / 1000


def _not_passed(given: list[GivenLabel], passed: float) -> list[GivenLabel]:
    starts = [label.start for label in given if label.start <= passed and not label.correction]
    current = max(starts, default=-math.inf)
    return [
        label
        for label in given
        if (label.start >= current and not label.correction) or (label.until or -math.inf) > passed
    ]
