"""Recognises a payload by its shape, and follows one device's stream of them."""

import math
from typing import Any

import msgspec
import numpy as np

from streamer.core.samples import Samples
from streamer.errors import StreamerError
from streamer.formats.hints import Hints
from streamer.formats.payloads.loggers import parse_document
from streamer.formats.payloads.native import MAGIC, decode_frame
from streamer.formats.payloads.readings import Reading, Readings, Stated, readings_of
from streamer.formats.payloads.scaling import Scaling
from streamer.formats.payloads.sensor_logger import Push, Session, decode_push
from streamer.formats.payloads.timing import Stamped, Unstamped

GATHER_S = 0.1  # single samples are passed on in batches, since each batch has a fixed cost
MAX_GATHERED = 1000

Message = Samples | Readings | Reading | Push | None
_decode_json = msgspec.json.Decoder().decode
_NUMBERS = frozenset((int, float))


def parse(payload: bytes) -> Message:
    """None for a message that is sound but holds no acceleration."""
    if payload[:4] == MAGIC:
        return decode_frame(payload)
    try:
        if payload.find(b'"payload"', 0, 400) > 0 and b'"name"' in payload:
            return decode_push(payload)
        document = _decode_json(payload)
        if type(document) is dict and "messageId" in document and "payload" in document:
            return decode_push(payload)
        return parse_document(document)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StreamerError(
            f"it is neither an ACC1 frame nor JSON of a known shape ({str(error)[:100]})"
        ) from None


class Decoder:
    """Gives samples in seconds and m/s². While `waiting`, it holds some back and `flush` must be called."""

    def __init__(self, hints: Hints) -> None:
        self._repeated = 0
        self.session: Session | None = None
        self._hints = hints
        self._gathered: list[tuple[Any, ...]] = []
        self._gathered_stated, self._gathered_since = Stated(), 0.0
        self._kind: object = None
        self._timing: Stamped | Unstamped = Stamped(None, 0.0)
        self._scaling = Scaling(None)
        self._last_tick, self._last_x = -math.inf, 0.0

    @property
    def settled(self) -> bool:
        """True, cheaply, in the usual case: nothing is held, refused, annotated or dropped."""
        session, timing, scaling = self.session, self._timing, self._scaling
        if (
            self._gathered
            or self._repeated
            or (session and (session.waiting or session.annotations))
        ):
            return False
        return (
            timing.proven
            and scaling.unit is not None
            and not (timing.held.dropped or scaling.held.dropped)
        )

    @property
    def waiting(self) -> bool:
        return bool(
            self._gathered or self._timing.waiting or (self.session and self.session.waiting)
        )

    @property
    def refusal(self) -> str:
        return (
            (self.session.refusal if self.session else "")
            or self._timing.refusal
            or self._scaling.refusal
        )

    @property
    def unit(self) -> str | None:
        return self._scaling.unit.name if self._scaling.unit else None

    def take_dropped(self) -> list[tuple[str, int]]:
        """Counts, since the last call, of samples said twice and of those whose time or unit was never told."""
        timing, scaling = self._timing.held, self._scaling.held
        if not (self._repeated or timing.dropped or scaling.dropped):
            return []
        dropped = [("duplicate", self._repeated), ("invalid", timing.dropped + scaling.dropped)]
        self._repeated = timing.dropped = scaling.dropped = 0
        return dropped

    def feed(self, message: Readings | Reading | Push, now: float) -> list[Samples]:
        if type(message) is Reading:
            return self._gather(message, now)
        found = self._pass_gathered(now) if self._gathered else []
        if type(message) is Push:
            if self.session is None or self.session.name != message.session_id:
                found += self._due(math.inf)
                self.session, self._kind = Session(message.session_id), None
            return found + self._convert_all(self.session.take(message, now), now)
        assert type(message) is Readings
        return found + self._convert(self._without_repeats(message), now)

    def flush(self, now: float) -> list[Samples]:
        """What has waited long enough. An infinite `now` ends the stream."""
        found = self._due(now)
        if now == math.inf:
            self._timing.held.dropped += self._timing.held.count + self._scaling.held.count
        return found

    def _due(self, now: float) -> list[Samples]:
        found = []
        if self._gathered and now - self._gathered_since >= GATHER_S:
            found += self._pass_gathered(min(now, self._gathered_since + GATHER_S))
        if self.session and self.session.waiting:
            found += self._convert_all(self.session.release(now), now)
        if now < math.inf and self._timing.waiting:
            found += self._scaled(self._timing.flush(now))
        return found

    def _gather(self, reading: Reading, now: float) -> list[Samples]:
        values, gathered = reading.values, self._gathered
        if not _NUMBERS.issuperset(map(type, values)):
            checked = readings_of([[value] for value in values], reading.stated)
            if not len(checked.xyz):
                return []
        found = []
        if gathered and (
            reading.stated != self._gathered_stated
            or len(values) != len(gathered[0])
            or len(gathered) >= MAX_GATHERED
        ):
            found = self._pass_gathered(now)
        if not self._gathered:
            self._gathered_stated, self._gathered_since = reading.stated, now
        self._gathered.append(values)
        return found

    def _pass_gathered(self, now: float) -> list[Samples]:
        gathered, self._gathered = self._gathered, []
        return self._convert(
            readings_of(list(zip(*gathered, strict=True)), self._gathered_stated), now
        )

    def _without_repeats(self, readings: Readings) -> Readings:
        """phyphox can send its whole buffer each time: keep what follows the last sample that was seen."""
        ticks, xyz = readings.ticks, readings.xyz
        if ticks is None or not len(ticks):
            return readings
        last_tick, last_x, self._last_tick, self._last_x = (
            self._last_tick,
            self._last_x,
            ticks.item(-1),
            xyz.item(-1, 0),
        )
        if ticks.item(0) <= last_tick <= self._last_tick and len(
            same := np.flatnonzero((ticks == last_tick) & (xyz[:, 0] == last_x))
        ):
            seen = int(same[0]) + 1
            self._repeated += seen
            return readings._replace(ticks=ticks[seen:], xyz=xyz[seen:])
        return readings

    def _convert_all(self, batches: list[Readings], now: float) -> list[Samples]:
        return [samples for readings in batches for samples in self._convert(readings, now)]

    def _convert(self, readings: Readings, now: float) -> list[Samples]:
        ticks, xyz, stated, _ = readings
        if not len(xyz):
            return []
        if self._kind != (kind := (ticks is None, stated if ticks is None else stated[:2])):
            hints, self._kind = self._hints, kind
            lost = sum(
                held.count + held.dropped for held in (self._timing.held, self._scaling.held)
            )
            self._scaling = Scaling(stated.unit or hints.unit)
            self._scaling.held.dropped = lost
            if ticks is None:
                self._timing = Unstamped(stated.rate or hints.rate, now)
            else:
                self._timing = Stamped(stated.time_unit or hints.time_unit, now)
        return self._scaled(self._timing.time(ticks, xyz, now))  # type: ignore[arg-type]

    def _scaled(self, timed: Samples | None) -> list[Samples]:
        scaled = timed and self._scaling.scale(timed)
        return [scaled] if scaled else []
