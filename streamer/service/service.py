"""The live service, apart from its transport: payloads in; predictions, legs and statuses out."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from streamer.core.health import DROP_REASONS
from streamer.core.lag import Lags
from streamer.core.limits import MAX_MESSAGE_BYTES, TRACK_GAP_S
from streamer.core.samples import Batch, Samples
from streamer.engine.devices import DeviceLimitError
from streamer.engine.engine import Engine, Output
from streamer.engine.results import Status
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device
from streamer.formats.hints import NO_HINTS, Hints
from streamer.formats.payloads.decoder import Decoded
from streamer.formats.payloads.labels import parse_label
from streamer.formats.payloads.possible import all_possible, only_possible
from streamer.formats.payloads.table import Format, device_named, parse
from streamer.service.device import Device
from streamer.service.registry import STALE_S, Registry
from streamer.service.rejection import NON_FINITE, OVERSIZED, SHED, Reason, Rejection
from streamer.service.sample_relay import SampleRelay
from streamer.service.shedding import Shedder, Work
from streamer.service.stats import Stats
from streamer.service.statuses import StatusReporter
from streamer.service.throttle import ThrottledLog
from streamer.service.utc import UtcOffsets
from streamer.sinks.fan_out import FanOut
from streamer.sinks.sink import Sink

FORGET_S = 600.0
FORGET_STRAY_S = 60.0  # for an id with no prediction and no label, so that it makes room soon
SWEEP_S = 1.0
FLUSH_S = 0.05
IDLE_S = 0.2


class Service:
    """The live service. `offer` it the waiting messages, and then `step`.

    Use it from one thread. `now` is any steady clock, in seconds.
    """

    def __init__(
        self,
        engine: Engine,
        sinks: Sequence[Sink],
        hints: Hints = NO_HINTS,
        check_name: Callable[[str], str] = checked_device,
    ) -> None:
        self._engine = engine
        self._sinks = FanOut(sinks)
        self._registry = Registry(engine, hints, check_name)
        self._lags = Lags(engine.capacity)
        self._shedder = Shedder(engine, self._registry, self._lags)
        self._statuses = StatusReporter(engine, self._registry, self._shedder.shed, self._sinks)
        self._utc = UtcOffsets(engine)
        self._relay = SampleRelay(engine, self._utc, self._sinks)
        self._log = ThrottledLog()
        self._rejected: Counter[Reason] = Counter()
        self._predictions = 0
        self._waiting: set[Device] = set()  # whose decoders have samples pending
        # The next batch, item by item.
        self._senders: list[Device] = []
        self._parts: list[Samples] = []
        self._flushed_at = 0.0
        self._swept_at = 0.0

    @property
    def idle_s(self) -> float:
        """How long `step` can wait if no message comes."""
        if self._statuses.has_due:
            return 0.0
        return FLUSH_S if self._waiting else IDLE_S

    @property
    def message_rate(self) -> float:
        return self._shedder.message_rate

    def offer(
        self, name: str, payload: bytes, now: float, parsed: tuple[Format, Any] | None = None
    ) -> Rejection | None:
        """Take a message of samples."""
        device = self._registry.get(name) or self._admit(name, now)
        if isinstance(device, Rejection):
            return device
        if not self._shedder.admits(device, len(payload)):
            return self._reject(device, SHED, now)
        if len(payload) > MAX_MESSAGE_BYTES:
            return self._reject(device, OVERSIZED, now)
        try:
            found, content = parsed or parse(payload)
            if content is None:
                return None
            decoded = device.decoder.feed(found, content, now)
        except StreamerError as error:
            return self._reject(device, Rejection(Reason.MALFORMED, str(error)), now)
        if not decoded.samples:  # otherwise its batch does this
            self._registry.mark_heard(device.row, now)
        self._take(device, decoded, now)
        return None

    def offer_unnamed(self, payload: bytes, now: float) -> Rejection | None:
        """Take a message from a topic that devices share. The payload must name its device."""
        if len(payload) > MAX_MESSAGE_BYTES:
            return self._reject_unknown("a message on a shared topic", OVERSIZED, now)
        try:
            parsed = parse(payload)
            name = device_named(*parsed)
        except StreamerError as error:
            rejection = Rejection(Reason.MALFORMED, str(error))
            return self._reject_unknown("a message on a shared topic", rejection, now)
        return self.offer(name, payload, now, parsed) if name else None

    def offer_label(self, name: str, payload: bytes, now: float) -> Rejection | None:
        device = self._registry.get(name) or self._admit(name, now)
        if isinstance(device, Rejection):
            return device
        try:
            mode, t = parse_label(payload)
        except StreamerError as error:
            return self._reject(device, Rejection(Reason.BAD_LABEL, str(error)), now)
        self._label(device, mode, t, now)
        return None

    def step(self, now: float) -> None:
        """Classify what was offered, and do what has fallen due."""
        if self._waiting and now - self._flushed_at >= FLUSH_S:
            self._flushed_at = now
            for device in list(self._waiting):
                self._take(device, device.decoder.flush(now), now)
        self._classify(now)
        if now - self._swept_at >= SWEEP_S:
            self._sweep(now)
        self._statuses.report_due(now)

    def note_work(self, work: Work, now: float) -> None:
        """What the last batch took, by which an overload is told."""
        self._statuses.report_soon(self._shedder.note_work(work, now))

    def connected(self, orphans: Sequence[str], resumed: bool, now: float) -> None:
        """The broker is there. `orphans` have a status that an earlier run left behind."""
        if resumed:
            self._shedder.expect_a_queue(now)
        for name in orphans:
            device = self._registry.get(name) or self._admit(name, now)
            if isinstance(device, Device):
                self._end_track(device, now)
        self._statuses.repeat_all()  # the broker may have lost what was retained
        self._sinks.reconnected()

    def reset_learner(self, name: str) -> None:
        self._engine.reset_learner(name)

    def erase(self, name: str, now: float) -> None:
        """The device's owner has withdrawn."""
        self._engine.reset_learner(name)
        self._forget(name, now, erase=True)

    def close(self, now: float) -> None:
        """Close every open leg, and leave no status behind that would claim a device is live."""
        for device in list(self._registry):
            self._end_track(device, now)

    def status(self, name: str, now: float) -> Status | None:
        """With counts that are fresher than the published ones."""
        device = self._registry.get(name)
        return self._statuses.status(device, now) if device else None

    def stats(self, now: float) -> Stats:
        """Any thread may ask, but only on the service's own do the counts add up exactly."""
        totals = self._engine.totals()
        return Stats(
            samples_received=totals["received"],
            samples_used=totals["used"],
            samples_pending=self._engine.pending_samples(),
            samples_dropped={reason: totals[reason] for reason in DROP_REASONS},
            gaps=totals["gaps"],
            clock_restarts=totals["restarts"],
            predictions=self._predictions,
            rejected=dict(self._rejected),
            devices=len(self._registry),
            devices_shed=len(self._shedder.shed),
            lag_s=self._lags.seconds(now),
            problems=self._sinks.problems() + self._engine.problems(),
        )

    def _admit(self, name: str, now: float) -> Device | Rejection:
        try:
            device = self._registry.add(name, now)
        except StreamerError as error:
            reason = Reason.FULL if isinstance(error, DeviceLimitError) else Reason.BAD_ID
            rejection = Rejection(reason, str(error))
            return self._reject_unknown(f"the device {name[:40]!r}", rejection, now)
        self._shedder.note_new(device)
        if device in self._shedder.shed:
            self._statuses.report_soon([device])
        return device

    def _reject_unknown(self, what: str, rejection: Rejection, now: float) -> Rejection:
        self._rejected[rejection.reason] += 1
        self._log.warn(f"unknown {rejection.reason}", now, f"Refused {what}: {rejection.text}")
        return rejection

    def _reject(self, device: Device, rejection: Rejection, now: float) -> Rejection:
        had_problem = bool(device.problem)
        self._rejected[rejection.reason] += 1
        device.note_rejection(rejection)
        if rejection is not SHED:  # the shedder reports that once, for all
            text = f"Skipped a message from {device.name!r}: {rejection.text}"
            self._log.warn(rejection.reason, now, text)
            if not had_problem:
                self._statuses.report(device, now)
        return rejection

    def _take(self, device: Device, decoded: Decoded, now: float) -> None:
        self._enqueue(device, decoded, now)
        if decoded.waiting:
            self._waiting.add(device)
        elif self._waiting:
            self._waiting.discard(device)
        changed = device.note_decoded(decoded)
        if not decoded.samples:  # otherwise its batch brings the first status
            changed = changed or not self._statuses.has_reported(device)
        if decoded.end:
            self._end_track(device, now)
        elif changed:
            self._statuses.report(device, now)

    def _enqueue(self, device: Device, decoded: Decoded, now: float) -> None:
        for annotation in decoded.labels:
            mode = annotation.text.strip().lower()
            if mode in self._engine.description.modes:
                self._label(device, mode, annotation.t, now)
        for reason, count in decoded.drops:
            self._engine.count_dropped(device.row, reason, count)
        for samples in decoded.samples:
            if not len(samples.t):
                continue
            if device.is_repeated_backlog(samples):
                self._engine.count_dropped(device.row, "duplicate", len(samples.t))
            else:
                self._senders.append(device)
                self._parts.append(samples)

    def _label(self, device: Device, mode: str, t: float | None, now: float) -> None:
        if device in self._senders:  # the label comes after those samples
            self._classify(now)
        start, track = self._engine.label(device.row, mode, t)
        self._sinks.label(device.name, mode, start, track)
        if not self._engine.has_open_track(device.row):
            self._registry.mark_heard(device.row, now)
        self._statuses.report(device, now)

    def _classify(self, now: float) -> None:
        devices = self._senders
        parts = self._parts
        if not devices:
            return
        self._senders = []
        self._parts = []
        batch = Batch.of([device.row for device in devices], parts)
        if not all_possible(batch):
            for device, samples in zip(devices, parts, strict=True):
                self._enqueue_possible(device, samples, now)
            self._classify(now)
            return
        output = self._engine.push(batch)
        for start in output.track_starts:
            name = self._registry.at(start.row).name
            for label in start.labels:
                self._sinks.label(name, label.mode, label.start, start.track, moved=True)
            self._utc.begin_track(name, start)
        self._relay.relay(devices, batch.rows, parts, output.track_starts, now)
        self._publish(output)
        self._registry.mark_heard(batch.rows, now)
        self._statuses.report_changed(batch.rows, now)
        self._lags.note(batch.rows, *self._engine.positions(batch.rows), now)

    def _enqueue_possible(self, device: Device, samples: Samples, now: float) -> None:
        """The engine would drop the others too, but no sink is to see them."""
        possible = only_possible(samples)
        if not len(possible.t):
            self._reject(device, NON_FINITE, now)
            return
        self._engine.count_dropped(device.row, "invalid", len(samples.t) - len(possible.t))
        self._senders.append(device)
        self._parts.append(possible)

    def _publish(self, output: Output) -> None:
        self._utc.stamp(output)
        self._predictions += len(output.predictions)
        if output.predictions:
            self._sinks.predictions(output.predictions)
        for leg in output.legs:
            self._sinks.leg(leg)

    def _end_track(self, device: Device, now: float) -> None:
        self._waiting.discard(device)
        self._enqueue(device, device.decoder.close(), now)
        self._classify(now)
        self._relay.release(device)
        self._publish(self._engine.end(device.row))
        self._statuses.report(device, now)
        self._sinks.track_ended(device.name)
        device.forget_backlogs()

    def _forget(self, name: str, now: float, erase: bool = False) -> None:
        self._classify(now)
        if device := self._registry.get(name):
            self._waiting.discard(device)
            self._relay.release(device)
            self._shedder.forget(device)
            self._statuses.forget(device)
            self._utc.forget(name)
            self._registry.remove(device)
        if erase:
            self._sinks.erase(name)
        self._sinks.forgotten(name)

    def _sweep(self, now: float) -> None:
        before = self._swept_at
        self._swept_at = now
        engine = self._engine
        fell_silent = self._registry.fell_silent
        self._statuses.report_soon(fell_silent(STALE_S, before, now))
        for device in fell_silent(FORGET_STRAY_S, before, now):
            if not (engine.has_predicted(device.row) or engine.is_labelled(device.row)):
                self._forget(device.name, now)
        for device in fell_silent(TRACK_GAP_S, before, now):
            if engine.has_open_track(device.row):  # otherwise a label may await the first sample
                self._end_track(device, now)
        for device in fell_silent(FORGET_S, before, now):
            self._forget(device.name, now)
        self._statuses.refresh_some()
        self._relay.release_overdue(now)
