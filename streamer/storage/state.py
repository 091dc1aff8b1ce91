"""The folder where the service keeps what must outlast it: secrets, learners, and where it has recorded."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from platformdirs import user_state_path

from streamer.errors import StreamerError
from streamer.versioned import Stored, decode_versioned


def state_folder(chosen: Path | None) -> Path:
    return chosen or user_state_path("streamer")


def learner_folder(state: Path, safe_name: str) -> Path:
    """It holds a file for each model that the device has been learnt on."""
    return state / "learners" / safe_name


def write_private(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Readable by this user alone, and replaced in one step."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "wb") as out:
            out.write(data)
        Path(temporary).chmod(mode)
        Path(temporary).replace(path)
    finally:
        with suppress(FileNotFoundError):
            Path(temporary).unlink()


def read_stored(path: Path, kind: type[Stored], version: int) -> Stored | None:
    """None if there is no such file."""
    try:
        return decode_versioned(
            path.read_bytes(), kind, version, path, "restore it, or delete it to start afresh"
        )
    except FileNotFoundError:
        return None


class Lan(msgspec.Struct):
    """The ports of a running `run --lan`. Those of MQTT are 0 where it has no Mosquitto of its own."""

    web_url: str
    mqtt_port: int = 0
    websocket_port: int = 0


class Places(msgspec.Struct):
    """Where the service is and has been, so that other commands need not be told."""

    format: int = 1
    recordings: list[str] = []
    lan: Lan | None = None

    @classmethod
    def load(cls, folder: Path) -> "Places":
        return read_stored(folder / "places.json", cls, 1) or cls()

    @classmethod
    @contextmanager
    def changing(cls, folder: Path) -> Iterator["Places"]:
        yield (places := cls.load(folder))
        try:
            write_private(folder / "places.json", msgspec.json.encode(places))
        except OSError as error:
            raise StreamerError(
                f"cannot write in {folder} ({error.strerror}): choose a folder with --state"
            ) from None


@contextmanager
def announced(folder: Path, lan: Lan) -> Iterator[None]:
    with Places.changing(folder) as places:
        places.lan = lan
    try:
        yield
    finally:
        with Places.changing(folder) as places:
            places.lan = None
