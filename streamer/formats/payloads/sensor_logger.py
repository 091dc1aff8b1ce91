"""Sensor Logger's pushes, which mix sensors and may come out of order."""

import math
import re
from typing import Any

import msgspec
import numpy as np

from streamer.core.samples import Array, Samples
from streamer.formats.extremes import bounded
from streamer.formats.hints import Hints
from streamer.formats.payloads.converter import Converter
from streamer.formats.payloads.decoder import Annotation, Decoded, Decoder
from streamer.formats.payloads.readings import Readings, Stated, readings_of
from streamer.formats.units.acceleration import SI

REORDER_S = 2.5  # how long to wait for a missing push; the app sends one a second
MAX_WAITING = 32
MAX_WAITING_ENTRIES = 100_000
MAX_RECORDINGS = 4  # of one phone, whose pushes can come mixed
MAX_ANNOTATIONS = 100  # in one push
PUSHES_TO_REFUSE = 3
HEAD_BYTES = 400

TOTAL = "totalacceleration"
LINEAR = "accelerometer"
GRAVITY = "gravity"
UNCALIBRATED = "accelerometeruncalibrated"
WATCH = "watch"  # Wear OS puts this before the phone's names
WRIST = "wrist motion"  # an Apple Watch's, with gravity in fields of its own
# The sensors that can give total acceleration, best first. Apple's may be in g, and a push does
# not say what it comes from.
_STATED = {
    TOTAL: Stated("s", SI),
    LINEAR: Stated("s", SI),
    UNCALIBRATED: Stated("s"),
    WATCH + TOTAL: Stated("s", SI),
    WATCH + LINEAR: Stated("s", SI),
    WATCH + UNCALIBRATED: Stated("s"),
    WRIST: Stated("s"),
}
_GRAVITY_FOR = {LINEAR: GRAVITY, WATCH + LINEAR: WATCH + GRAVITY}
_NO_GRAVITY = (
    "no gravity in the samples: in Sensor Logger, switch on Gravity as well as Accelerometer"
)


class Values(msgspec.Struct, rename="camel", gc=False):
    """The fields of an entry that are of use."""

    # In the app's order, which is the quickest to parse.
    z: float | None = None
    y: float | None = None
    x: float | None = None
    text: Any = None
    acceleration_x: float = math.nan
    acceleration_y: float = math.nan
    acceleration_z: float = math.nan
    gravity_x: float = math.nan
    gravity_y: float = math.nan
    gravity_z: float = math.nan

    def wrist_total(self) -> Values:
        return Values(
            x=self.acceleration_x + self.gravity_x,
            y=self.acceleration_y + self.gravity_y,
            z=self.acceleration_z + self.gravity_z,
        )


class SensorEntry(msgspec.Struct, gc=False):
    """One reading of one sensor."""

    name: str = ""
    time: float = 0.0  # nanoseconds since 1970
    values: Values | list[Any] | None = None


class Push(msgspec.Struct, rename="camel", gc=False):
    """One message of the app."""

    payload: list[SensorEntry]
    message_id: int | None = None
    session_id: str = ""
    device_id: str = ""

    def sensor(self, name: str, stated: Stated) -> Readings:
        """One sensor's entries, with their times in seconds."""
        x = []
        y = []
        z = []
        times = []
        is_wrist = name == WRIST
        for entry in self.payload:  # one loop is far quicker than a comprehension for each list
            if entry.name == name and type(values := entry.values) is Values:
                if is_wrist:
                    values = values.wrist_total()
                x.append(values.x)
                y.append(values.y)
                z.append(values.z)
                times.append(entry.time)
        readings = readings_of((x, y, z, times), stated)
        assert readings.ticks is not None
        readings.ticks = readings.ticks / 1e9
        return readings

    def annotations(self) -> list[Annotation]:
        found = [
            Annotation(entry.values.text, entry.time / 1e9)
            for entry in self.payload
            if entry.name == "annotation"
            and type(entry.values) is Values
            and type(entry.values.text) is str
        ]
        return found[-MAX_ANNOTATIONS:]


parse_push = msgspec.json.Decoder(Push).decode
_parse_top_level = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_opens_entries = re.compile(rb'"payload"\s*:\s*\[').match


def is_push(payload: bytes) -> bool:
    """The usual push is told without parsing."""
    at = payload.find(b'"payload"', 0, HEAD_BYTES)
    if at > 0 and _opens_entries(payload, at) and b'"name"' in payload:
        return True
    if at < 0 and len(payload) <= HEAD_BYTES:
        return False
    if payload.find(b'"messageId"', 0, HEAD_BYTES) < 0:
        return False
    try:
        return {"messageId", "payload"} <= _parse_top_level(payload).keys()
    except msgspec.DecodeError, UnicodeError, RecursionError:
        return False


def device_of(push: Push) -> str | None:
    if not push.device_id and len(push.payload) <= 1:
        return None  # the app's test button
    return push.device_id


class PushDecoder(Decoder):
    """The decoder of one phone's pushes. Each recording that the app starts is told afresh."""

    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        # By id, with the one last heard from at the end. An earlier one's pushes may come late.
        self._recordings: dict[str, _RecordingDecoder] = {}

    @property
    def time_unit(self) -> str:
        return "ns"

    @property
    def pending(self) -> int:
        return sum(recording.pending for recording in self._recordings.values())

    def to_seconds(self, ticks: float) -> float:
        return ticks / 1e9

    def feed(self, content: Push, now: float) -> Decoded:
        recordings = self._recordings
        if len(recordings) == 1 and content.session_id in recordings:
            return recordings[content.session_id].feed(content, now)
        recording = recordings.pop(content.session_id, None)
        earlier = Decoded()
        if recording is None:
            recording = _RecordingDecoder(self._hints)
            earlier = self._make_room(now)
        recordings[content.session_id] = recording
        decoded = earlier.then(recording.feed(content, now))
        decoded.waiting |= any(one.waiting for one in recordings.values())
        return decoded

    def flush(self, now: float) -> Decoded:
        decoded = Decoded()
        for recording in self._recordings.values():
            decoded = decoded.then(recording.flush(now))
        decoded.waiting |= any(one.waiting for one in self._recordings.values())
        return decoded

    def _make_room(self, now: float) -> Decoded:
        """What waits for a missing push goes before a new recording's samples."""
        decoded = Decoded()
        if len(self._recordings) >= MAX_RECORDINGS:
            decoded = self._recordings.pop(next(iter(self._recordings))).flush(math.inf)
        for recording in self._recordings.values():
            decoded = decoded.then(recording.stop_waiting(now))
        return decoded


class _RecordingDecoder:
    """The decoder of the pushes that share a session id."""

    def __init__(self, hints: Hints) -> None:
        self._converter = Converter(hints)
        self._queue = _ReorderQueue()
        self._sensors = _Sensors()

    @property
    def waiting(self) -> bool:
        return bool(self._queue.waiting)

    @property
    def pending(self) -> int:
        queued = sum(map(self._sensors.count_samples, self._queue.waiting.values()))
        return queued + self._converter.pending

    def feed(self, push: Push, now: float) -> Decoded:
        is_repeat = push.message_id in self._queue.waiting
        decoded = self._decode(self._queue.add(push, now), now)
        if is_repeat:
            decoded.drops = [*decoded.drops, ("duplicate", self._sensors.count_samples(push))]
        return decoded

    def flush(self, now: float) -> Decoded:
        decoded = self._decode(self._queue.release(now), now)
        return self._completed(decoded.then(self._converter.flush(now)))

    def stop_waiting(self, now: float) -> Decoded:
        return self._decode(self._queue.release(math.inf), now)

    def _decode(self, pushes: list[Push], now: float) -> Decoded:
        batches = []
        labels = []
        for push in pushes:
            readings = self._sensors.total_acceleration(push)
            if readings:
                batches.append(readings)
            if not readings or len(readings.xyz) < len(push.payload):
                labels += push.annotations()
        decoded = self._converter.convert(batches, now)
        decoded.labels = labels
        return self._completed(decoded)

    def _completed(self, decoded: Decoded) -> Decoded:
        if self._sensors.lack_gravity:
            decoded.refusal = _NO_GRAVITY
        if self._queue.waiting:
            decoded.waiting = True
        return decoded


class _ReorderQueue:
    def __init__(self) -> None:
        self.waiting: dict[int, Push] = {}
        self._next_id: int | None = None
        self._waiting_since = math.inf

    def add(self, push: Push, now: float) -> list[Push]:
        number = push.message_id
        if number is None or (self._next_id is not None and number < self._next_id):
            return [push]  # a repeat, or a late one that may fill a hole
        if not self.waiting:
            if self._next_id in (None, number):
                self._next_id = number + 1
                return [push]
            self._waiting_since = now
        self.waiting[number] = push
        return self.release(now)

    def release(self, now: float) -> list[Push]:
        pushes = []
        while self.waiting:
            first = min(self.waiting)
            if first != self._next_id and self._may_wait(now):
                break
            pushes.append(self.waiting.pop(first))
            self._next_id = first + 1
        return pushes

    def _may_wait(self, now: float) -> bool:
        entries = sum(len(push.payload) for push in self.waiting.values())
        has_room = len(self.waiting) <= MAX_WAITING and entries <= MAX_WAITING_ENTRIES
        return has_room and now - self._waiting_since < REORDER_S


class _Sensors:
    """The sensors differ slightly in time and in calibration, so the first choice is kept."""

    def __init__(self) -> None:
        self._chosen = ""
        self._useless_pushes = 0
        self._gravity: Samples | None = None  # of the last push that had any

    @property
    def lack_gravity(self) -> bool:
        return not self._chosen and self._useless_pushes >= PUSHES_TO_REFUSE

    def count_samples(self, push: Push) -> int:
        return sum(entry.name == self._chosen for entry in push.payload)

    def total_acceleration(self, push: Push) -> Readings | None:
        if not self._chosen:
            self._choose({entry.name for entry in push.payload})
        if not self._chosen:
            return None
        readings = push.sensor(self._chosen, _STATED[self._chosen])
        if gravity := _GRAVITY_FOR.get(self._chosen):
            return self._with_gravity(readings, push.sensor(gravity, readings.stated))
        return readings

    def _choose(self, names: set[str]) -> None:
        for sensor in _STATED:
            if {sensor, _GRAVITY_FOR.get(sensor, sensor)} <= names:
                self._chosen = sensor
                return
        if names - {"test"}:
            self._useless_pushes += 1

    def _with_gravity(self, linear: Readings, fresh: Readings) -> Readings | None:
        """A push uses its own gravity, so that it reads the same when late or repeated."""
        assert fresh.ticks is not None and linear.ticks is not None
        if len(fresh.ticks):
            gravity = Samples(fresh.ticks, bounded(fresh.xyz))
            self._gravity = gravity
        elif self._gravity:
            gravity = Samples(self._gravity.t[-1:], self._gravity.xyz[-1:])
        else:
            return None
        total = linear.xyz + _interpolated(gravity, linear.ticks)
        linear.xyz = bounded(total).astype(np.float32, copy=False)
        return linear


def _interpolated(samples: Samples, times: Array) -> Array:
    """The axes at these times, which are often their own."""
    t, xyz = samples
    if t.tobytes() == times.tobytes() and (t[1:] > t[:-1]).all():
        return xyz
    order = t.argsort()
    rising = t[order]
    return np.array([np.interp(times, rising, axis) for axis in xyz[order].T]).T
