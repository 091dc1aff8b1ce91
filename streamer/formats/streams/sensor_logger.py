"""Sensor Logger's batches, which mix sensors and may come out of order."""

from typing import Any

import msgspec
import numpy as np

from streamer.core.samples import Array
from streamer.formats.streams.readings import Readings, Stated
from streamer.formats.units import SI

REORDER_S = 2.5  # how long to wait for a missing message; the app sends one a second
MAX_WAITING = 32
MESSAGES_TO_REFUSE = 3
TOTAL, LINEAR, GRAVITY, UNCALIBRATED = ("totalacceleration", "accelerometer", "gravity", "accelerometeruncalibrated")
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

    def sensor(self, name: str) -> Array:
        """Rows of time in seconds, x, y and z."""
        flat: list[float | None] = []
        for entry in self.payload:
            if entry.name == name and type(values := entry.values) is Values:
                flat += entry.time / 1e9, values.x, values.y, values.z
        table = np.array(flat, np.float64).reshape(-1, 4)
        return table[~np.isnan(table).any(axis=1)] if np.isnan(table).any() else table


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
            self._waiting_since = now
        self.waiting[push.message_id] = push
        return self.release(now)

    def release(self, now: float) -> list[Readings]:
        found = []
        while self.waiting:
            first, overdue = (
                min(self.waiting),
                now - self._waiting_since >= REORDER_S or len(self.waiting) > MAX_WAITING,
            )
            if first != self._next and self._next is not None and not overdue:
                break
            found += self._read(self.waiting.pop(first))
            self._next = first + 1
        return found

    def _read(self, push: Push) -> list[Readings]:
        names = {entry.name for entry in push.payload}
        if "annotation" in names:
            self.annotations += [
                (entry.values.text, entry.time / 1e9)
                for entry in push.payload
                if entry.name == "annotation" and type(entry.values) is Values and type(entry.values.text) is str
            ]
        if not self._source:
            # The streams differ slightly in time and in calibration, so the choice is kept.
            choices = (TOTAL, {TOTAL}), (LINEAR, {LINEAR, GRAVITY}), (UNCALIBRATED, {UNCALIBRATED})
            self._source = next((source for source, needed in choices if needed <= names), "")
            self._without_gravity += bool(names - {"test"})
        if not self._source:
            return []
        table = push.sensor(self._source)
        if self._source == LINEAR:
            gravity = np.concatenate([self._gravity, push.sensor(GRAVITY)])
            if not len(gravity):
                return []
            gravity, self._gravity = gravity[gravity[:, 0].argsort()], gravity[-1:].copy()
            for axis in 1, 2, 3:
                table[:, axis] += np.interp(table[:, 0], gravity[:, 0], gravity[:, axis])
        return [Readings(table[:, 0], table[:, 1:].clip(-1e30, 1e30).astype(np.float32), _STATED[self._source])]
