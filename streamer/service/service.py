"""The live service, apart from its transport: payloads in; predictions, legs and statuses out."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from streamer.core.bounds import all_possible
from streamer.core.health import DROP_REASONS
from streamer.core.lag import Lags
from streamer.core.limits import MAX_MESSAGE_BYTES, TRACK_GAP_S
from streamer.core.samples import Batch, Samples
from streamer.engine.devices import DeviceLimitError
from streamer.engine.engine import Engine
from streamer.engine.results import Status
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device
from streamer.formats.hints import NO_HINTS, Hints
from streamer.formats.payloads.labels import parse_label
from streamer.formats.payloads.native import Frame
from streamer.formats.payloads.possible import only_possible
from streamer.formats.payloads.table import Format, device_named, parse
from streamer.service.batcher import Batcher
from streamer.service.device import Device
from streamer.service.history.historian import Historian
from streamer.service.history.teacher import Teacher
from streamer.service.intake import FLUSH_S, Intake
from streamer.service.pipeline import Pipeline
from streamer.service.receipts import OnReceipt, Receipts
from streamer.service.registry import FORGET_S, STALE_S, Registry
from streamer.service.rejection import NON_FINITE, OVERSIZED, SHED, WITHDRAWN, Reason, Rejection
from streamer.service.shedding import Shedder, Work
from streamer.service.stats import Stats
from streamer.service.statuses import StatusReporter
from streamer.service.throttle import ThrottledLog
from streamer.service.withdrawal_watch import WithdrawalWatch, stored_devices
from streamer.sinks.fan_out import FanOut
from streamer.sinks.sink import Sink
from streamer.storage.withdrawals import Withdrawal, Withdrawals

FORGET_STRAY_S = 60.0  # for an id with no prediction and no label, so that it makes room soon
FLOOD_AHEAD_S = 600.0  # a true backlog is from the past
SWEEP_S = 1.0
IDLE_S = 0.2


def utc_of_monotonic(now: float) -> float:
    return now + time.time() - time.monotonic()


class Service:
    """The live service. `offer` it the waiting messages, and then `step`.

    Use it from one thread. `now` is a steady clock, in seconds, which `utc_of` turns into UTC.
    The engine must be one that `sets_aside`.
    """

    def __init__(
        self,
        engine: Engine,
        historian: Historian,
        sinks: Sequence[Sink],
        hints: Hints = NO_HINTS,
        check_name: Callable[[str], str] = checked_device,
        teacher: Teacher | None = None,
        utc_of: Callable[[float], float] = utc_of_monotonic,
        withdrawals: Withdrawals | None = None,
    ) -> None:
        self._engine = engine
        self._historian = historian
        self._teacher = teacher
        self._sinks = FanOut(sinks)
        self._columns = hints.columns
        self._registry = Registry(engine, hints, check_name, utc_of)
        self._pipeline = Pipeline(engine, self._registry, historian, self._sinks, teacher)
        self._batcher = Batcher(self._serve, historian, engine.description.hop)
        self._receipts = Receipts(engine, self._pending)
        self._lags = Lags(engine.capacity)
        self._shedder = Shedder(engine, self._registry, self._lags)
        self._statuses = StatusReporter(
            engine, self._registry, self._shedder.shed, self._pipeline, self._sinks
        )
        self._intake = Intake(
            engine, self._registry, self._batcher, self._pipeline, self._shedder, self._statuses
        )
        self._withdrawn = WithdrawalWatch(withdrawals)
        self._log = ThrottledLog()
        self._rejected: Counter[Reason] = Counter()
        self._swept_at = 0.0

    @property
    def has_work(self) -> bool:
        """Whether `step` has more to do at once, even if no message comes."""
        has_lessons = bool(self._teacher and self._teacher.lessons)
        has_backlogs = bool(self._batcher.backlogs.queues)
        return (
            has_backlogs or has_lessons or self._statuses.has_due or self._pipeline.diarist.has_due
        )

    @property
    def idle_s(self) -> float:
        """How long `step` can wait if no message comes."""
        if self.has_work:
            return 0.0
        return FLUSH_S if self._intake.has_waiting else IDLE_S

    def offer(
        self, name: str, payload: bytes, now: float, parsed: tuple[Format, Any] | None = None
    ) -> Rejection | None:
        """Take a message of samples."""
        device = self._registry.get(name) or self._admit(name, now)
        if isinstance(device, Rejection):
            return device
        if len(payload) > MAX_MESSAGE_BYTES:
            return self._reject(device, OVERSIZED, now)
        if not self._shedder.admits(device, len(payload)):
            self._sinks.shed(name, payload, device.utc_offset if device.has_clock else None)
            return self._reject(device, SHED, now)
        try:
            found, content = parsed or parse(payload, self._columns)
            if type(content) is Frame and device.sends_only_frames and content.count:
                self._batcher.add_frame(device, content)
                return None
            if content is None:
                return None
            decoded = device.decoder.feed(found, content, now)
        except StreamerError as error:
            return self._reject(device, Rejection(Reason.MALFORMED, str(error)), now)
        device.note_format(is_frame=type(content) is Frame, decoded=decoded)
        self._intake.take(device, decoded, now)
        return None

    def offer_for_receipt(self, name: str, payload: bytes, now: float, reply: OnReceipt) -> None:
        """Take a message of samples, and `reply` once they have been served."""
        device = self._registry.get(name) or self._admit(name, now)
        if isinstance(device, Rejection):
            reply(device)
            return
        self._receipts.open(device, reply)
        if rejection := self.offer(name, payload, now):
            self._receipts.refuse_last(device, rejection)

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
            message = parse_label(payload)
        except StreamerError as error:
            return self._reject(device, Rejection(Reason.BAD_LABEL, str(error)), now)
        self._intake.label(device, message, now)
        return None

    def step(self, now: float, more_waits: bool = False) -> None:
        """Classify what was offered, and do what has fallen due.

        While `more_waits` to be offered, backlogs stand back: others' messages may be among it.
        """
        if self._withdrawn.has_news(now):
            self._drop_withdrawn(now)
        self._intake.flush(now)
        self._batcher.flush(now)
        if self._batcher.backlogs.queues:
            self._serve_backlogs(now, more_waits)
        if now - self._swept_at >= SWEEP_S:
            self._sweep(now)
        if self._teacher and self._teacher.lessons:
            self._teach(self._teacher, now)
        for device in self._pipeline.labeller.take_changed():
            self._statuses.report(device, now)
        self._statuses.report_due(now)
        self._receipts.send_all(unserved=self._batcher.backlogs.queues)
        self._pipeline.diarist.commit(now)
        self._pipeline.diarist.pass_on_written()

    def note_work(self, work: Work, now: float) -> None:
        """What the last batch took, by which an overload is told."""
        self._statuses.report_soon(self._shedder.note_work(work, now))

    def recover(self, now: float) -> None:
        """Take up the devices of a run that was killed. Their legs close soon, unless they send."""
        for name in self._historian.interrupted():
            if not self._registry.get(name) and not self._withdrawn.refuses(name):
                self._admit(name, now, silent_s=TRACK_GAP_S - STALE_S)
        self._pipeline.pass_on_unserved()

    def connected(self, orphans: Sequence[str], resumed: bool, now: float) -> None:
        """The broker is there. `orphans` have a status that an earlier run left behind."""
        if resumed:
            self._shedder.expect_a_queue(now)
        for name in orphans:
            if self._withdrawn.refuses(name):
                self._sinks.forgotten(name)
                continue
            device = self._registry.get(name) or self._admit(name, now)
            if isinstance(device, Device) and not device.has_clock:
                self._engine.end(device.row)
        self._statuses.repeat_all()  # the broker may have lost what was retained
        self._sinks.reconnected()

    def reset_learner(self, name: str) -> None:
        if self._teacher:
            self._teacher.drop_lessons(name)
        self._engine.reset_learner(name)

    def erase(self, name: str, now: float) -> None:
        """The device's owner has withdrawn."""
        self._batcher.flush(now)
        self._pipeline.diarist.commit(now)
        self.reset_learner(name)
        self._sinks.erase(name)
        self._pipeline.diarist.erase(name)
        self._forget(name)

    def close(self, now: float) -> None:
        """Publish the open legs, store all, and leave no status that says a device is live."""
        devices = list(self._registry)
        self._finish_messages(devices, now)
        self._statuses.report_stop(devices, now)
        self._pipeline.park(devices, now)
        self._receipts.send_all(unserved=())
        self._historian.finish()
        self._pipeline.diarist.pass_on_written()

    def status(self, name: str, now: float) -> Status | None:
        """With counts that are fresher than the published ones."""
        device = self._registry.get(name)
        return self._statuses.status(device, now) if device else None

    def stats(self, now: float) -> Stats:
        """Any thread may ask, but only on the service's own do the counts add up exactly."""
        totals = self._engine.totals()
        uncounted = self._pipeline.held_samples() + self._batcher.backlogs.samples
        return Stats(
            samples_received=totals["received"] + uncounted,
            samples_used=totals["used"],
            samples_pending=self._engine.pending_samples() + uncounted,
            samples_dropped={reason: totals[reason] for reason in DROP_REASONS},
            gaps=totals["gaps"],
            clock_restarts=totals["restarts"],
            predictions=self._pipeline.predictions,
            rejected=dict(self._rejected),
            devices=len(self._registry),
            devices_shed=len(self._shedder.shed),
            lag_s=self._lags.seconds(now),
            problems=self._sinks.problems() + self._engine.problems() + self._historian.problems(),
        )

    def _admit(self, name: str, now: float, silent_s: float = STALE_S) -> Device | Rejection:
        """A device that has a history carries on from it, and counts as silent until it sends."""
        if self._withdrawn.refuses(name):
            return self._reject_unknown("a message", WITHDRAWN, now)
        try:
            device = self._registry.add(name, now)
        except StreamerError as error:
            reason = Reason.FULL if isinstance(error, DeviceLimitError) else Reason.BAD_ID
            rejection = Rejection(reason, str(error))
            return self._reject_unknown(f"the device {name[:40]!r}", rejection, now)
        if saved := self._historian.saved(name):
            pending = self._pipeline.resume(device, saved, now)
            if pending and len(pending.t):
                self._pipeline.push(Batch.of([device.row], [pending]), now)
            self._registry.mark_silent(device, saved.checkpoint.heard, silent_s, now)
        self._shedder.note_new(device)
        if device in self._shedder.shed:
            self._statuses.report_soon([device])
        return device

    def _drop_withdrawn(self, now: float) -> None:
        """Once they have left memory, their next messages meet `_admit`."""
        present = [device.name for device in self._registry]
        known = {*present, *stored_devices(self._historian.history)}
        for name in self._withdrawn.among(known, Withdrawal.FORGOTTEN):
            self.erase(name, now)
        for name in self._withdrawn.among(present, Withdrawal.REVOKED):
            device = self._registry.named(name)
            self._intake.close(device, now)
            self._batcher.flush(now)
            self._batcher.forget(device)  # a backlog would keep it in memory
            self._let_go([device], now)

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

    def _serve(self, batch: Batch, now: float, newest_queued: float | None) -> None:
        if not all_possible(batch):
            possible = [(row, self._possible(row, part, now)) for row, part in batch.messages()]
            possible = [(row, samples) for row, samples in possible if len(samples.t)]
            if not possible:
                return
            batch = Batch.of(*zip(*possible, strict=True))
        positions = self._pipeline.push(batch, now, newest_queued)
        self._statuses.report_changed(batch.rows, now)
        self._lags.note(batch.rows, *positions, now)

    def _possible(self, row: int, samples: Samples, now: float) -> Samples:
        device = self._registry.at(row)
        possible = only_possible(samples)
        if len(possible.t):
            self._engine.count(device.row, "invalid", len(samples.t) - len(possible.t))
        else:
            self._receipts.refuse_last(device, self._reject(device, NON_FINITE, now))
        return possible

    def _serve_backlogs(self, now: float, more_waits: bool) -> None:
        """They take what time is spare, so they are no overload while there is room for them."""
        backlogs = self._batcher.backlogs
        if backlogs.is_full:
            device, newest = backlogs.longest()
            if newest + device.utc_offset > self._registry.utc_of(now) + FLOOD_AHEAD_S:
                self._statuses.report_soon(self._shedder.shed_flooder(device, now))
        else:
            self._shedder.expect_a_queue(now, seconds=2 * SWEEP_S)
        if backlogs.is_full or not more_waits:
            self._batcher.serve_backlogs(now)

    def _pending(self, device: Device) -> int:
        return device.decoder.pending + self._pipeline.pending(device)

    def _teach(self, teacher: Teacher, now: float) -> None:
        lesson = teacher.lessons.popleft()
        device = self._registry.get(lesson.device)
        if device and (learner := self._engine.learner_of(device.row)):
            lesson.give_to(learner)
            self._statuses.report_soon([device])

    def _finish_messages(self, devices: list[Device], now: float) -> None:
        for device in devices:
            self._intake.close(device, now)
        self._batcher.flush(now)
        self._batcher.serve_backlogs(now, all_of_them=True)

    def _forget(self, name: str) -> None:
        if device := self._registry.get(name):
            self._receipts.send(device)
            for part in self._intake, self._batcher, self._pipeline, self._shedder, self._statuses:
                part.forget(device)
            self._registry.remove(device)
        self._sinks.forgotten(name)

    def _sweep(self, now: float) -> None:
        before = self._swept_at
        self._swept_at = now
        fell_silent = partial(self._registry.fell_silent, before=before, now=now)
        stale = fell_silent(STALE_S)
        for device in stale:
            self._pipeline.fell_silent(device, now)
        self._statuses.report_soon(stale)
        if gone := fell_silent(TRACK_GAP_S):
            self._pipeline.diarist.publish_open_legs([one for one in gone if one.has_clock])
            for device in gone:
                self._pipeline.diarist.note_track_ended(device)
        strays = [device for device in fell_silent(FORGET_STRAY_S) if self._is_stray(device)]
        self._let_go(list(dict.fromkeys([*strays, *fell_silent(FORGET_S)])), now)
        self._pipeline.sweep(now)
        self._statuses.refresh_some()

    def _is_stray(self, device: Device) -> bool:
        is_known = device.has_history or self._engine.has_predicted(device.row)
        return not (is_known or self._engine.is_labelled(device.row))

    def _let_go(self, devices: list[Device], now: float) -> None:
        """They leave memory. What is stored of them stays."""
        devices = [device for device in devices if device not in self._batcher.backlogs.queues]
        if not devices:
            return
        for device in devices:
            self._intake.close(device, now)
        self._batcher.flush(now)
        self._pipeline.park(devices, now)
        for device in devices:
            self._forget(device.name)
