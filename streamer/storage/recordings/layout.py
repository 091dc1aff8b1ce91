"""The format of a recording folder: its version, its paths and the columns of its files.

    DIR/recording.json                          {"format": 2}
    DIR/<device>/device.txt                     the device's id
    DIR/<device>/labels.csv                     its labels, in UTC
    DIR/<device>/<day>/<capture>.samples.csv    also .predictions and .legs
    DIR/<device>/<day>/<capture>.index.json     which rows of samples hold which times
    DIR/<device>/<day>/<capture>.shed.bin       messages that are not decoded yet

A capture is what is recorded of a device until it ends its track or falls silent. It has a
part of each kind for each UTC day that it touches. A closed part is compressed, as .csv.gz.

Format 1 had no labels.csv, but a part of labels in each capture. Those are still read.
"""

import re
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import ClassVar

import msgspec

from streamer.core.samples import Array
from streamer.storage.names import safe_name

FORMAT = 2
MARKER = "recording.json"
PLAIN_SUFFIX = ".csv"
PARTIAL_SUFFIX = ".part"
SHED_SUFFIX = ".shed.bin"
JOINED_SUFFIX = ".joined"
PART_DEPTH = 3  # device, day, part

_CAPTURE = r"\d{8}T\d{6}Z-[0-9a-f]+"
_SAMPLES_PART = re.compile(_CAPTURE + r"\.(samples\.csv(\.gz)?|shed\.bin)")
_JOINED = re.compile(_CAPTURE + re.escape(JOINED_SUFFIX))


class Row(msgspec.Struct, gc=False):
    """A row of one kind of part. Its fields are the file's columns, in order."""

    kind: ClassVar[str]

    @classmethod
    def header(cls, modes: Sequence[str] = ()) -> list[str]:
        return list(cls.__struct_fields__)


class SampleRows(Row):
    """Rows of samples. They come in bulk, so each field holds a whole column."""

    kind = "samples"

    t: Array
    x: Array
    y: Array
    z: Array
    utc: Array
    trip: Array  # the track's number


class PredictionRow(Row):
    """A row for one window. A column for each mode's probability follows these."""

    kind = "predictions"

    t: float
    utc: float | None
    mode: str
    confidence: float
    family: str
    family_confidence: float
    raw: str
    base_mode: str | None

    @classmethod
    def header(cls, modes: Sequence[str] = ()) -> list[str]:
        return [*cls.__struct_fields__, *(f"p_{mode}" for mode in modes)]


class LegRow(Row):
    """A row for one finished leg."""

    kind = "legs"

    mode: str
    start: float
    end: float
    start_utc: float | None
    end_utc: float | None
    confidence: float
    coverage: float


class LabelRow(Row):
    """A row of a device's label log: a label as it was given."""

    kind = "labels"

    start_utc: float
    until_utc: float | None
    mode: str
    correction: int  # 1 if its span had passed when it was given
    sent_utc: float


class TrackLabelRow(Row):
    """A row of format 1, which gives the true mode from `t` on, or from the track's start."""

    kind = "labels"

    t: float | None
    mode: str
    trip: int  # the track's number
    sent_utc: float | None
    moved: int  # 1 if it replaces the same label under the previous track


def is_recording_folder(folder: Path) -> bool:
    return (folder / MARKER).is_file()


def device_folder(folder: Path, device: str) -> Path:
    """It holds all that is recorded of the device, and nothing else."""
    return folder / safe_name(device)


def id_file(device_folder: Path) -> Path:
    return device_folder / "device.txt"


def label_log(device_folder: Path) -> Path:
    return device_folder / f"{LabelRow.kind}{PLAIN_SUFFIX}"


def today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime())


def new_capture_name() -> str:
    """It sorts by time, and no restart or other worker makes the same."""
    second, nanoseconds = divmod(time.time_ns(), 10**9)
    started = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(second))
    return f"{started}-{nanoseconds:08x}{secrets.token_hex(2)}"


def part_path(device_folder: Path, day: str, capture: str, kind: str) -> Path:
    return device_folder / day / _part_name(capture, kind)


def shed_path(device_folder: Path, day: str, capture: str) -> Path:
    return device_folder / day / f"{capture}{SHED_SUFFIX}"


def joined_path(folder: Path, capture: str) -> Path:
    """The name of a recording that begins with this capture and has others. It is no file."""
    return folder / f"{capture}{JOINED_SUFFIX}"


def index_path(part: Path) -> Path:
    return part.with_name(f"{capture_of(part)}.index.json")


def plain_samples_path(part: Path) -> Path:
    return part.with_name(_part_name(capture_of(part), SampleRows.kind))


def compressed_path(part: Path) -> Path:
    return part.with_name(f"{part.name}.gz")


def partial_path(part: Path) -> Path:
    """Where a part is compressed. A kill can leave it, so *.csv* must not match it."""
    return part.with_name(f".{part.stem}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")


def capture_of(part: Path) -> str:
    return part.name.lstrip(".").partition(".")[0]


def day_of(part: Path) -> str:
    return part.parent.name


def device_folder_of(part: Path) -> Path:
    return part.parent.parent


def recording_folder_of(part: Path) -> Path:
    return device_folder_of(part).parent


def is_samples_part(path: Path) -> bool:
    if not _SAMPLES_PART.fullmatch(path.name):
        return False
    return is_recording_folder(recording_folder_of(path.resolve()))


def is_joined(path: Path) -> bool:
    return bool(_JOINED.fullmatch(path.name))


def is_shed(part: Path) -> bool:
    return part.name.endswith(SHED_SUFFIX)


def is_compressed(part: Path) -> bool:
    return part.suffix == ".gz"


def subfolders(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if entry.is_dir())


def samples_parts(days: Iterable[Path]) -> list[Path]:
    """The files of samples and of shed messages in these days' folders, oldest capture first."""
    found: dict[tuple[str, str], Path] = {}
    for file in sorted(chain.from_iterable(day.iterdir() for day in days)):
        # Two forms exist for a moment while one becomes the other. Both hold the same rows.
        if _SAMPLES_PART.fullmatch(file.name):
            found.setdefault((capture_of(file), day_of(file)), file)
    return [found[key] for key in sorted(found)]


def parts_of_capture(part: Path, kind: str) -> list[Path]:
    """The parts of one kind in the capture that `part` belongs to, by day."""
    device = device_folder_of(part)
    name = _part_name(capture_of(part), kind)
    # Both exist for a moment while one is being compressed. The plain one counts.
    files = [*device.glob(f"*/{name}.gz"), *device.glob(f"*/{name}")]
    by_day = {day_of(file): file for file in files}
    return sorted(by_day.values())


def unfinished_parts(folder: Path) -> Iterator[Path]:
    """Those that are not compressed, or only partly."""
    for file in folder.glob("*/*/*Z-*.*"):
        if file.suffix in (PLAIN_SUFFIX, PARTIAL_SUFFIX):
            yield file


def compressed_samples_parts(folder: Path) -> Iterator[Path]:
    return folder.glob(f"*/*/{_part_name('*Z-*', SampleRows.kind)}.gz")


def shed_parts(folder: Path) -> Iterator[Path]:
    return folder.glob(f"*/*/*Z-*{SHED_SUFFIX}")


def _part_name(capture: str, kind: str) -> str:
    return f"{capture}.{kind}{PLAIN_SUFFIX}"
