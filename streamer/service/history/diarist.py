"""Writes each device's legs, holes and labels to the history, and publishes the legs."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from streamer.core.limits import MAX_GAP_S, TRACK_GAP_S
from streamer.engine.engine import Engine, Output
from streamer.service.device import Device
from streamer.service.history.entries import Entries, leg_message
from streamer.service.history.historian import Historian, Update
from streamer.service.registry import Registry
from streamer.sinks.sink import Sink
from streamer.timeline.changes import Change, Checkpoint, Classified
from streamer.timeline.entries import DiaryLeg
from streamer.timeline.spans import Span

# With a sweep each second and the writer's own wait, the stored open leg is under 10 s behind.
CHECKPOINT_S = 8.0
MOST_BEHIND_S = 9.5  # of a device's own time, which runs faster in a backlog
CHECKPOINTS_A_STEP = 128
LONGEST_WAIT_S = 2.0  # of a leg for the disk
MAX_UNSTORED = 200

_SAVED = np.dtype([("at", "f8"), ("last", "f8")])


class _Unsent(NamedTuple):
    device: str
    send: Callable[[], None]
    update: Update
    since: float

    @property
    def is_due(self) -> bool:
        return self.update.is_stored or time.monotonic() - self.since > LONGEST_WAIT_S


class Diarist:
    """The writer of the live timelines. What it is told is stored at the next `commit`.

    A leg stays open in the engine through a silence or a stop, though it is published then. If it
    carries on, only the rest is published as a leg, and the whole as a revision.
    """

    def __init__(
        self, engine: Engine, registry: Registry, historian: Historian, sink: Sink
    ) -> None:
        self._engine = engine
        self._registry = registry
        self._historian = historian
        self._sink = sink
        self._entries = Entries(engine.description.taxonomy)
        self._update = Update()
        self._saved = np.zeros(engine.capacity, _SAVED)
        self._urgent: dict[Device, None] = {}  # whose stored open leg has closed
        self._unsent: deque[_Unsent] = deque()
        self._due: dict[Device, None] = {}
        self._unstored: dict[Device, list[Change]] = {}  # of ids with no prediction yet

    @property
    def has_due(self) -> bool:
        return bool(self._due)

    def store(self, device: Device, change: Change) -> None:
        if self._has_history(device):
            self._update.changes.append(change)
        else:
            unstored = self._unstored.setdefault(device, [])
            unstored.append(change)
            del unstored[:-MAX_UNSTORED]

    def take(self, output: Output) -> None:
        """Store and publish its finished legs and holes."""
        for hole in output.holes:
            device = self._registry.named(hole.device)
            entry = self._entries.hole(hole, device.utc_offset)
            self.store(device, Classified(device.name, holes=[entry]))
        for leg in output.legs:
            device = self._registry.named(leg.device)
            self.finish_leg(device, self._entries.leg(leg, device.utc_offset, device.at_seam))
            device.at_seam = False

    def finish_leg(self, device: Device, leg: DiaryLeg) -> None:
        self.store(device, Classified(device.name, legs=[leg]))
        self._publish(device, leg)
        self._urgent[device] = None

    def publish_open_legs(self, devices: Sequence[Device]) -> list[Checkpoint]:
        """They have fallen silent. Gives their checkpoints, as those then stand."""
        checkpoints = self._checkpoints(devices)
        for device, checkpoint in zip(devices, checkpoints, strict=True):
            self._publish_open(device, checkpoint)
        return checkpoints

    def note_track_ended(self, device: Device) -> None:
        """The sinks are told after its last leg."""
        self._send_once_stored(device, partial(self._sink.track_ended, device.name))
        self._urgent[device] = None

    def erase(self, name: str) -> None:
        self._unsent = deque(one for one in self._unsent if one.device != name)
        self._historian.erase(name)

    def save_soon(self, device: Device) -> None:
        self._due[device] = None

    def sweep(self, now: float) -> None:
        rows = self._registry.rows()
        saved = self._saved[rows]
        gained = np.abs(self._engine.positions(rows).t - saved["last"])
        # All at the same moments, which makes few writes and few messages for a dashboard.
        is_next_round = now // CHECKPOINT_S > saved["at"] // CHECKPOINT_S
        is_due = (gained > MOST_BEHIND_S) | ((gained > 0) & is_next_round)
        self._due.update(dict.fromkeys(map(self._registry.at, rows[is_due].tolist())))

    def commit(self, now: float) -> None:
        """Call this when the engine is at rest."""
        if self._urgent or self._due:
            devices = self._urgent | dict.fromkeys(islice(self._due, CHECKPOINTS_A_STEP))
            for device in devices:
                self._due.pop(device, None)
            self._save(devices, now)
            self._urgent = {}
        update = self._update
        is_awaited = bool(self._unsent) and self._unsent[-1].update is update
        if update.changes or update.checkpoints or update.to_announce or is_awaited:
            self._historian.write(update)
            self._update = Update()

    def pass_on_written(self) -> None:
        """Tell the sinks what the background has done."""
        while self._unsent and self._unsent[0].is_due:
            self._unsent.popleft().send()
        while self._historian.revisions:
            revision = self._historian.revisions.popleft()
            self._sink.revision(revision)
            if device := self._registry.get(revision.device):
                device.announced = max(device.announced, revision.to_utc)
                self._begin_history(device)
                self.save_soon(device)

    def park(self, devices: Sequence[Device], now: float) -> None:
        """They are about to leave memory."""
        known = [device for device in devices if self._has_history(device)]
        clocked = [device for device in known if device.has_clock]
        checkpoints = self.publish_open_legs(clocked)
        for device in devices:
            self._due.pop(device, None)
            if not device.has_history:
                self._historian.drop_if_unknown(device.name)
        self.commit(now)
        rows = _rows_of(clocked)
        briefs = self._engine.snapshots.briefs(rows)
        snapshots = self._engine.snapshots.snapshots(rows)
        for checkpoint, brief, snapshot in zip(checkpoints, briefs, snapshots, strict=True):
            self._historian.park(checkpoint, brief, snapshot)

    def note_resumed(self, device: Device, checkpoint: Checkpoint, now: float) -> None:
        self._saved[device.row] = (now, checkpoint.last)

    def forget(self, device: Device) -> None:
        self._due.pop(device, None)
        self._urgent.pop(device, None)
        self._unstored.pop(device, None)

    def _has_history(self, device: Device) -> bool:
        if not device.has_history and self._engine.has_predicted(device.row):
            self._begin_history(device)
        return device.has_history

    def _begin_history(self, device: Device) -> None:
        device.has_history = True
        self._update.changes += self._unstored.pop(device, [])

    def _publish_open(self, device: Device, checkpoint: Checkpoint) -> None:
        if checkpoint.leg and checkpoint.leg.end > device.published:
            self._publish(device, checkpoint.leg)
            checkpoint.published = device.published
            self._urgent[device] = None

    def _publish(self, device: Device, leg: DiaryLeg) -> None:
        """Only what is new goes out as a leg, so that no two overlap."""
        said_before = leg.start < max(device.published, device.announced)
        is_as_said = device.published_leg == leg and device.announced <= leg.start
        if leg.seam or (said_before and not is_as_said):
            self._update.to_announce.append((device.name, Span(leg.start, leg.end)))
        if leg.start >= device.published:
            self._send_leg(device, leg)
        elif leg.end - device.published >= MAX_GAP_S:
            self._send_leg(device, leg.part(device.published, leg.end))
        device.published = max(device.published, leg.end)
        device.published_leg = leg

    def _send_leg(self, device: Device, leg: DiaryLeg) -> None:
        self._send_once_stored(device, partial(self._sink.leg, leg_message(device.name, leg)))

    def _send_once_stored(self, device: Device, send: Callable[[], None]) -> None:
        """Were a leg sent first, a run that follows a kill would not know, and overlap it."""
        self._unsent.append(_Unsent(device.name, send, self._update, time.monotonic()))

    def _save(self, candidates: Iterable[Device], now: float) -> None:
        timed = [device for device in candidates if device.has_clock]
        rows = _rows_of(timed)
        self._saved["at"][rows] = now
        self._saved["last"][rows] = self._engine.positions(rows).t
        devices = [device for device in timed if device.has_history or self._has_history(device)]
        checkpoints = self._checkpoints(devices)
        for device, checkpoint in zip(devices, checkpoints, strict=True):
            if checkpoint.hole and checkpoint.hole.seconds > TRACK_GAP_S:
                self._publish_open(device, checkpoint)
        self._update.checkpoints += checkpoints
        self._update.briefs += self._engine.snapshots.briefs(_rows_of(devices))

    def _checkpoints(self, devices: Sequence[Device]) -> list[Checkpoint]:
        rows = _rows_of(devices)
        so_far = self._engine.so_far(rows)
        legs = {leg.device: leg for leg in so_far.legs}
        holes = {hole.device: hole for hole in so_far.holes}
        heard = self._registry.heard_utc(rows).tolist()
        opened = self._engine.opened(rows).tolist()
        lasts = self._engine.positions(rows).t.tolist()
        checkpoints = []
        for device, *times in zip(devices, heard, opened, lasts, strict=True):
            offset = device.utc_offset
            checkpoint = Checkpoint(
                device.name, times[0], device.state, device.reason, offset, times[1], times[2]
            )
            checkpoint.published = device.published
            checkpoint.time_unit = device.time_unit
            if leg := legs.get(device.name):
                checkpoint.leg = self._entries.leg(leg, offset, device.at_seam)
            if hole := holes.get(device.name):
                checkpoint.hole = self._entries.hole(hole, offset)
            checkpoints.append(checkpoint)
        return checkpoints


def _rows_of(devices: Sequence[Device]) -> np.ndarray:
    return np.array([device.row for device in devices], np.int64)
