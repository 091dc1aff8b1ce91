"""Keeps each device's learner on disk, as plain numbers, under the digest of the model that it was learnt on."""

import logging
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from streamer.errors import StreamerError
from streamer.learning.learner import FORMAT, Learner, Stored
from streamer.model.model import Model
from streamer.storage.names import safe_name
from streamer.storage.state import learner_folder, read_stored, write_private

SAVE_S = 30.0

log = logging.getLogger(__name__)


class LearnerStore:
    def __init__(self, state: Path, model: Model) -> None:
        Learner(model.description)  # fails now, if it is going to
        self._state, self._description, self._file = (
            state,
            model.description,
            f"{model.digest}.json",
        )
        # Listed once, so that a device with no learner costs no look at the disk.
        self._stored = {
            path.parent.name for path in learner_folder(state, "").glob(f"*/{self._file}")
        }
        self._open: dict[str, Learner] = {}
        self._saved: dict[str, dict[str, int]] = {}
        self._writing, self._stop = threading.Lock(), threading.Event()
        self._saver = threading.Thread(target=self._keep_saving, name="learners")

    def __enter__(self) -> Self:
        self._saver.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._saver.join()

    def open(self, device: str, create: bool) -> Learner | None:
        learner = self._load(device) if self._stored and safe_name(device) in self._stored else None
        if learner := learner or (Learner(self._description) if create else None):
            self._saved[device], self._open[device] = learner.learnt, learner
        return learner

    def close(self, device: str, erase: bool) -> None:
        if not erase:
            self._save(device)
        with self._writing:
            self._open.pop(device, None)
            self._saved.pop(device, None)
            if erase:
                self._stored.discard(safe_name(device))
                self._path(device).unlink(missing_ok=True)

    def _path(self, device: str) -> Path:
        return learner_folder(self._state, safe_name(device)) / self._file

    def _load(self, device: str) -> Learner | None:
        try:
            stored = read_stored(self._path(device), Stored, FORMAT)
            return Learner(self._description, stored) if stored else None
        except (StreamerError, OSError) as error:
            log.warning(
                "Starting %r afresh, and keeping its old learner as .unread: %s", device, error
            )
            with suppress(OSError):
                self._path(device).replace(self._path(device).with_suffix(".unread"))
            return None

    def _keep_saving(self) -> None:
        while True:
            stopping = self._stop.wait(SAVE_S)
            for device in list(self._open):
                self._save(device)
            if stopping:
                return

    def _save(self, device: str) -> None:
        with self._writing:
            if (learner := self._open.get(device)) and (
                learnt := learner.learnt
            ) != self._saved.get(device):
                try:
                    write_private(self._path(device), msgspec.json.encode(learner.stored))
                except OSError as error:
                    log.error("Cannot save the learner of %r: %s", device, error.strerror)
                self._saved[device] = learnt
                self._stored.add(safe_name(device))
