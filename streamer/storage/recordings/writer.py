"""Writes the files of a recording folder. None is held open, so any number of devices fits."""

import csv
import gzip
import io
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from streamer.core.samples import Samples
from streamer.errors import StreamerError
from streamer.output.text import cell
from streamer.storage.names import safe_name
from streamer.storage.recordings.reader import DEVICE_FILE, FORMAT, HEADERS, MARKER, check_format

ABANDONED_S = 900  # a live session is written to, or closed, long before this
PRIVATE = 0o700
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)


class Shelf:
    def __init__(self, folder: Path, modes: Sequence[str]) -> None:
        self.folder = folder
        headers = HEADERS | {
            "predictions": [*HEADERS["predictions"], *(f"p_{mode}" for mode in modes)]
        }
        self._headers = {kind: text_lines([[header]])[0] for kind, header in headers.items()}
        try:
            folder.mkdir(PRIVATE, parents=True, exist_ok=True)
            with suppress(FileExistsError), (folder / MARKER).open("xb") as marker:
                marker.write(msgspec.json.encode({"format": FORMAT}))
        except OSError as error:
            raise StreamerError(
                f"cannot record in {folder}: {error.strerror}; choose another folder"
            ) from None
        check_format(folder)

    def create(self, device: str, day: str, session: str, kind: str) -> Path:
        home = self.folder / safe_name(device)
        home.mkdir(PRIVATE, exist_ok=True)
        if not (name := home / DEVICE_FILE).exists() or not name.stat().st_size:
            name.write_text(device, "utf-8")
        (home / day).mkdir(exist_ok=True)
        return home / day / f"{session}.{kind}.csv"

    def append(self, file: Path, kind: str, lines: bytes | memoryview) -> None:
        """Whole lines in one write, or nothing."""
        descriptor = os.open(
            file, _APPEND, 0o666
        )  # a Python file costs more to open than the write does
        try:
            size = os.lseek(descriptor, 0, os.SEEK_END)
            data = lines if size else self._headers[kind] + lines
            try:
                if (written := os.write(descriptor, data)) < len(data):
                    os.write(descriptor, data[written:])  # raises the cause
            except OSError:
                os.ftruncate(descriptor, size) if size else file.unlink()
                raise
        finally:
            os.close(descriptor)

    def compress_abandoned(self) -> None:
        """Those that a killed run left open."""
        sessions: dict[str, list[Path]] = {}
        for file in self.folder.glob("*/*/*Z-*.*"):
            if file.suffix in (".csv", ".part"):
                sessions.setdefault(file.name.lstrip(".").partition(".")[0], []).append(file)
        for files in sessions.values():
            # Another worker's live session may have left its labels alone for hours, but not its samples.
            with suppress(FileNotFoundError):
                if time.time() - max(file.stat().st_mtime for file in files) > ABANDONED_S:
                    for file in sorted(files):
                        compress(file) if file.suffix == ".csv" else file.unlink(missing_ok=True)


def compress(file: Path) -> None:
    """A file that cannot be compressed stays as it is, and opens as well."""
    partial = file.with_name(
        f".{file.stem}.part"
    )  # a kill can leave it, so no search for *.csv* may find it
    try:
        with file.open("rb") as plain, partial.open("wb") as out:
            with gzip.GzipFile("", "wb", 1, out) as packed:
                shutil.copyfileobj(plain, packed, 2**20)
            out.flush()
            os.fsync(out.fileno())
        partial.replace(file.with_name(file.name + ".gz"))
        file.unlink()
    except OSError:
        partial.unlink(missing_ok=True)


def sample_lines(sessions: list[list[tuple[Samples, int, float]]]) -> list[memoryview]:
    """Each session's CSV rows. One table is formatted for all, which is far faster than one each."""
    if not sessions:
        return []
    messages, trips, offsets = zip(
        *(message for session in sessions for message in session), strict=True
    )
    t, xyz = (np.concatenate(column) for column in zip(*messages, strict=True))
    sizes = [len(samples.t) for samples in messages]
    utc = (t + np.repeat(offsets, sizes)).round(3)
    # Rounded to nanoseconds, a time is short to write and the same to the resampler.
    t = np.where(np.abs(t) < 1e6, t.clip(-1e6, 1e6).round(9), t)
    table = pl.DataFrame(
        {
            "t": t,
            "x": xyz[:, 0],
            "y": xyz[:, 1],
            "z": xyz[:, 2],
            "utc": utc,
            "trip": np.repeat(trips, sizes),
        }
    )
    table.write_csv(out := io.BytesIO(), include_header=False)
    text = out.getbuffer()
    last_rows = np.cumsum(sizes)[np.cumsum([len(session) for session in sessions]) - 1] - 1
    ends = (np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))[last_rows] + 1).tolist()
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def text_lines(sessions: list[list[Any]]) -> list[bytes]:
    texts = []
    for rows in sessions:
        csv.writer(out := io.StringIO(), lineterminator="\n").writerows(
            [cell(value) if type(value) is str else value for value in row] for row in rows
        )
        texts.append(out.getvalue().encode())
    return texts
