"""Passes on what the devices' decoders give: samples, labels and ends, each in its turn."""

from functools import partial

from msgspec.structs import replace

from streamer.core.limits import MIN_RATE_HZ
from streamer.engine.engine import Engine
from streamer.formats.payloads.decoder import Decoded
from streamer.formats.payloads.labels import LabelMessage
from streamer.service.batcher import Batcher
from streamer.service.device import Device
from streamer.service.pipeline import Pipeline
from streamer.service.registry import FORGET_S, Registry
from streamer.service.shedding import Shedder
from streamer.service.statuses import StatusReporter

# A device with no clock that has sent this many samples at once is waited for, to tell its rate.
RARE_BATCH = 500
LONGEST_BATCH_S = 1200.0
FLUSH_S = 0.05


class Intake:
    """The stage between the decoders and the batcher."""

    def __init__(
        self,
        engine: Engine,
        registry: Registry,
        batcher: Batcher,
        pipeline: Pipeline,
        shedder: Shedder,
        statuses: StatusReporter,
    ) -> None:
        self._engine = engine
        self._registry = registry
        self._batcher = batcher
        self._pipeline = pipeline
        self._shedder = shedder
        self._statuses = statuses
        self._waiting: set[Device] = set()  # whose decoders have samples pending
        self._flushed_at = 0.0

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting)

    def take(self, device: Device, decoded: Decoded, now: float) -> None:
        """What a message has given."""
        if not decoded.samples:  # otherwise its batch does this
            self._mark_heard(device, decoded, now)
        self._pass_on(device, decoded, now)

    def label(self, device: Device, message: LabelMessage, now: float) -> None:
        self._batcher.in_turn(device, partial(self._label, device, message), now)

    def flush(self, now: float) -> None:
        """Pass on what has waited long enough in the decoders."""
        if self._waiting and now - self._flushed_at >= FLUSH_S:
            self._flushed_at = now
            for device in list(self._waiting):
                self._pass_on(device, device.decoder.flush(now), now)

    def close(self, device: Device, now: float) -> None:
        """Pass on all that its decoder can still give."""
        self._waiting.discard(device)
        device.stored_time_unit = device.time_unit
        self._enqueue(device, device.decoder.close(), now)

    def forget(self, device: Device) -> None:
        self._waiting.discard(device)

    def _mark_heard(self, device: Device, decoded: Decoded, now: float) -> None:
        pending = 0 if decoded.refusal else device.decoder.pending
        allowance = min(pending / MIN_RATE_HZ, LONGEST_BATCH_S) if pending >= RARE_BATCH else 0.0
        self._registry.mark_heard(device.row, now + allowance)

    def _pass_on(self, device: Device, decoded: Decoded, now: float) -> None:
        self._enqueue(device, decoded, now)
        if decoded.waiting:
            self._waiting.add(device)
        elif self._waiting:
            self._waiting.discard(device)
        changed = device.note_decoded(decoded)
        if not decoded.samples:  # otherwise its batch brings the first status
            changed = changed or not self._statuses.has_reported(device)
        if decoded.end:
            last_sent = [one.t.item(-1) for one in decoded.samples if len(one.t)] or [None]
            self.close(device, now)
            self._batcher.in_turn(device, partial(self._end_track, device, last_sent[-1]), now)
        elif changed:
            self._statuses.report(device, now)

    def _enqueue(self, device: Device, decoded: Decoded, now: float) -> None:
        for annotation in decoded.labels:
            mode = annotation.text.strip().lower()
            if mode in self._engine.description.modes:
                message = LabelMessage(mode, t=annotation.t)
                self.label(device, message, now)
        for reason, count in decoded.drops:
            self._engine.count(device.row, reason, count)
        for samples in decoded.samples:
            if len(samples.t):
                self._batcher.add(device, samples)

    def _label(self, device: Device, message: LabelMessage, now: float) -> None:
        if device in self._shedder.shed and message.t is None and message.utc is None:
            # Its newest samples are among those that are shed.
            message = replace(message, utc=round(self._registry.utc_of(now), 3))
        self._pipeline.labeller.offer(device, message, now)
        if not device.has_clock:  # its first batch may be a long one
            self._registry.mark_heard(device.row, now + LONGEST_BATCH_S - FORGET_S)

    def _end_track(self, device: Device, last_sent: float | None, now: float) -> None:
        self._pipeline.end_track(device, last_sent, now)
        self._statuses.report(device, now)
