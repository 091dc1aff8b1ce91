"""Removes the recordings of forgotten devices, on a thread of its own."""

import logging
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from streamer.sinks.sink import Sink
from streamer.storage.recordings import layout
from streamer.storage.recordings.removal import remove_device_folder
from streamer.storage.withdrawals import NOBODY, Withdrawal, Withdrawals
from streamer.threaded import Threaded

LOOK_S = 0.25

log = logging.getLogger(__name__)


class RecordingEraser(Threaded, Sink):
    """A sink that keeps forgotten devices out of recording folders, inside a `with` block.

    It also reads the withdrawals itself, since `--keep` may have left the service no trace of a
    device that is still recorded.
    """

    def __init__(self, folders: Sequence[Path], state: Path) -> None:
        super().__init__("eraser")
        self._folders = folders
        self._withdrawals = Withdrawals(state)
        self._seen = NOBODY
        self._due: deque[Path] = deque()
        self._problem = ""
        self._erasing = threading.Lock()

    def erase(self, device: str) -> None:
        """Any thread may call this."""
        self._due.extend([layout.device_folder(folder, device) for folder in self._folders])

    def erase_now(self, device: str) -> None:
        """On the caller's thread, which can then record the device afresh."""
        self.erase(device)
        self._erase_due()

    def problems(self) -> list[str]:
        return [self._problem] if self._problem else []

    def _run(self) -> None:
        while not self._stop.wait(LOOK_S):
            self._erase_due()
        self._erase_due()

    def _erase_due(self) -> None:
        with self._erasing:
            self._remove_folders()

    def _remove_folders(self) -> None:
        """What fails stays due, and holds up nothing else."""
        problem = ""
        withdrawn = self._withdrawals.current
        if withdrawn is not self._seen:
            self._seen = withdrawn
            self._due.extend(list(self._listed_as_forgotten()))
        for home in {self._due.popleft() for _ in range(len(self._due))}:
            try:
                remove_device_folder(home)
            except OSError as error:
                self._due.append(home)
                problem = f"a forgotten device's recordings cannot be removed: {error.strerror}"
                if not self._problem:
                    log.error("Cannot remove %s: %s. Trying again.", home, error.strerror)
        self._problem = problem

    def _listed_as_forgotten(self) -> Iterator[Path]:
        for folder in self._folders:
            for id_file in folder.glob(str(layout.id_file(Path("*")))):
                try:
                    device = id_file.read_text("utf-8", "replace")
                except OSError:  # it has just been removed, or is another user's
                    continue
                if self._seen.of(device) is Withdrawal.FORGOTTEN:
                    yield layout.device_folder(folder, device)
