"""Takes decoded samples through the engine, and puts what comes out on the timeline."""

import math

from streamer.core.limits import MAX_GAP_S
from streamer.core.samples import Batch, Samples
from streamer.engine.engine import Engine, Positions
from streamer.engine.output import Output, TrackStart
from streamer.formats.wallclock import is_utc
from streamer.service.device import Device
from streamer.service.echoes import Echoes
from streamer.service.history.diarist import Diarist
from streamer.service.history.historian import Historian
from streamer.service.history.teacher import Teacher
from streamer.service.labeller import Labeller
from streamer.service.late import LateSamples
from streamer.service.received import Received
from streamer.service.registry import Registry
from streamer.service.utc import UtcOffsets
from streamer.sinks.fan_out import FanOut
from streamer.storage.history.reader import Saved
from streamer.timeline.changes import Classified, Labelled
from streamer.timeline.labels import GivenLabel


class Pipeline:
    """The way from samples to results, in UTC. Each device's samples come in order of arrival."""

    def __init__(
        self,
        engine: Engine,
        registry: Registry,
        historian: Historian,
        sinks: FanOut,
        teacher: Teacher | None,
    ) -> None:
        self.predictions = 0
        self.diarist = Diarist(engine, registry, historian, sinks)
        self._received = Received(engine, historian.history)
        self.labeller = Labeller(
            engine, registry, self._received, historian.history, self._label_given
        )
        self._late = LateSamples(engine, registry, self._received, historian, sinks)
        self._utc = UtcOffsets(engine, registry)
        self._echoes = Echoes(registry)
        self._engine = engine
        self._registry = registry
        self._historian = historian
        self._sinks = sinks
        self._teacher = teacher

    def push(self, batch: Batch, now: float, newest_queued: float | None = None) -> Positions:
        """Gives where each message has brought its device.

        `newest_queued` is for the batch of one device that has more samples waiting.
        """
        self.labeller.update_engine()
        for output in self._engine.push_in_parts(batch):
            self._take(output, now)
            if output.next_track:
                self._begin_track(output.next_track, newest_queued, now)
        positions = self._engine.positions(batch.rows)
        self._registry.note_batch(batch, positions.t, now)
        self.labeller.note_batch()
        for device in self._late.take_added():
            self._judge_late(device, now)
        return positions

    def pending(self, device: Device) -> int:
        """Its samples that are neither used nor dropped yet."""
        return self._engine.pending_count(device.row) + self._late.held(device)

    def held_samples(self) -> int:
        """Those that the engine has set aside and that nobody has counted."""
        return sum(map(self._late.held, self._late.unjudged))

    def take_counted(self) -> list[Device]:
        """Those whose late or repeated samples have been counted since the last call."""
        counted = list(self._late.counted)
        self._late.counted.clear()
        for device in counted:
            self.labeller.note_late_samples(device)
        return counted

    def end_track(self, device: Device, last_sent: float | None, now: float) -> None:
        """The device has said so, in a message whose last sample is `last_sent`."""
        self._late.add(self._engine.dismiss(device.row), now)
        self._judge_late(device, now, is_over=True)
        if not device.has_clock:
            self._engine.end(device.row)
            return
        last = self._engine.last(device.row)
        if last_sent is not None and last_sent < last - MAX_GAP_S:
            self.labeller.stop(device, last_sent + device.utc_offset)  # it was an earlier track's
            return
        self.labeller.place_waiting(device)
        self.labeller.stop(device, max(last, last_sent or last) + device.utc_offset)
        self._take(self._engine.end(device.row), now)
        device.has_ended = True
        self.diarist.save_soon(device)
        self.diarist.note_track_ended(device)

    def fell_silent(self, device: Device, now: float) -> None:
        """What is pending may stay so for good."""
        pending = self._engine.pending_of(device.row)
        if not len(pending.t):
            return
        if pending.t[0] > self._engine.last(device.row):
            self._late.pass_on(device, pending)  # it stays pending, since more may follow on
        else:
            self._late.add(self._engine.dismiss(device.row), now)
            self._judge_late(device, now, is_over=True)

    def sweep(self, now: float) -> None:
        for device in self._late.unjudged:
            self._judge_late(device, now)
        self._utc.sweep(now)
        self.labeller.place_overdue(now, is_undecided=lambda device: self.pending(device) > 0)
        self.diarist.sweep(now)

    def resume(self, device: Device, saved: Saved, now: float) -> Samples | None:
        """Carry on from the history. Gives the samples that were pending."""
        checkpoint = saved.checkpoint
        snapshots = self._engine.snapshots
        pending = snapshots.load_snapshot(device.row, saved.snapshot)
        has_leg = pending is not None or snapshots.load_brief(
            device.row, saved.brief, checkpoint.opened, checkpoint.last
        )
        self._engine.note_resumed(device.row)
        device.resume(checkpoint, has_ended=not self._engine.has_open_track(device.row))
        self._utc.note_clock(device, now)
        if pending is None:
            self._echoes.watch(device, checkpoint.last)
        if not has_leg:  # another model or version had it
            device.at_seam = True
            if checkpoint.leg:
                self.diarist.finish_leg(device, checkpoint.leg)
            if checkpoint.hole:
                self.diarist.store(device, Classified(device.name, holes=[checkpoint.hole]))
        self._received.begin_segment(device, checkpoint.last + checkpoint.offset)
        self.labeller.resume(device)
        self.diarist.note_resumed(device, checkpoint, now)
        self._historian.unpark(device.name)
        return pending

    def pass_on_unserved(self) -> None:
        """Give the sinks the backlogs that a killed run had acknowledged."""
        for name, (samples, offset) in self._historian.take_unserved():
            if device := self._registry.get(name):
                track = int(self._engine.positions(device.row).track)
                self._sinks.samples(name, samples, track, offset)

    def park(self, devices: list[Device], now: float) -> None:
        """They are about to leave memory, and may be back."""
        for device in devices:
            self.fell_silent(device, now)
            self._judge_late(device, now, is_over=True)
            if device.has_clock:
                self.labeller.place_all(device, now)
        self.diarist.park(devices, now)

    def forget(self, device: Device) -> None:
        for part in self.diarist, self._received, self.labeller, self._late, self._echoes:
            part.forget(device)

    def _take(self, output: Output, now: float) -> None:
        at = self._registry.at
        if self._sinks.wants_any_samples:
            for row, track, samples in output.accepted():
                device = at(row)
                self._sinks.samples(device.name, samples, track, device.utc_offset)
        for row, before, after in output.gaps:
            device = at(row)
            self._received.end_segment(device, before + device.utc_offset)
            self._received.begin_segment(device, after + device.utc_offset)
        self._late.keep_context(output)
        self._late.add(output.set_aside, now)
        if self._echoes.is_watching:
            output.predictions = self._echoes.new_predictions(output)
        if output.predictions:
            named = self._registry.named
            for prediction in output.predictions:
                prediction.utc = prediction.t + named(prediction.device).utc_offset
            self.predictions += len(output.predictions)
            self._sinks.predictions(output.predictions)
        for change in output.settled:
            device = self._registry.named(change.device)
            change.utc = change.t + device.utc_offset
            self._sinks.settled(change)
            self.diarist.save_soon(device)  # so that a run after a kill does not say it again
        self.diarist.take(output)

    def _begin_track(self, start: TrackStart, newest_queued: float | None, now: float) -> None:
        device = self._registry.at(start.row)
        newest = max(start.t, self._engine.last(start.row))
        if newest_queued is not None and is_utc(newest_queued) == is_utc(newest):
            newest = max(newest, newest_queued)
        self._received.end_segment(device, start.before + device.utc_offset)
        lead = []
        if self._utc.is_another_clock(device, start, now):
            lead = self._late.before_restart(device, start, now)
            first = lead[0].samples.t.item(0) if lead else start.t
            after = start.before + device.utc_offset if device.has_clock else -math.inf
            self._utc.begin_clock(device, first, newest, after, now)
            device.at_seam = device.has_history
        else:
            device.at_seam = True
        device.at_seam &= not device.has_ended
        device.has_ended = False
        if device.has_history:
            self._sinks.unsettled(device.name)
        self._received.begin_segment(device, start.t + device.utc_offset)
        self._late.after_restart(device, lead, now)
        self.labeller.samples_begin(device, start.t)

    def _judge_late(self, device: Device, now: float, is_over: bool = False) -> None:
        live = self._late.judge(device, now, is_over)
        if live is None:
            return
        if live.is_restart:
            output = self._engine.end(device.row, restart=True)
        else:
            output = Output(set_aside=self._engine.dismiss(device.row))
            self._engine.doubt_jumps(device.row, before=-math.inf)  # until the next sweep
        parts = [*live.parts, *(part.samples for part in output.set_aside)]
        output.set_aside = []
        self._take(output, now)
        self.push(Batch.of([device.row] * len(parts), parts), now)

    def _label_given(self, device: Device, label: GivenLabel) -> None:
        self.diarist.store(device, Labelled(device.name, label))
        self._sinks.label(device.name, label)
        if self._teacher and device.has_clock:
            self._teacher.note_label(device.name, label, self._received.newest(device))
