"""The history as the serving thread sees it: it reads at once, and writes in the background."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from streamer.core.samples import Samples
from streamer.engine.results import Revision
from streamer.formats.payloads.possible import only_possible
from streamer.model.model import Model
from streamer.service.history.entries import leg_message
from streamer.service.history.reviser import Reviser
from streamer.storage.history.background import BackgroundWriter
from streamer.storage.history.kept import KEPT_S, KeptSamples, Piece, Purpose
from streamer.storage.history.reader import History, Saved
from streamer.timeline.changes import Change, Checkpoint, Erased
from streamer.timeline.spans import Span, united

QUIET_S = 1.0  # with no more late samples, after which they are classified
LONGEST_WAIT_S = 30.0
EXPIRE_S = 60.0


@dataclass(slots=True)
class Update:
    """All that one step has to write. It is stored whole or not at all."""

    changes: list[Change] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    briefs: list[bytes] = field(default_factory=list)
    to_announce: list[tuple[str, Span]] = field(default_factory=list)  # by device
    is_stored: bool = False


class Historian:
    """The keeper of one worker's history. Its `revisions` are for the caller to publish."""

    def __init__(
        self,
        history: History,
        background: BackgroundWriter,
        model: Model,
        worker: str,
        steady: Callable[[], float] = time.monotonic,
    ) -> None:
        self.history = history
        self.revisions: deque[Revision] = deque()
        self._background = background
        self._writer = background.writer
        self._worker = worker
        self._steady = steady
        self._kept = KeptSamples(history.database)
        self._reviser = Reviser(model, self._kept)
        self._unwritten: dict[str, Saved | None] = {}
        self._unserved = self._kept.queued()
        # The rest belongs to the background thread.
        self._kept.mark_queued_late()
        self._late_since = dict.fromkeys(self._kept.devices_with_late(), -math.inf)
        self._late_at = dict(self._late_since)
        self._expired_at = -math.inf
        background.after_flush += [self._revise_due, self._expire_if_due]

    def saved(self, device: str) -> Saved | None:
        try:
            return self._unwritten[device]
        except KeyError:
            return self.history.saved(device)

    def interrupted(self) -> list[str]:
        return self.history.interrupted(self._worker)

    def take_unserved(self) -> list[tuple[str, Piece]]:
        """The backlogs that a killed run left, by device. They are classified as late samples."""
        unserved = self._unserved
        self._unserved = []
        return unserved

    def write(self, update: Update) -> None:
        self._background.add(partial(self._write, update), partial(self._after_writing, update))

    def park(self, checkpoint: Checkpoint, brief: bytes, snapshot: bytes) -> None:
        """The device is leaving memory."""

        def write() -> None:
            self._writer.save([checkpoint], [brief], worker=None)
            self._writer.save_snapshot(checkpoint.device, snapshot, time.time())

        self._write_saved(checkpoint.device, Saved(checkpoint, brief, snapshot), write)

    def unpark(self, device: str) -> None:
        """The device is back in memory, so its snapshot will soon be out of date."""
        self._background.add(partial(self._writer.drop_snapshot, device))

    def drop_if_unknown(self, device: str) -> None:
        self._background.add(partial(self._kept.drop_if_unknown, device))

    def erase(self, device: str) -> None:
        self._write_saved(device, None, partial(self._writer.apply, [Erased(device)]))

    def keep(self, device: str, piece: Piece, purpose: Purpose) -> None:
        write = partial(self._kept.add, device, piece, purpose, time.time())
        when_stored = partial(self._note_late, device) if purpose is Purpose.LATE else None
        self._background.add(write, when_stored)

    def keep_queued(self, device: str, samples: Samples, offset: float) -> None:
        """They are as they came, in any order."""

        def write() -> None:
            for piece in only_possible(samples).in_time_order().unbroken():
                self._kept.add(device, Piece(piece, offset), Purpose.QUEUED, time.time())

        self._background.add(write)

    def drop_queued(self, device: str) -> None:
        self._background.add(partial(self._kept.drop_queued, device))

    def problems(self) -> list[str]:
        return self._background.problems()

    def finish(self) -> None:
        """Wait until all is written and revised."""
        self._background.close()

    def _write_saved(self, device: str, saved: Saved | None, write: Callable[[], None]) -> None:
        """The device may be back before this is on disk."""

        def when_stored() -> None:
            if self._unwritten.get(device, ...) is saved:
                del self._unwritten[device]

        self._unwritten[device] = saved
        self._background.add(write, when_stored)

    def _write(self, update: Update) -> None:
        self._writer.apply(update.changes)
        self._writer.save(update.checkpoints, update.briefs, self._worker)

    def _after_writing(self, update: Update) -> None:
        update.is_stored = True
        for device, span in update.to_announce:
            self._announce(device, span)

    def _note_late(self, device: str) -> None:
        now = self._steady()
        self._late_since.setdefault(device, now)
        self._late_at[device] = now

    def _revise_due(self) -> None:
        now = self._steady()
        for device, since in list(self._late_since.items()):
            is_quiet = now - self._late_at[device] >= QUIET_S
            if is_quiet or now - since >= LONGEST_WAIT_S or self._background.is_stopping:
                self._revise(device)
                del self._late_since[device]
                del self._late_at[device]

    def _revise(self, device: str) -> None:
        revisions = list(self._reviser.revisions(device))
        if device not in self.history and not any(one.legs for one in revisions):
            return
        with self.history.database.transaction():
            if not self._kept.mark_classified(device):
                return  # another process has erased the device meanwhile
            self._writer.apply(revisions)
        for revision in revisions:
            for span in united(revision.samples, across=math.inf):
                self._announce(device, span)

    def _announce(self, device: str, span: Span) -> None:
        """The span grows to hold whole legs."""
        legs = self.history.timeline(device, span.start, span.end).legs
        if legs:
            start = min(span.start, legs[0].start)
            end = max(span.end, legs[-1].end)
            messages = [leg_message(device, leg) for leg in legs]
            self.revisions.append(Revision(device, start, end, messages))

    def _expire_if_due(self) -> None:
        if self._steady() - self._expired_at >= EXPIRE_S:
            self._kept.expire(time.time())
            self._writer.drop_snapshots(saved_before=time.time() - KEPT_S)
            self._expired_at = self._steady()
