"""The live service, apart from its transport: payloads in; predictions, legs and statuses out."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from streamer.core.limits import MAX_ACCELERATION, MAX_MESSAGE_BYTES, TRACK_GAP_S
from streamer.core.samples import Batch, Samples
from streamer.engine.engine import Engine, Output, TrackStart
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device
from streamer.formats.hints import NO_HINTS, Hints
from streamer.formats.payloads.decoder import Decoder, Message, parse
from streamer.formats.payloads.labels import parse_label
from streamer.formats.payloads.readings import Readings
from streamer.formats.payloads.sensor_logger import Push
from streamer.service.device import Device
from streamer.service.registry import STALE_S, Registry
from streamer.service.tap import Tap
from streamer.service.throttle import ThrottledLog
from streamer.service.utc import Utc
from streamer.sinks.fan_out import FanOut
from streamer.sinks.sink import Sink

FORGET_S = 600.0
FORGET_UNPROVEN_S = (
    60.0  # for a device that never gave a prediction, so that stray ids make room soon
)
SWEEP_S = 1.0
FLUSH_S = 0.05
MESSAGE_LOAD = 1500  # a message costs as much to take in as this many bytes of it


class Service:
    """`offer` the waiting messages, then `step`. `now` is any steady clock, in seconds."""

    def __init__(
        self,
        engine: Engine,
        sinks: Sequence[Sink],
        hints: Hints = NO_HINTS,
        check_name: Callable[[str], str] = checked_device,
    ) -> None:
        self.engine, self.sinks, self._hints = engine, FanOut(sinks), hints
        self.registry = Registry(engine, self.sinks, check_name)
        self.skipped: Counter[str] = Counter()  # messages, by reason
        self.predictions = 0
        self.waiting: set[Device] = set()  # whose decoders hold samples back
        self._log = ThrottledLog()
        self._utc = Utc(engine, self.registry)
        self._tap = Tap(
            engine, sinks, lambda row, track: self._utc.offset(self.registry.at(row), track)
        )
        self._rows: list[int] = []
        self._messages: list[Samples] = []
        self._swept = self._flushed = 0.0

    def offer(
        self, name: str | None, payload: bytes, now: float, parsed: Push | None = None
    ) -> str:
        """With no `name`, the payload must name its device. Returns why it was skipped, if it was."""
        if name is None:
            return self._offer_unnamed(payload, now)
        device = self.registry.get(name) or self.admit(name, now)
        if device is None:
            return "the device was refused: its id will not do, or the service is full"
        device.load += MESSAGE_LOAD + len(payload)
        if device.shed:
            self.skipped["shed"] += 1
            device.count_skipped("shed")
            return "the service is overloaded"
        if len(payload) > MAX_MESSAGE_BYTES:
            return self._skip(
                device, "oversized", "it is larger than 4 MiB: send shorter batches", now
            )
        try:
            message = parsed or parse(payload)
            self._queue(device, message) if type(message) is Samples else self._decode(
                device, message, now
            )
        except StreamerError as error:
            return self._skip(device, "malformed", str(error), now)
        return ""

    def offer_label(self, name: str, payload: bytes, now: float) -> str:
        if (device := self.registry.get(name) or self.admit(name, now)) is None:
            return "the device was refused"
        try:
            mode, t = parse_label(payload)
        except StreamerError as error:
            return self._skip(device, "bad label", str(error), now)
        self._label(device, mode, t, now)
        return ""

    def admit(self, name: str, now: float) -> Device | None:
        try:
            return self.registry.admit(name, now)
        except StreamerError as error:
            self.skipped["device refused"] += 1
            self._log.warn("device refused", now, f"Refused the device {name[:40]!r}: {error}")
            return None

    def step(self, now: float) -> None:
        if self.waiting and now - self._flushed >= FLUSH_S:
            self._flushed = now
            for device in list(self.waiting):
                self._flush(device, now, now)
        self._classify(now)
        if now - self._swept >= SWEEP_S:
            self._sweep(now)
        if self.registry.unreported:
            self.registry.report_some(now)

    def end_track(self, device: Device, now: float) -> None:
        if device.decoder:
            self._flush(device, math.inf, now)
        self._classify(now)
        self._tap.release(device.row)
        self._send(self.engine.end(device.row))
        self.registry.report(device, now)
        self.sinks.track_ended(device.name)
        self.waiting.discard(device)
        device.track_ended()

    def forget(self, name: str, now: float, erase: bool = False) -> None:
        self._classify(now)
        if device := self.registry.get(name):
            self.waiting.discard(device)
            self._tap.release(device.row)
            self.registry.remove(device)
        if erase:
            self.sinks.erase(name)
        self.sinks.forgotten(name)

    def close(self, now: float) -> None:
        """Close every open leg, and leave no status behind that would claim a device is live."""
        for device in list(self.registry.values()):
            self.end_track(device, now)

    def _offer_unnamed(self, payload: bytes, now: float) -> str:
        try:
            message = parse(payload) if len(payload) <= MAX_MESSAGE_BYTES else False
            if type(message) is Push and message.device_id:
                return self.offer(message.device_id, payload, now, message)
            if message is not None and not (type(message) is Push and len(message.payload) <= 1):
                raise StreamerError(
                    "it names no device, or is larger than 4 MiB: publish to the device's own topic"
                )
        except StreamerError as error:
            self.skipped["malformed"] += 1
            self._log.warn("unnamed", now, f"Skipped a message on a shared topic: {error}")
            return str(error)
        return ""

    def _decode(self, device: Device, message: Message, now: float) -> None:
        if message is None or type(message) is Samples:
            return
        decoder = device.decoder = device.decoder or Decoder(self._hints)
        found = decoder.feed(message, now)  # type: ignore[arg-type]
        if found and decoder.settled and not device.refusal:
            for samples in found:
                self._queue(device, samples)
        elif found or device not in self.waiting:
            self._collect(device, decoder, found, now)
        if type(message) is Readings and message.ends:
            self.end_track(device, now)

    def _flush(self, device: Device, deadline: float, now: float) -> None:
        assert device.decoder
        try:
            found = device.decoder.flush(deadline)
        except StreamerError as error:
            found = []
            self._skip(device, "malformed", str(error), now)
        if found or not device.decoder.waiting:
            self._collect(device, device.decoder, found, now)

    def _collect(self, device: Device, decoder: Decoder, found: list[Samples], now: float) -> None:
        """Take what a decoder has for the engine, and what it has to say."""
        (self.waiting.add if decoder.waiting else self.waiting.discard)(device)
        if decoder.session and decoder.session.annotations:
            annotations, decoder.session.annotations = decoder.session.annotations, []
            for text, t in annotations:
                if text.strip().lower() in self.engine.model.description.modes:
                    self._label(device, text.strip().lower(), t, now)
        for samples in found:
            self._queue(device, samples)
        for reason, count in decoder.take_dropped():
            self.engine.stream.clocks.count_dropped(device.row, reason, count)
        if not found:
            self.registry.touch(device, now)
        refusal, device.refusal = device.refusal, decoder.refusal
        if bool(refusal) != bool(device.refusal) or not (found or device.said):
            self.registry.report(device, now)

    def _queue(self, device: Device, samples: Samples) -> None:
        if not len(samples.t):
            return
        if device.is_repeated_backlog(samples):
            self.engine.stream.clocks.count_dropped(device.row, "duplicate", len(samples.t))
        else:
            self._rows.append(device.row)
            self._messages.append(samples)

    def _label(self, device: Device, mode: str, t: float | None, now: float) -> None:
        if device.row in self._rows:  # the label comes after those samples
            self._classify(now)
        self.sinks.label(device.name, mode, *self.engine.label(device.row, mode, t))
        if not self._is_travelling(device):
            self.registry.touch(device, now)
        self.registry.report(device, now)

    def _skip(self, device: Device, reason: str, problem: str, now: float) -> str:
        self.skipped[reason] += 1
        device.count_skipped(reason)
        first, device.problem = not device.problem, problem
        self._log.warn(reason, now, f"Skipped a message from {device.name!r}: {problem}")
        if first:
            self.registry.report(device, now)
        return problem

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
                        self.registry.at(row),
                        "non-finite",
                        "it holds NaN or an impossible number",
                        now,
                    )
            return self._classify(now)
        output = self.engine.push(batch)
        for start in output.track_starts:
            self._begin_track(self.registry.at(start.row), start)
        self._tap.take(rows, messages, output.track_starts, now)
        self._send(output)
        self.registry.heard(batch.rows, now)

    def _begin_track(self, device: Device, start: TrackStart) -> None:
        for label in start.labels:
            self.sinks.label(device.name, label.mode, label.start, start.track, moved=True)
        self._utc.begin_track(device, start)

    def _send(self, output: Output) -> None:
        self._utc.stamp(output)
        self.predictions += len(output.predictions)
        self.sinks.predictions(output.predictions)
        for leg in output.legs:
            self.sinks.leg(leg)

    def _sweep(self, now: float) -> None:
        before, self._swept, registry = self._swept, now, self.registry
        registry.report_soon(registry.fell_silent(STALE_S, before, now))
        for device in registry.fell_silent(FORGET_UNPROVEN_S, before, now):
            if not (device.utc_offsets or self.engine.is_labelled(device.row)):
                self.forget(device.name, now)
        for device in registry.fell_silent(TRACK_GAP_S, before, now):
            if self._is_travelling(device):  # otherwise a label may be waiting for the first sample
                self.end_track(device, now)
        for device in registry.fell_silent(FORGET_S, before, now):
            self.forget(device.name, now)
        registry.refresh_some()
        self._tap.release_overdue(now)

    def _is_travelling(self, device: Device) -> bool:
        return self.engine.stream.clocks.newest(device.row)[0] > -math.inf


def _is_finite(samples: Samples | Batch) -> bool:
    return bool(np.abs(samples.xyz).max() <= MAX_ACCELERATION and np.isfinite(samples.t).all())
