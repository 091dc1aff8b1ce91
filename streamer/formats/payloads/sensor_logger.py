"""Sensor Logger's batches, which mix sensors and may come out of order."""

from typing import Any

import msgspec
import numpy as np

from streamer.formats.extremes import bounded
from streamer.formats.payloads.readings import Readings, Stated, readings_of
from streamer.formats.units.acceleration import SI

REORDER_S = 2.5  # how long to wait for a missing message; the app sends one a second
MAX_WAITING, MAX_WAITING_ENTRIES = 32, 100_000
MAX_ANNOTATIONS = 100  # in one message
MESSAGES_TO_REFUSE = 3
TOTAL, LINEAR, GRAVITY, UNCALIBRATED = (
    "totalacceleration",
    "accelerometer",
    "gravity",
    "accelerometeruncalibrated",
)
# The uncalibrated stream is in g on an iPhone, and the message does not say what it comes from.
_STATED = {TOTAL: Stated("s", SI), LINEAR: Stated("s", SI), UNCALIBRATED: Stated("s")}


class Values(msgspec.Struct, gc=False):
    x: float | None = None
    y: float | None = None
    z: float | None = None
    text: Any = None


class Entry(msgspec.Struct, gc=False):
    name: str = ""
    time: float = 0.0
    values: Values | list[Any] | None = None


class Push(msgspec.Struct, rename="camel", gc=False):
    payload: list[Entry]
    message_id: int | None = None
    session_id: str = ""
    device_id: str = ""

    def sensor(self, name: str, stated: Stated) -> Readings:
        own = [
            entry for entry in self.payload if entry.name == name and type(entry.values) is Values
        ]
        values: list[Any] = [entry.values for entry in own]
        axes = [one.x for one in values], [one.y for one in values], [one.z for one in values]
        nanoseconds, xyz, _, _ = readings_of([*axes, [entry.time for entry in own]], stated)
        assert nanoseconds is not None
        return Readings(nanoseconds / 1e9, xyz, stated)


decode_push = msgspec.json.Decoder(Push).decode


class Session:
    """One recording of one phone."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.waiting: dict[int, Push] = {}
        self.annotations: list[tuple[str, float]] = []
        self._next: int | None = None
        self._waiting_since = 0.0
        self._source = ""
        self._gravity = np.empty((0, 4))  # the latest reading
        self._without_gravity = 0

    @property
    def refusal(self) -> str:
        if self._source or self._without_gravity < MESSAGES_TO_REFUSE:
            return ""
        return "no gravity in the samples: in Sensor Logger, switch on Gravity as well as Accelerometer"

    def take(self, push: Push, now: float) -> list[Readings]:
        if push.message_id is None or (self._next is not None and push.message_id < self._next):
            return self._read(push)  # a repeat or a straggler, which the engine counts
        if not self.waiting:
            if push.message_id == self._next:
                self._next += 1
                return self._read(push)
            self._waiting_since = now
        self.waiting[push.message_id] = push
        return self.release(now)

    def release(self, now: float) -> list[Readings]:
        found = []
        while self.waiting:
            first, entries = (
                min(self.waiting),
                sum(len(push.payload) for push in self.waiting.values()),
            )
            full = len(self.waiting) > MAX_WAITING or entries > MAX_WAITING_ENTRIES
            overdue = full or now - self._waiting_since >= REORDER_S
            if first != self._next and self._next is not None and not overdue:
                break
            found += self._read(self.waiting.pop(first))
            self._next = first + 1
        return found

    def _read(self, push: Push) -> list[Readings]:
        if not self._source:
            names = {entry.name for entry in push.payload}
            # The streams differ slightly in time and in calibration, so the choice is kept.
            choices = (TOTAL, {TOTAL}), (LINEAR, {LINEAR, GRAVITY}), (UNCALIBRATED, {UNCALIBRATED})
            self._source = next((source for source, needed in choices if needed <= names), "")
            self._without_gravity += bool(names - {"test"})
        readings = push.sensor(self._source, _STATED[self._source]) if self._source else None
        if readings is None or len(readings.xyz) < len(push.payload):
            self.annotations += [
                (entry.values.text, entry.time / 1e9)
                for entry in push.payload
                if entry.name == "annotation"
                and type(entry.values) is Values
                and type(entry.values.text) is str
            ][-MAX_ANNOTATIONS:]
        if readings and self._source == LINEAR:
            readings = self._with_gravity(readings, push.sensor(GRAVITY, readings.stated))
        return [readings] if readings else []

    def _with_gravity(self, linear: Readings, fresh: Readings) -> Readings | None:
        assert fresh.ticks is not None and linear.ticks is not None
        gravity = np.concatenate(
            [self._gravity, np.column_stack([fresh.ticks, bounded(fresh.xyz)])]
        )
        if not len(gravity):
            return None
        gravity, self._gravity = gravity[gravity[:, 0].argsort()], gravity[-1:].copy()
        added = np.array(
            [np.interp(linear.ticks, gravity[:, 0], gravity[:, axis]) for axis in (1, 2, 3)]
        ).T
        return linear._replace(xyz=bounded(linear.xyz + added).astype(np.float32))
