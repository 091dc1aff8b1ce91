"""Writes a recording folder. What cannot be written is kept, in order, and tried again."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from streamer.engine.results import Leg, Prediction
from streamer.errors import StreamerError
from streamer.formats.hints import Hints
from streamer.storage.durable import PRIVATE_FOLDER, write_atomically
from streamer.storage.recordings import layout, lines
from streamer.storage.recordings.appending import append, append_labels
from streamer.storage.recordings.backlog import OpenCapture, OpenPart, Recordable, Waiting
from streamer.storage.recordings.compression import ABANDONED_S
from streamer.storage.recordings.finisher import SHED_SILENCE_S, Finisher
from streamer.storage.recordings.lines import SentLabel, TrackSamples
from streamer.storage.recordings.parts import stamp_of
from streamer.storage.recordings.reader import check_format
from streamer.storage.recordings.shed import ShedMessage, shed_header, shed_records
from streamer.storage.recordings.turns import Turns

WRITE_BYTES = 2**22  # of waiting items, for one write to one file
WORTH_A_WRITE_BYTES = 2**16  # of waiting items, which then wait for no turn
GROUP_BYTES = 2**21  # of waiting items, whose text is made at once
# After each system call a thread waits its turn at a busy interpreter. Several share that wait,
# but they cost far more than one, so they take over only once a share has been slow.
APPENDING_THREADS = 64
APPENDS_A_SHARE = 16
SLOW_SHARE_S = 0.02

_ROWS: dict[type, type[layout.Row]] = {
    TrackSamples: layout.SampleRows,
    Prediction: layout.PredictionRow,
    Leg: layout.LegRow,
}


class WriteFailure(NamedTuple):
    """An error of a write. The system's errors lose nothing, since the write is tried again."""

    error: Exception
    lost_samples: int = 0


class _Write(NamedTuple):
    capture: OpenCapture
    first: Waiting


class RecordingWriter:
    """The writer of one recording folder. One thread at a time may use it."""

    def __init__(self, folder: Path, modes: Sequence[str], hints: Hints) -> None:
        _prepare(folder)
        self.released_bytes = 0  # the size of all items that have left its memory
        # Any thread may add a device here. Writes that are under way then skip it, until `erase`.
        self.withdrawn: set[str] = set()
        self._folder = folder
        self._modes = modes
        self._headers = {kind: lines.header_line(row, modes) for kind, row in _ROWS.items()}
        self._headers[ShedMessage] = shed_header(hints, modes)
        self._captures: dict[str, OpenCapture] = {}
        self._shed_captures: dict[str, OpenCapture] = {}
        self._turns = Turns()
        self._busy: dict[OpenCapture, None] = {}  # whose turn it is to be written, or closed
        self._labels: dict[str, list[SentLabel]] = {}
        self._finisher = Finisher(folder)
        self._appenders = ThreadPoolExecutor(APPENDING_THREADS, "appender")

    @property
    def is_behind(self) -> bool:
        """There is more to write, and no known reason why it should fail."""
        return any(not (one.failing or one.device in self._labels) for one in self._busy)

    def unwritten(self) -> Iterator[Recordable | SentLabel]:
        for labels in self._labels.values():
            yield from labels
        for capture in chain(self._busy, self._turns.since):
            for waiting in capture.waiting.values():
                yield from waiting.items

    def start(self) -> None:
        self._finisher.start()

    def close(self) -> None:
        for capture in self._busy:
            self._finish(capture)
        self._appenders.shutdown()
        self._finisher.close()

    def add(self, device: str, item: Recordable, size: int) -> None:
        captures = self._captures
        if type(item) is ShedMessage:
            captures = self._shed_captures
            self._finisher.note_shedding()
        capture = captures.get(device)
        if capture is None:
            capture = captures[device] = OpenCapture(device)
        waiting = capture.waiting[type(item)]
        waiting.items.append(item)
        waiting.size += size
        if waiting.size >= WORTH_A_WRITE_BYTES:
            self._hurry(capture)
        elif capture not in self._turns.since and capture not in self._busy:
            self._turns.join(capture)

    def add_label(self, device: str, label: SentLabel) -> None:
        self._labels.setdefault(device, []).append(label)
        if capture := self._captures.get(device):
            self._hurry(capture)  # a learner reads the samples of a correction from the disk

    def end(self, device: str) -> None:
        self._end(self._captures, device)

    def end_all(self) -> None:
        for device in list(self._captures):
            self.end(device)
        for capture in self._shed_captures.values():
            self._hurry(capture)

    def erase(self, device: str) -> None:
        """Write nothing more of what has come from the device."""
        self.withdrawn.discard(device)
        self._labels.pop(device, None)
        self._end(self._captures, device)
        self._end(self._shed_captures, device)
        for capture in [one for one in self._busy if one.device == device]:
            del self._busy[capture]
            self.released_bytes += sum(waiting.size for waiting in capture.waiting.values())

    def write(self) -> list[WriteFailure]:
        """One write to each file whose turn it is."""
        self._busy.update(dict.fromkeys(self._turns.take_due()))
        failures = list(self._write_labels())
        # On disk, those samples would count under a label that the unwritten one has ended.
        captures = [one for one in self._busy if one.device not in self._labels]
        failed: set[OpenCapture] = set()
        for kind in (TrackSamples, ShedMessage, Prediction, Leg):
            for group in _groups(captures, kind):
                failures += self._write_group(group, kind, failed)
        for capture in captures:
            capture.failing = capture in failed
        self._close_finished()
        return failures

    def _write_labels(self) -> Iterator[WriteFailure]:
        devices = list(self._labels)
        errors = self._attempt([partial(self._append_labels, device) for device in devices])
        for device, error in zip(devices, errors, strict=True):
            if error:
                yield WriteFailure(error)
            if not isinstance(error, OSError):
                del self._labels[device]

    def _append_labels(self, device: str) -> None:
        if device not in self.withdrawn:
            append_labels(self._home(device), self._labels[device])

    def _write_group(
        self, group: list[_Write], kind: type, failed: set[OpenCapture]
    ) -> Iterator[WriteFailure]:
        day = layout.today()
        errors: Sequence[Exception | None]
        try:
            texts = self._texts(group, kind)
        except Exception as error:
            if len(group) > 1:  # one device's fault must cost no other its rows
                for write in group:
                    yield from self._write_group([write], kind, failed)
                return
            errors = [error]
        else:
            pairs = zip(group, texts, strict=True)
            errors = self._attempt(
                [partial(self._append, write.capture, kind, day, text) for write, text in pairs]
            )
        for (capture, first), problem in zip(group, errors, strict=True):
            if isinstance(problem, OSError):
                failed.add(capture)
                yield WriteFailure(problem)
                continue
            self.released_bytes += first.size
            capture.remove(kind, first)
            if problem:  # a bug, which another try would only repeat
                yield WriteFailure(
                    problem, lines.count_samples(first.items) if kind is TrackSamples else 0
                )

    def _texts(self, group: list[_Write], kind: type) -> Sequence[bytes | memoryview]:
        items = [write.first.items for write in group]
        if kind is TrackSamples:
            return lines.sample_lines(items)
        if kind is Prediction:
            return lines.prediction_lines(items, self._modes)
        if kind is Leg:
            return list(map(lines.leg_lines, items))
        return list(map(shed_records, items))

    def _attempt(self, jobs: list[Callable[[], None]]) -> list[Exception | None]:
        shares = batched(jobs, APPENDS_A_SHARE, strict=False)
        errors = []
        for share in shares:
            began = time.monotonic()
            errors += _errors_of(share)
            if time.monotonic() - began > SLOW_SHARE_S:
                break
        return errors + list(chain.from_iterable(self._appenders.map(_errors_of, shares)))

    def _append(self, capture: OpenCapture, kind: type, day: str, text: bytes | memoryview) -> None:
        if capture.device in self.withdrawn:
            return
        longest_silence = SHED_SILENCE_S if kind is ShedMessage else ABANDONED_S / 2
        if capture.parts and time.monotonic() - capture.written_at > longest_silence:
            self._finish(capture)  # another worker may soon take its files for abandoned
            capture.name = layout.new_capture_name()
        previous = capture.parts.get(kind)
        if previous and (previous.day == day or kind is ShedMessage):
            with suppress(FileNotFoundError):  # someone removed it, so it is made again
                append(previous.path, text)
                capture.written_at = time.monotonic()
                return
        path = self._new_part(capture, kind, day)
        append(path, text, self._headers[kind])
        capture.written_at = time.monotonic()
        capture.parts[kind] = OpenPart(day, path)
        if previous and previous.path != path:
            self._finisher.finish(previous.path)

    def _new_part(self, capture: OpenCapture, kind: type, day: str) -> Path:
        home = self._home(capture.device)
        if kind is ShedMessage:
            path = layout.shed_path(home, day, capture.name)
        else:
            path = layout.part_path(home, day, capture.name, _ROWS[kind].kind)
        path.parent.mkdir(exist_ok=True)
        return path

    def _home(self, device: str) -> Path:
        home = layout.device_folder(self._folder, device)
        home.mkdir(PRIVATE_FOLDER, exist_ok=True)
        id_file = layout.id_file(home)
        name = device.encode()
        stamp = stamp_of(id_file)
        if not stamp or stamp.size < len(name):
            id_file.write_bytes(name)
        return home

    def _end(self, captures: dict[str, OpenCapture], device: str) -> None:
        if capture := captures.pop(device, None):
            capture.ended = True
            self._hurry(capture)

    def _hurry(self, capture: OpenCapture) -> None:
        self._turns.since.pop(capture, None)
        self._busy[capture] = None

    def _close_finished(self) -> None:
        if self._finisher.is_calm:
            for device in list(self._shed_captures):
                self._end(self._shed_captures, device)
        for capture in [one for one in self._busy if not one.waiting]:
            del self._busy[capture]
            if capture.ended:
                self._finish(capture)
        self._finisher.use_spare_time()

    def _finish(self, capture: OpenCapture) -> None:
        for part in capture.parts.values():
            self._finisher.finish(part.path)
        capture.parts.clear()


def _groups(captures: list[OpenCapture], kind: type) -> Iterator[list[_Write]]:
    group: list[_Write] = []
    size = 0
    for capture in captures:
        if kind not in capture.waiting:
            continue
        group.append(_Write(capture, capture.first(kind, WRITE_BYTES)))
        size += group[-1].first.size
        if size >= GROUP_BYTES:
            yield group
            group = []
            size = 0
    if group:
        yield group


def _errors_of(jobs: Sequence[Callable[[], None]]) -> list[Exception | None]:
    errors: list[Exception | None] = []
    for job in jobs:
        try:
            job()
        except Exception as error:
            errors.append(error)
        else:
            errors.append(None)
    return errors


def _prepare(folder: Path) -> None:
    """Make it a recording folder of this format, which an older version then refuses to misread."""
    try:
        folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        if not layout.is_recording_folder(folder) or check_format(folder) < layout.FORMAT:
            marker = msgspec.json.encode({"format": layout.FORMAT})
            write_atomically(folder / layout.MARKER, marker, 0o644)
    except OSError as error:
        raise StreamerError(
            f"cannot record in {folder}: {error.strerror}; choose another folder"
        ) from None
