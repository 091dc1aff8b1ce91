"""The messages that an overload skipped: how they are stored raw, and decoded later.

A file of them opens with a line of JSON, which says how to decode them. Each message follows as its
time of arrival, its clock's offset to UTC (NaN if unknown), its length and its bytes.
"""

import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple

import msgspec

from streamer.core.limits import MAX_GAP_S, MAX_MESSAGE_BYTES
from streamer.core.samples import Samples
from streamer.errors import StreamerError
from streamer.formats.hints import Hints
from streamer.formats.payloads.decoder import Decoded
from streamer.formats.payloads.device_decoder import DeviceDecoder
from streamer.formats.payloads.possible import only_possible
from streamer.formats.payloads.table import parse
from streamer.formats.wallclock import is_utc
from streamer.storage.recordings import lines
from streamer.storage.recordings.layout import FORMAT, SampleRows
from streamer.storage.recordings.lines import SentLabel, TrackSamples
from streamer.timeline.labels import GivenLabel
from streamer.versioned import decode_versioned

FRESH_CLOCK_S = 5.0  # a clock that shows less has only just started
LATE_S = 3.0
BLOCK_SAMPLES = 2**15
BLOCK_MESSAGES = 500
MAX_HEADER_BYTES = 2**20

_RECORD = struct.Struct("<ddI")


class ShedMessage(NamedTuple):
    """A raw message."""

    payload: bytes
    utc_offset: float | None
    arrived_utc: float


class _Header(msgspec.Struct):
    format: int
    hints: Hints
    modes: Sequence[str]  # which tell a label from any other note among the samples


def shed_header(hints: Hints, modes: Sequence[str]) -> bytes:
    return msgspec.json.encode(_Header(FORMAT, hints, modes)) + b"\n"


def shed_records(messages: Iterable[ShedMessage]) -> bytes:
    records: list[bytes] = []
    for payload, utc_offset, arrived_utc in messages:
        offset = math.nan if utc_offset is None else utc_offset
        records += (_RECORD.pack(arrived_utc, offset, len(payload)), payload)
    return b"".join(records)


class ShedDecoder:
    """A decoder of one file of raw messages. It fills `labels` as it goes."""

    def __init__(self, file: BinaryIO) -> None:
        line = file.readline(MAX_HEADER_BYTES) or shed_header(Hints(), ())
        header = decode_versioned(line, _Header, FORMAT, "its header", "remove the file")
        self.labels: list[SentLabel] = []
        self._file = file
        self._modes = header.modes
        self._columns = header.hints.columns
        self._decoder = DeviceDecoder(header.hints)
        self._clock = _Clock()
        self._last_utc: float | None = None

    def text(self) -> Iterator[bytes]:
        """The part of samples that the messages make, a block of lines at a time."""
        yield lines.header_line(SampleRows)
        block: list[TrackSamples] = []
        count = 0
        for chunk in self._samples():
            block.append(chunk)
            count += len(chunk.samples.t)
            if count >= BLOCK_SAMPLES or len(block) >= BLOCK_MESSAGES:
                yield bytes(lines.sample_lines([block])[0])
                block = []
                count = 0
        if block:
            yield bytes(lines.sample_lines([block])[0])

    def _samples(self) -> Iterator[TrackSamples]:
        now = 0.0
        for message in _messages(self._file):
            now = max(now, message.arrived_utc)
            self._clock.suggest(message.utc_offset)
            with suppress(StreamerError):  # the service would have refused it too
                found, content = parse(message.payload, self._columns)
                if content is not None:
                    yield from self._take(self._decoder.feed(found, content, now), now)
        yield from self._take(self._decoder.close(), now)

    def _take(self, decoded: Decoded, now: float) -> Iterator[TrackSamples]:
        for samples in map(only_possible, decoded.samples):
            if len(samples.t):
                offset = self._clock.offset(samples, now)
                self._last_utc = samples.t.item(-1) + offset
                yield TrackSamples(samples, self._clock.track, offset)
        for annotation in decoded.labels:
            mode = annotation.text.strip().lower()
            if mode in self._modes:
                self._label(self._clock.utc(annotation.t, now), mode, now)
        if decoded.end:
            yield from self._take(self._decoder.close(), now)
            self._label(self._last_utc or now, "", now)

    def _label(self, utc: float, mode: str, now: float) -> None:
        self.labels.append(SentLabel(GivenLabel(round(utc, 3), mode), now))


class _Clock:
    """The offset to UTC. The service saw none of these times, so it cannot know of a restart."""

    def __init__(self) -> None:
        self.track = 1
        self._suggested: float | None = None
        self._offset: float | None = None
        self._previous_start = math.inf
        self._openings: set[int] = set()  # digests of the messages with a fresh clock

    def suggest(self, offset: float | None) -> None:
        if offset is not None and offset != self._suggested:
            self._suggested = offset
            self._offset = offset

    def offset(self, samples: Samples, now: float) -> float:
        newest = samples.t.item(-1)
        if self._has_restarted(samples, now):
            self.track += 1
            self._offset = None
        self._previous_start = samples.t.item(0)
        self._offset = self._offset_for(newest, now)
        return self._offset

    def utc(self, t: float, now: float) -> float:
        return t + self._offset_for(t, now)

    def _offset_for(self, t: float, now: float) -> float:
        if self._offset is not None and is_utc(t + self._offset):
            return self._offset
        return 0.0 if is_utc(t) else round(now - t, 3)

    def _has_restarted(self, samples: Samples, now: float) -> bool:
        if not abs(samples.t.item(0)) < FRESH_CLOCK_S:
            return False
        digest = hash(samples.t.tobytes() + samples.xyz.tobytes())
        repeated = digest in self._openings
        self._openings.add(digest)
        newest = samples.t.item(-1)
        newest_first = abs(self._previous_start - newest) <= MAX_GAP_S
        if self._offset is None or repeated or newest_first:
            return False
        return now - (newest + self._offset) > LATE_S


def _messages(file: BinaryIO) -> Iterator[ShedMessage]:
    """As far as they are whole."""
    while len(record := file.read(_RECORD.size)) == _RECORD.size:
        arrived_utc, offset, size = _RECORD.unpack(record)
        payload = file.read(min(size, MAX_MESSAGE_BYTES))
        if len(payload) < size:
            return
        yield ShedMessage(payload, offset if math.isfinite(offset) else None, arrived_utc)
