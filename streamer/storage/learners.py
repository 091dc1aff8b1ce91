"""Keeps each device's learner on disk, as plain numbers, under the digest of its model."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import msgspec

from streamer.errors import StreamerError
from streamer.learning.learner import Learner, LearnerFactory
from streamer.learning.migration import OLD_MODEL_DIGEST
from streamer.learning.stored import FORMAT, Stored
from streamer.model.model import Model
from streamer.storage.durable import locked, remove_drafts, sync_folder
from streamer.storage.names import safe_name
from streamer.storage.state import learner_folder, learners_folder, read_stored, write_private
from streamer.threaded import Threaded

SAVE_S = 30.0
SAVING_SHARE = 0.01  # of a core; with hundreds of learners, the rounds are further apart
# Under one lock, which costs more than a save. A device that leaves waits for them.
SAVED_AT_ONCE = 16
MAX_CLOSED_UNSAVED = 10_000  # that stay in memory while the disk fails

log = logging.getLogger(__name__)


class _Tracked:
    """A learner in memory, and how much of it is on disk."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.saved = learner.learnt

    @property
    def unsaved(self) -> bool:
        return self.learner.learnt != self.saved


class LearnerStore(Threaded):
    """The learners of one model, saved in the background inside a `with` block.

    A change that the disk refuses is tried again at each round of saving.
    """

    def __init__(self, state: Path, model: Model) -> None:
        super().__init__("learners")
        self._factory = LearnerFactory(model.description)
        self._state = state
        # The first is the one that is written. A learner is carried over from any other.
        self._file_names = [f"{model.digest}.json"]
        if model.is_shipped:
            self._file_names.append(f"{OLD_MODEL_DIGEST}.json")
        # Listed once, so that a device with no learner costs no look at the disk.
        files = learners_folder(state).glob("*/*.json")
        self._on_disk = {file.parent.name for file in files if file.name in self._file_names}
        self._learners: dict[str, _Tracked] = {}
        self._closed: set[str] = set()  # in memory only until they are saved
        self._erased: set[str] = set()  # until their files are gone too
        self._failures: dict[str, OSError] = {}  # of each device whose file is out of date
        self._changing = threading.Lock()

    def open(self, device: str, create: bool) -> Learner | None:
        """The device's learner or, if asked, a new one."""
        learner = self._reopen(device) or self._load(device)
        if learner is None and create:
            learner = self._factory.make()
        if learner is not None and device not in self._learners:
            self._learners[device] = _Tracked(learner)
        return learner

    def close(self, device: str, erase: bool) -> None:
        with self._changing:
            if erase:
                self._drop(device)
                self._on_disk.discard(safe_name(device))
                self._erased.add(device)
            elif device in self._learners:
                self._closed.add(device)
            else:
                return
            self._update_group([device])
            if len(self._closed) > MAX_CLOSED_UNSAVED:
                self._drop(device)
                log.error("The learner of %r is lost: too many wait to be saved.", device)

    def problems(self) -> list[str]:
        """What is wrong now, a sentence each. They name no device. Any thread may ask."""
        failures = list(self._failures.values())
        causes = {error.strerror or type(error).__name__ for error in failures}
        return [f"learners cannot be saved: {cause}" for cause in sorted(causes)]

    def _paths(self, device: str) -> list[Path]:
        folder = learner_folder(self._state, safe_name(device))
        return [folder / name for name in self._file_names]

    def _reopen(self, device: str) -> Learner | None:
        if device not in self._learners:  # the usual case, which must not wait for a save
            return None
        with self._changing:
            tracked = self._learners.get(device)
            self._closed.discard(device)
        if tracked is None:
            return None
        tracked.learner.begin_stretch()  # as one that is loaded does
        return tracked.learner

    def _load(self, device: str) -> Learner | None:
        if not self._on_disk or safe_name(device) not in self._on_disk:
            return None
        own, *older = self._paths(device)
        path = next((one for one in [own, *older] if one.exists()), own)
        try:
            stored = read_stored(path, Stored, FORMAT)
            if stored and path != own:
                stored.has_old_basis = True
            return self._factory.make(stored) if stored else None
        except (StreamerError, OSError) as error:
            text = "Starting %r afresh, and keeping its old learner as .unread: %s"
            log.warning(text, device, error)
            with suppress(OSError), locked(learners_folder(self._state)):
                path.replace(path.with_suffix(".unread"))
                sync_folder(path.parent)
            return None

    def _drop(self, device: str) -> None:
        self._learners.pop(device, None)
        self._closed.discard(device)

    def _run(self) -> None:
        pause = SAVE_S
        while not self._stop.wait(pause):
            began = time.thread_time()
            self._update_files()
            pause = max(SAVE_S, (time.thread_time() - began) / SAVING_SHARE)
            for problem in self.problems():
                log.error("Some %s. Trying again in %.0f s.", problem, pause)
        self._update_files()
        for problem in self.problems():
            log.error("Some %s. Their last changes are lost.", problem)

    def _update_files(self) -> None:
        devices = list(self._failures.copy().keys() | self._learners.copy().keys())
        for start in range(0, len(devices), SAVED_AT_ONCE):
            with self._changing:
                if not self._update_group(devices[start : start + SAVED_AT_ONCE]):
                    return

    def _update_group(self, devices: list[str]) -> bool:
        """False if another process keeps the folder locked. The caller holds `_changing`."""
        with ExitStack() as stack:

            @cache
            def lock() -> None:
                stack.enter_context(locked(learners_folder(self._state), has_drafts=False))

            for device in devices:
                self._update_file(device, lock)
                if isinstance(self._failures.get(device), TimeoutError):
                    return False  # each of the others would wait as long for the lock
        return True

    def _update_file(self, device: str, lock: Callable[[], None]) -> None:
        """Make the disk agree with the memory. It calls `lock` before any change there."""
        tracked = self._learners.get(device)
        try:
            if device in self._erased:
                self._erase(device, lock)
                self._erased.discard(device)
            if tracked and tracked.unsaved:
                lock()
                self._save(device, tracked)
        except OSError as error:
            self._failures[device] = error.with_traceback(None)
            return
        self._failures.pop(device, None)
        if device in self._closed:
            self._drop(device)

    def _save(self, device: str, tracked: _Tracked) -> None:
        learnt = tracked.learner.learnt  # first, so that what it learns meanwhile counts as unsaved
        write_private(self._paths(device)[0], msgspec.json.encode(tracked.learner.stored))
        tracked.saved = learnt
        self._on_disk.add(safe_name(device))

    def _erase(self, device: str, lock: Callable[[], None]) -> None:
        paths = self._paths(device)
        folder = paths[0].parent
        if not folder.is_dir():
            return
        lock()
        # Another process may remove the whole folder first.
        with suppress(FileNotFoundError):
            remove_drafts(folder)
            for path in paths:
                path.unlink(missing_ok=True)
            sync_folder(folder)
