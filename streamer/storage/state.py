"""The state folder, which holds secrets, learners, and where the service has recorded.

Every change is made under a lock and replaces a whole file, so reading needs no lock.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from platformdirs import user_state_path

from streamer.errors import StreamerError
from streamer.storage.durable import PRIVATE_FILE, locked, sync_folder, write_atomically
from streamer.versioned import decode_versioned

PLACES_FILE = "places.json"
PLACES_FORMAT = 1


def state_folder(chosen: Path | None) -> Path:
    return chosen or user_state_path("streamer")


def learners_folder(state: Path) -> Path:
    """It has a lock of its own, so that saving learners never delays pairing."""
    return state / "learners"


def learner_folder(state: Path, safe_name: str) -> Path:
    """It holds a file for each model that the device has been learnt on."""
    return learners_folder(state) / safe_name


def remove_learner_folder(state: Path, safe_name: str) -> bool:
    """Whether there was one."""
    folder = learner_folder(state, safe_name)
    if not folder.is_dir():
        return False
    with changing_state(learners_folder(state)):
        if folder.is_dir():  # another process may have been first
            shutil.rmtree(folder)
        sync_folder(folder.parent)
    return True


@contextmanager
def changing_state(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, and explain a failure to write in it."""
    try:
        with locked(folder):
            yield
    except TimeoutError as error:
        raise StreamerError(f"cannot write in {folder} ({error.strerror}): try again") from None
    except OSError as error:
        raise StreamerError(
            f"cannot write in {folder} ({error.strerror}): choose a folder with --state"
        ) from None


def write_private(path: Path, data: bytes) -> None:
    """Readable by this user alone, and replaced in one step."""
    write_atomically(path, data, PRIVATE_FILE)


def read_stored[Content](path: Path, kind: type[Content], version: int) -> Content | None:
    """None if there is no such file."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return None
    return decode_versioned(data, kind, version, path, "restore it, or delete it to start afresh")


class Places(msgspec.Struct):
    """The places where the service is and has been, so that other commands need not be told."""

    format: int = PLACES_FORMAT
    recordings: list[str] = []
    mosquitto: str | None = None  # the folder of an outside Mosquitto's login files
    ports: dict[str, int] = {}  # where phones last found each service, by its name and option
    first_phone: str | None = None  # the device that `run --lan` paired by itself

    @classmethod
    def load(cls, folder: Path) -> Places:
        return read_stored(folder / PLACES_FILE, cls, PLACES_FORMAT) or cls()

    @classmethod
    @contextmanager
    def changing(cls, folder: Path) -> Iterator[Places]:
        """The block holds the state folder's lock, so it must be short."""
        with changing_state(folder):
            places = cls.load(folder)
            yield places
            write_private(folder / PLACES_FILE, msgspec.json.encode(places))


def logins_folder(state: Path, given: Path | None) -> Path | None:
    """The folder of Mosquitto's login files. One that is given is remembered, if it will do."""
    known = Places.load(state).mosquitto
    if given is None:
        return Path(known) if known else None
    with suppress(OSError):  # the first write there explains it
        given.mkdir(parents=True, exist_ok=True)
    if known != str(given.resolve()) and given.is_dir() and os.access(given, os.W_OK):
        with Places.changing(state) as places:
            places.mosquitto = str(given.resolve())
    return given
