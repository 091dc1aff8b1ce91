"""Plays a recording that was dropped on the page."""

import asyncio
import tempfile
import time
import zipfile
from collections.abc import AsyncIterator
from http import HTTPStatus
from pathlib import Path

from starlette.exceptions import HTTPException

from streamer.core.windows import Windowing
from streamer.engine.table import stream_features
from streamer.errors import StreamerError, about
from streamer.formats.files.confined import confined
from streamer.formats.payloads.native import END_OF_TRACK
from streamer.formats.recording import Recording
from streamer.inputs.paths import read_chunks
from streamer.replay.playlist import Playlist
from streamer.web.feed import Feed

MAX_UPLOAD_BYTES = 64 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_SAMPLES = 5_000_000
MAX_PLAYING = 4
SUFFIXES = (".csv", ".tsv", ".txt", ".zip", ".json", ".parquet", ".xls", ".xlsx")
_TOO_LARGE = "it is too large to play from the page: use `streamer replay`"


class UploadPlayer:
    """The recordings that are being played from the page, by device."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._reading = asyncio.Lock()  # one at a time bounds the memory
        self.playing: dict[str, asyncio.Task[None]] = {}

    async def start(self, device: str, name: str, body: AsyncIterator[bytes], speed: float) -> None:
        if Path(name).suffix.lower() not in SUFFIXES:
            raise StreamerError(f"{name}: give a file that ends in one of {', '.join(SUFFIXES)}")
        async with self._reading:
            await self.stop(device)
            if len(self.playing) >= MAX_PLAYING:
                advice = f"{MAX_PLAYING} recordings are playing already: stop one first"
                raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, advice)
            with tempfile.TemporaryDirectory() as folder, about(name):
                path = Path(folder, _neutral_name(name))
                with path.open("wb") as out:
                    async for data in body:
                        out.write(data)
                recording = await asyncio.to_thread(_read, path)
            self.playing[device] = asyncio.create_task(self._play(device, recording, speed))

    async def stop(self, device: str) -> None:
        if task := self.playing.get(device):
            task.cancel()
            await asyncio.wait([task])

    async def _play(self, device: str, recording: Recording, speed: float) -> None:
        began = time.monotonic()
        try:
            for message in Playlist([device], [recording]).messages(loop=False):
                await asyncio.sleep(began + message.due / speed - time.monotonic())
                await self._feed.send_samples(device, message.payload)
        except asyncio.CancelledError:
            await asyncio.wait_for(self._feed.send_samples(device, END_OF_TRACK), 2)
        finally:
            del self.playing[device]


def _neutral_name(name: str) -> str:
    """Of the user's file name, only what tells the format is kept."""
    if name.endswith("_Motion.txt"):
        return "upload_Motion.txt"
    return f"upload{Path(name).suffix.lower()}"


def _read(path: Path) -> Recording:
    if zipfile.is_zipfile(path):
        try:
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
        except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
            raise StreamerError("it is damaged: save it again") from None
        if unpacked > MAX_UNPACKED_BYTES:
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"unpacked, {_TOO_LARGE}")
    parts = confined(_parts, path, "use `streamer replay`")
    if parts is None:
        raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE)
    windows = stream_features((part.samples for part in parts), ["a_mean"], Windowing())
    next(windows)  # raises if it is of no use
    return Recording.joined(parts)


def _parts(path: Path) -> list[Recording] | None:
    parts = []
    samples = 0
    for part in read_chunks(path):
        parts.append(Recording(part.t, part.xyz))
        samples += len(part.t)
        if samples > MAX_SAMPLES:
            return None
    return parts
