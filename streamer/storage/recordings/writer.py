"""Writes the files of a recording folder. None is kept open, so any number of devices fits."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from streamer.engine.results import Leg, Prediction
from streamer.errors import StreamerError
from streamer.storage.recordings import layout, lines
from streamer.storage.recordings.compression import compress, compress_abandoned
from streamer.storage.recordings.lines import TrackLabel, TrackSamples
from streamer.storage.recordings.reader import check_format

PRIVATE_FOLDER = 0o700
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)

Recordable = TrackSamples | Prediction | Leg | TrackLabel


class WriteFailure(NamedTuple):
    """An error that kept something out of the recording."""

    error: Exception
    lost_samples: int = 0


class _OpenPart(NamedTuple):
    day: str
    path: Path


class OpenCapture:
    """A capture that is being written."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.name = layout.new_capture_name()
        self.erased = False  # once it is set, nothing more is written
        self.parts: dict[str, _OpenPart] = {}  # by kind; the writer's own


_Groups = dict[OpenCapture, list[Any]]


class RecordingWriter:
    """The writer of one recording folder. One thread at a time may use it."""

    def __init__(self, folder: Path, modes: Sequence[str]) -> None:
        _prepare(folder)
        self._folder = folder
        self._modes = modes
        self._headers = {
            row.kind: lines.csv_lines([row.header(modes)])
            for row in (layout.SampleRows, layout.PredictionRow, layout.LegRow, layout.LabelRow)
        }
        self._compressor = ThreadPoolExecutor(1, "compressor")

    def start(self) -> None:
        self._compressor.submit(compress_abandoned, self._folder)

    def close(self) -> None:
        """Wait until all finished parts are compressed."""
        self._compressor.shutdown()

    def write(self, items: Iterable[tuple[OpenCapture, Recordable]]) -> list[WriteFailure]:
        """Append all that can be, with one write a file."""
        by_type: dict[type, _Groups] = defaultdict(partial(defaultdict, list))
        for capture, item in items:
            by_type[type(item)][capture].append(item)
        day = layout.today()
        prediction_lines = partial(lines.prediction_lines, modes=self._modes)
        return [
            *self._write_samples(by_type[TrackSamples], day),
            *self._write_rows(by_type[Prediction], layout.PredictionRow, prediction_lines, day),
            *self._write_rows(by_type[Leg], layout.LegRow, lines.leg_lines, day),
            *self._write_rows(by_type[TrackLabel], layout.LabelRow, lines.label_lines, day),
        ]

    def finish(self, capture: OpenCapture) -> None:
        if capture.erased:
            return
        for part in capture.parts.values():
            self._compressor.submit(compress, part.path)

    def _write_samples(self, groups: _Groups, day: str) -> Iterator[WriteFailure]:
        if not groups:
            return
        texts = lines.sample_lines(list(groups.values()))
        for (capture, chunks), text in zip(groups.items(), texts, strict=True):
            try:
                self._append(capture, layout.SampleRows.kind, day, text)
            except OSError as error:
                yield WriteFailure(error, lines.count_samples(chunks))

    def _write_rows(
        self,
        groups: _Groups,
        row: type[layout.Row],
        to_lines: Callable[[list[Any]], bytes],
        day: str,
    ) -> Iterator[WriteFailure]:
        for capture, items in groups.items():
            try:
                self._append(capture, row.kind, day, to_lines(items))
            except Exception as error:  # one device's fault must cost no other its rows
                yield WriteFailure(error)

    def _append(self, capture: OpenCapture, kind: str, day: str, text: bytes | memoryview) -> None:
        if capture.erased:
            return
        header = self._headers[kind]
        previous = capture.parts.get(kind)
        if previous and previous.day == day:
            with suppress(FileNotFoundError):  # someone removed the folder, so it is made again
                _append_lines(previous.path, header, text)
                return
        path = self._new_part(capture, kind, day)
        capture.parts[kind] = _OpenPart(day, path)
        if previous and previous.path != path:
            self._compressor.submit(compress, previous.path)
        _append_lines(path, header, text)

    def _new_part(self, capture: OpenCapture, kind: str, day: str) -> Path:
        home = layout.device_folder(self._folder, capture.device)
        home.mkdir(PRIVATE_FOLDER, exist_ok=True)
        id_file = layout.id_file(home)
        if not id_file.exists() or not id_file.stat().st_size:
            id_file.write_text(capture.device, "utf-8")
        path = layout.part_path(home, day, capture.name, kind)
        path.parent.mkdir(exist_ok=True)
        return path


def _prepare(folder: Path) -> None:
    """Make it a recording folder, or check the one that it is."""
    try:
        folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        with suppress(FileExistsError), (folder / layout.MARKER).open("xb") as marker:
            marker.write(msgspec.json.encode({"format": layout.FORMAT}))
    except OSError as error:
        raise StreamerError(
            f"cannot record in {folder}: {error.strerror}; choose another folder"
        ) from None
    check_format(folder)


def _append_lines(path: Path, header: bytes, text: bytes | memoryview) -> None:
    """Whole lines in one write, or nothing."""
    # A Python file costs more to open than the write does.
    descriptor = os.open(path, _APPEND, 0o666)
    try:
        size = os.lseek(descriptor, 0, os.SEEK_END)
        data = text if size else header + text
        try:
            written = os.write(descriptor, data)
            if written < len(data):
                os.write(descriptor, data[written:])  # raises the cause
        except OSError:
            if size:
                os.ftruncate(descriptor, size)
            else:
                path.unlink()
            raise
    finally:
        os.close(descriptor)
