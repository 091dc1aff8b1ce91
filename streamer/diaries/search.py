"""Finds the recordings among files and folders."""

import codecs
import logging
import os
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from streamer.errors import StreamerError
from streamer.formats.files.headers import header_rule
from streamer.formats.files.shl import is_shl
from streamer.formats.files.table_readers import file_table
from streamer.formats.hints import Hints
from streamer.storage.recordings import layout
from streamer.storage.recordings.reader import recordings_in

_TEXT_TABLE = re.compile(r".+\.(csv|tsv|txt)(\.gz)?", re.IGNORECASE)
_OTHER_SUFFIXES = (".zip", ".jsonl", ".ndjson", ".parquet", ".xls", ".xlsx")
_HIDDEN = (".", "__MACOSX")
# An unzipped export names its tables after the sensors, and has more than the one.
_ACCELERATION = re.compile(r"(total|linear)? ?accel|raw ?data", re.IGNORECASE)
_BESIDE_IT = re.compile(
    r"meta|annotation|total|linear|grav|gyro|magn|location|orient|baro", re.IGNORECASE
)

OnFailure = Callable[[StreamerError], None]

log = logging.getLogger(__name__)


@dataclass
class Found:
    """A recording."""

    path: Path
    device: str | None = None  # that a recording folder gives
    is_loose: bool = False  # it lies beside people's folders, or was named with no folder


class Search:
    """A search that finds each recording once, however often it is named or linked to."""

    def __init__(self, hints: Hints, on_failure: OnFailure) -> None:
        self._hints = hints
        self._on_failure = on_failure
        self._folders: set[str] = set()
        self._recordings: set[str] = set()

    def under(self, path: Path) -> list[Found]:
        self._folders.clear()
        found = list(self._visit(path, is_given=True))
        if not found and path.is_dir():
            self._on_failure(StreamerError(f"{path}: it holds no recording: check the path"))
        has_people = any(path not in (one.path, one.path.parent) for one in found)
        for one in found:
            if one.path == path:
                one.is_loose = path.parent == Path()
            elif one.path.parent == path:
                one.is_loose = has_people
        return [one for one in found if _is_new(one.path, self._recordings)]

    def _visit(self, path: Path, is_given: bool = False) -> Iterator[Found]:
        inside: list[Path] = []
        try:
            if not path.is_dir():
                yield from self._file(path, is_given)
            elif (recordings := recordings_in(path)) is not None:
                yield from (Found(one.path, one.device) for one in recordings)
            elif _is_new(path, self._folders):
                inside = sorted(one for one in path.iterdir() if not one.name.startswith(_HIDDEN))
        except StreamerError as error:
            self._on_failure(error)
        except OSError as error:
            self._on_failure(StreamerError(f"{path}: {error.strerror}: check the path"))
        if _is_export(inside):
            yield Found(path)
            inside = [one for one in inside if not _belongs_to_export(one)]
        for one in inside:
            yield from self._visit(one)

    def _file(self, path: Path, is_given: bool) -> Iterator[Found]:
        path.stat()  # a missing file fails here
        if layout.is_samples_part(path):
            home = layout.device_folder_of(path.resolve())
            yield Found(path, layout.id_file(home).read_text("utf-8", "replace"))
        elif is_given:
            yield Found(path)
        elif reason := self._why_no_recording(path):
            log.warning("%s is skipped: %s", path, reason)
        else:
            yield Found(path)

    def _why_no_recording(self, path: Path) -> str:
        """Empty if it is meant to be one, though it may yet prove damaged."""
        suffix = path.suffix.lower()
        if not path.is_file():
            return "it is not a file"
        if suffix in _OTHER_SUFFIXES or is_shl(path):
            return ""
        if suffix == ".json" and _holds_a_list(path):
            return ""
        if not _TEXT_TABLE.fullmatch(path.name):
            return "it is not a recording"
        try:
            with file_table(path, header_rule(self._hints)):
                return ""
        except StreamerError as error:
            return str(error)
        except OSError, EOFError, zlib.error:
            return ""


def _is_new(path: Path, seen: set[str]) -> bool:
    real = os.path.realpath(path)
    is_new = real not in seen
    seen.add(real)
    return is_new


def _is_export(inside: list[Path]) -> bool:
    names = [one.name for one in inside if _belongs_to_export(one)]
    has_acceleration = any(map(_ACCELERATION.match, names))
    return len(names) > 1 and has_acceleration and any(map(_BESIDE_IT.match, names))


def _belongs_to_export(path: Path) -> bool:
    return path.name == "meta" or bool(_TEXT_TABLE.fullmatch(path.name))


def _holds_a_list(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(1000).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
