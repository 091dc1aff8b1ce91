"""Reads a JSON document, or a file with a JSON message on each line, as a stream is read."""

import codecs
import gzip
import itertools
import logging
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import msgspec
import numpy as np

from streamer.errors import StreamerError
from streamer.formats.extremes import HUGE
from streamer.formats.files.json_devices import DeviceFilter
from streamer.formats.files.rows import FORGIVEN_BAD_ROWS, MAX_BAD_SHARE, OnProgress, RawChunk
from streamer.formats.hints import Hints
from streamer.formats.payloads import sensor_logger
from streamer.formats.payloads.json_shapes import Content, NoAxesError, joined, parse_document
from streamer.formats.payloads.readings import OtherSensor, Readings
from streamer.formats.payloads.stamps import LOCAL_ORIGIN_S
from streamer.formats.recording import Recording
from streamer.formats.units.acceleration import SI
from streamer.formats.wallclock import WallClock

MAX_DOCUMENT_BYTES = 2**28
CHUNK_MESSAGES = 2**14
HEAD_BYTES = 2**16
_SUFFIXES = (".json", ".jsonl", ".ndjson")
_MAY_BE_JSON = (".txt", ".log", "")
# Its entries name their sensors as its files do, and it writes every number as text.
_SENSOR_LOGGER = re.compile(
    rb'(?s)\s*\[(?=.*"sensor"\s*:\s*"[A-Z])'
    rb'.*("seconds_elapsed"|"time"\s*:\s*"\d{19}"|"sensor"\s*:\s*"Metadata")'
)
# Python's json module writes these, though JSON has no such values.
_NOT_A_NUMBER = re.compile(rb"([:,\[]\s*)(?:NaN|-?Infinity)\b")
_UNSOUND = msgspec.DecodeError, UnicodeError, RecursionError

log = logging.getLogger(__name__)


def is_json(path: Path) -> bool:
    """Sensor Logger's export is not meant, since it is a table for each sensor."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in (*_SUFFIXES, *_MAY_BE_JSON) or not path.is_file():
        return False
    head = _head(path)
    if suffix in _MAY_BE_JSON:
        return bool(re.match(rb'\s*(\[\s*)?\{\s*"', head))
    return not (path.suffix.lower() == ".json" and _SENSOR_LOGGER.match(head))


def read_json(path: Path, hints: Hints, progress: OnProgress | None) -> Iterator[RawChunk]:
    size = path.stat().st_size
    if hints.only is None:
        devices = DeviceFilter(_head(path), hints.columns)
    else:
        devices = surveyed(path, hints)
        devices.choose(hints.only)
    with path.open("rb") as source:
        messages = _messages(_unpacked(path, source))
        first = next(messages)
        if not first:
            raise StreamerError("it is empty")
        messages = itertools.chain([first], messages)
        if sensor_logger.is_push(first):
            chunks = _from_pushes(messages, hints, devices)
        else:
            chunks = _MessageReader(hints, path.name, devices).read(messages)
        for chunk in chunks:
            yield chunk
            if progress:
                progress(source.tell() / size)


def surveyed(path: Path, hints: Hints) -> DeviceFilter:
    """A filter that has seen all of the file's devices."""
    devices = DeviceFilter(_head(path), hints.columns)
    if not devices.fields:
        return devices
    with path.open("rb") as source:
        for message in _messages(_unpacked(path, source)):
            with suppress(*_UNSOUND):
                if sensor_logger.is_push(message):
                    devices.keeps_push(sensor_logger.parse_push(message))
                else:
                    devices.keeps(_decoded(message))
    return devices


def _head(path: Path) -> bytes:
    with path.open("rb") as source:
        return _unpacked(path, source).read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8)


def _unpacked(path: Path, source: IO[bytes]) -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        return cast(IO[bytes], gzip.GzipFile(fileobj=source))
    return source


def _messages(file: IO[bytes]) -> Iterator[bytes]:
    """Each line, or the whole document."""
    opening = _within_limit(file.readline(MAX_DOCUMENT_BYTES + 1)).removeprefix(codecs.BOM_UTF8)
    while opening.isspace():
        opening = _within_limit(file.readline(MAX_DOCUMENT_BYTES + 1))
    if not opening.rstrip().endswith((b"}", b"]")):
        yield _within_limit(opening + file.read(MAX_DOCUMENT_BYTES + 1))
        return
    yield opening
    while line := file.readline(MAX_DOCUMENT_BYTES + 1):
        yield _within_limit(line)


def _within_limit(message: bytes) -> bytes:
    if len(message) > MAX_DOCUMENT_BYTES:
        raise StreamerError(
            f"it is over {MAX_DOCUMENT_BYTES >> 20} MiB of JSON in one piece: "
            "save it as JSON Lines or CSV"
        )
    return message


def _decoded(message: bytes) -> Any:
    try:
        return msgspec.json.decode(message)
    except msgspec.DecodeError:
        return msgspec.json.decode(_NOT_A_NUMBER.sub(rb"\1null", message))


class _MessageReader:
    """A reader of one file's messages, which skips a few bad ones and refuses many."""

    def __init__(self, hints: Hints, name: str, devices: DeviceFilter) -> None:
        self._devices = devices
        self._hints = hints
        self._name = name
        self._good = 0
        self._bad = 0
        self._samples = 0
        self._first_complaint = ""
        self._why_no_samples = "it has no samples"

    def read(self, messages: Iterator[bytes]) -> Iterator[RawChunk]:
        contents = itertools.starmap(self._parsed, enumerate(messages, 1))
        first: Readings | None = None
        while block := list(itertools.islice(contents, CHUNK_MESSAGES)):
            self._devices.require_one()
            self._check_bad_share()
            readings = joined(block, first.source if first else ())
            if isinstance(readings, OtherSensor):
                self._why_no_samples = f"{readings.complaint}: give the accelerometer's"
            elif readings and len((chunk := self._chunk(readings)).recording.t):
                first = first or readings
                if readings.stated.linear <= first.stated.linear:
                    yield chunk
        if not self._samples:
            raise StreamerError(self._first_complaint or self._why_no_samples)
        if self._bad:
            text = "%s: skipped %d unreadable lines; %s"
            log.warning(text, self._name, self._bad, self._first_complaint)

    def _parsed(self, number: int, message: bytes) -> Content:
        if message.isspace():
            return None
        try:
            document = _decoded(message)
            if not self._devices.keeps(document):
                return None
            content = parse_document(document, self._hints.columns)
        except NoAxesError as error:  # such as a battery's level among the samples
            self._why_no_samples = str(error)
            return None
        except StreamerError as error:
            complaint = str(error)
        except _UNSOUND as error:
            complaint = f"it is not sound JSON ({str(error)[:100]}): save it again"
        else:
            self._good += 1
            return content
        self._bad += 1
        place = f"line {number}: " if number > 1 else ""
        self._first_complaint = self._first_complaint or place + complaint
        return None

    def _check_bad_share(self) -> None:
        if self._bad > FORGIVEN_BAD_ROWS + MAX_BAD_SHARE * self._good:
            raise StreamerError(self._first_complaint)

    def _chunk(self, readings: Readings) -> RawChunk:
        stated = readings.stated
        ticks = readings.ticks
        time_unit = stated.time_unit
        clock = WallClock((LOCAL_ORIGIN_S,)) if stated.local else None
        if self._hints.rate or ticks is None:
            rate = self._hints.rate or stated.rate
            if not rate:
                raise StreamerError("it has no times: give --rate, or name them with --columns")
            ticks = (self._samples + np.arange(len(readings.xyz))) / rate
            time_unit = "s"
            clock = None
        elif readings.pauses:
            ticks = readings.pauses.added_to(ticks)
        usable = (np.abs(ticks) < HUGE) & np.isfinite(readings.xyz).all(axis=1)
        recording = Recording(ticks, readings.xyz, clock=clock).rows(usable)
        self._samples += len(recording.t)
        return RawChunk(recording, time_unit, stated.unit)


def _from_pushes(
    messages: Iterator[bytes], hints: Hints, devices: DeviceFilter
) -> Iterator[RawChunk]:
    decoder = sensor_logger.PushDecoder(hints)
    refusal = ""
    has_samples = False
    for number, message in enumerate(itertools.chain(messages, [None]), 1):
        if message is None:
            decoded = decoder.flush(math.inf)
        elif message.isspace():
            continue
        else:
            push = _push(message, number)
            if not devices.keeps_push(push):
                continue
            devices.require_one()
            decoded = decoder.feed(push, number)
        refusal = decoded.refusal or refusal
        for t, xyz in decoded.samples:
            if (usable := np.abs(t) < HUGE).any():
                has_samples = True
                yield RawChunk(Recording(t, xyz).rows(usable), "s", SI)
    if not has_samples:
        raise StreamerError(refusal or "it has no samples of acceleration")


def _push(message: bytes, number: int) -> sensor_logger.Push:
    try:
        return sensor_logger.parse_push(message)
    except _UNSOUND as error:
        raise StreamerError(
            f"line {number} is not a push of Sensor Logger ({str(error)[:100]}): remove it"
        ) from None
