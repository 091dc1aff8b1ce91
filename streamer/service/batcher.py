"""Gathers the devices' samples into batches, and keeps each device's messages in their order."""

from collections.abc import Callable

import numpy as np

from streamer.core.samples import Batch, Samples
from streamer.formats.payloads.native import Frame, decode_frames
from streamer.formats.wallclock import is_utc
from streamer.service.backlog import Action, Backlogs
from streamer.service.device import Device
from streamer.service.history.historian import Historian

# Samples. A shorter queue is served before the history could have stored it.
QUEUE_TO_STORE = 400_000
FEW_MESSAGES = 16  # more are cheaper to queue as one

Serve = Callable[[Batch, float, float | None], None]


class Batcher:
    """The next batch, and the backlogs of devices that have sent too much for one.

    `serve` is given a batch, the time, and for a slice of a backlog the newest time in that.
    """

    def __init__(self, serve: Serve, historian: Historian, hop_s: float) -> None:
        self.backlogs = Backlogs(hop_s)
        self._serve = serve
        self._historian = historian
        self._queues = self.backlogs.queues
        self._stored: set[Device] = set()
        self._senders: list[Device] = []
        self._parts: list[Samples | Frame] = []
        self._sizes: list[int] = []

    def add(self, device: Device, samples: Samples) -> None:
        self._senders.append(device)
        self._parts.append(samples)
        self._sizes.append(len(samples.t))

    def add_frame(self, device: Device, frame: Frame) -> None:
        self._senders.append(device)
        self._parts.append(frame)
        self._sizes.append(frame.count)

    def in_turn(self, device: Device, action: Action, now: float) -> None:
        """Do this once the samples that the device has sent so far have been served."""
        if device in self._senders:
            self.flush(now)
        if device in self._queues:
            self.backlogs.add_action(device, action)
        else:
            action(now)

    def flush(self, now: float) -> None:
        """Serve the batch, apart from what joins a backlog."""
        if self._queues or sum(self._sizes) > self.backlogs.slice:
            self._divert_heavy()
        if self._senders:
            rows = [device.row for device in self._senders]
            sizes = self._sizes
            samples = _joined(self._parts)
            self._keep_only([])
            self._serve(Batch.of_joined(rows, sizes, samples), now, None)

    def serve_backlogs(self, now: float, all_of_them: bool = False) -> None:
        """One slice, or as many as it takes to make room."""
        while self._queues:
            newest = next(iter(self._queues.values())).newest
            device, parts, action = self.backlogs.next_turn()
            if parts:
                batch = Batch.of([device.row] * len(parts), parts)
                self._serve(batch, now, newest)
            if action:
                action(now)
            if device in self._stored and device not in self._queues:
                self._stored.remove(device)
                self._historian.drop_queued(device.name)
            if parts and not (all_of_them or self.backlogs.is_full):
                return

    def forget(self, device: Device) -> None:
        self.backlogs.forget(device)
        self._stored.discard(device)

    def _keep_only(self, places: list[int]) -> None:
        self._senders = [self._senders[place] for place in places]
        self._parts = [self._parts[place] for place in places]
        self._sizes = [self._sizes[place] for place in places]

    def _divert_heavy(self) -> None:
        """Move to the backlogs what comes from devices that have one, or that have sent much."""
        if not self._senders:
            return
        rows = [device.row for device in self._senders]
        totals = np.bincount(rows, self._sizes)
        totals[[one.row for one in self._queues if one.row < len(totals)]] = np.inf
        is_heavy = totals[rows] > self.backlogs.slice
        if not is_heavy.any():
            return
        heavy: dict[Device, list[Samples | Frame]] = {}
        for place in np.flatnonzero(is_heavy).tolist():
            heavy.setdefault(self._senders[place], []).append(self._parts[place])
        self._keep_only(np.flatnonzero(~is_heavy).tolist())
        for device, own in heavy.items():
            is_many = len(own) > FEW_MESSAGES
            for samples in [_joined(own)] if is_many else map(_samples_of, own):
                self.backlogs.add_samples(device, samples)
                if device in self._stored:
                    self._store(device, samples)
            if device not in self._stored and self._queues[device].samples > QUEUE_TO_STORE:
                for samples in self.backlogs.samples_of(device):
                    self._store(device, samples)

    def _store(self, device: Device, samples: Samples) -> None:
        """They have been acknowledged, so a kill must not lose them."""
        if is_utc(samples.t.item(0)):
            offset = 0.0
        elif device.has_clock and not device.has_ended:
            offset = device.utc_offset
        else:
            return  # their UTC is not known yet
        self._stored.add(device)
        self._historian.keep_queued(device.name, samples, offset)


def _joined(parts: list[Samples | Frame]) -> Samples:
    frames = [part for part in parts if type(part) is Frame]
    if len(frames) == len(parts) > 1:
        return decode_frames(frames)
    return Samples.joined(list(map(_samples_of, parts)))


def _samples_of(part: Samples | Frame) -> Samples:
    return part.samples() if isinstance(part, Frame) else part
