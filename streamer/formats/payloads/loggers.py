"""JSON that names its axes: the product's own, phyphox's, SensorSpot's and home-made loggers'."""

import math
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from streamer.formats.hints import Hints
from streamer.formats.pauses import Pauses
from streamer.formats.payloads.converter import Converter
from streamer.formats.payloads.decoder import Decoded, Decoder
from streamer.formats.payloads.json_shapes import parse_document
from streamer.formats.payloads.readings import (
    Content,
    OtherSensor,
    Reading,
    Readings,
    Source,
    Stated,
    readings_of,
)
from streamer.formats.payloads.sources import Sources
from streamer.formats.payloads.start_times import StartTimes
from streamer.formats.payloads.text_lines import is_text, parse_lines
from streamer.formats.units.timebase import LastHeard

GATHER_S = 0.1  # single samples are passed on in batches, since each batch has a fixed cost
MAX_GATHERED = 1000
OTHERS_TO_REFUSE_S = 3.0  # of other sensors' messages, with no acceleration among them
MAX_FLOAT_DIGITS = 308  # a whole number with more does not fit

_decode_json = msgspec.json.Decoder().decode
_NO_TICKS = np.array([-math.inf])
_NUMBERS = frozenset((int, float))


def is_anything(payload: bytes) -> bool:
    """What no other format knows is tried as JSON, and then as lines of text."""
    return True


def parse_json(payload: bytes, columns: tuple[str, ...] = ()) -> Content:
    try:
        found = parse_document(_decode_json(payload), columns)
    except msgspec.DecodeError:
        if not is_text(payload):
            raise
        found = parse_lines(payload, columns)
    if type(found) is not Reading:
        return found
    if len(payload) < MAX_FLOAT_DIGITS and _NUMBERS.issuperset(map(type, found.values)):
        return found
    # It is checked alone, since among gathered samples a bad one would cost the others.
    checked = readings_of([[value] for value in found.values], found.stated)
    return found if len(checked.xyz) else checked


class JsonDecoder(Decoder):
    """The decoder of such JSON. It gathers single samples, and drops what is sent twice."""

    def __init__(self, hints: Hints) -> None:
        self._converter = Converter(hints)
        self._gathered: list[tuple[Any, ...]] = []
        self._gathered_stated = Stated()
        self._gathered_since = 0.0
        self._while_gathering = Decoded(waiting=True)
        self._last_ticks = _NO_TICKS
        self._last_x = 0.0
        self._pauses: Pauses | None = None
        self._source: Source = ()
        self._sources = Sources()
        self._start_times = StartTimes()
        self._has_samples = False
        self._has_total = False  # acceleration that its names do not call linear
        self._others_since = math.inf
        self._refusal = ""  # as last given

    @property
    def time_unit(self) -> str | None:
        timebase = self._converter.timebase
        return timebase.unit if timebase else None

    @property
    def pending(self) -> int:
        return len(self._gathered) + self._converter.pending

    def resume(self, last_heard: LastHeard) -> None:
        self._converter.last_heard = last_heard

    def to_seconds(self, ticks: float) -> float:
        if self._pauses:
            ticks = self._pauses.added_to(np.array([ticks])).item()
        timebase = self._converter.timebase
        return timebase.seconds_at(ticks) if timebase else ticks

    def feed(self, content: Reading | Readings | OtherSensor, now: float) -> Decoded:
        gathered = self._gathered
        if (
            type(content) is Reading
            and gathered
            and content.stated == self._gathered_stated
            and content.source == self._source
            and len(content.values) == len(gathered[0])
            and len(gathered) < MAX_GATHERED
        ):
            gathered.append(content.values)
            return self._while_gathering
        if isinstance(content, OtherSensor):
            return self._pass_over(content, now)
        if content.stated.linear and self._has_total:
            return self._unchanged()
        self._has_samples = True
        self._has_total = not content.stated.linear
        if content.source and (mixture := self._sources.mixture(content.source, now)):
            count = 1 if isinstance(content, Reading) else len(content.xyz)
            refused = Decoded(drops=[("invalid", count)], refusal=mixture)
            decoded = self.flush(math.inf).then(refused)
        elif isinstance(content, Reading):
            decoded = self._gather(content, now)
        else:
            decoded = self._take_batch(content, now)
        self._source = content.source
        self._refusal = decoded.refusal
        return decoded

    def _pass_over(self, other: OtherSensor, now: float) -> Decoded:
        self._others_since = min(self._others_since, now)
        if not self._has_samples and now - self._others_since >= OTHERS_TO_REFUSE_S:
            return Decoded(refusal=f"{other.complaint}: send the accelerometer's")
        return self._unchanged()

    def _unchanged(self) -> Decoded:
        """The answer to a message that is skipped."""
        return Decoded(refusal=self._refusal, waiting=self.pending > 0)

    def _take_batch(self, content: Readings, now: float) -> Decoded:
        content = self._with_pauses(content)
        fresh = self._without_repeats(content)
        batches = [self._take_gathered(), fresh] if self._gathered else [fresh]
        decoded = self._converter.convert(batches, now)
        if fresh is not content:
            decoded.drops = [*decoded.drops, ("duplicate", len(content.xyz) - len(fresh.xyz))]
        if content.stated.rate and self._start_times.in_doubt:
            decoded.refusal = self._check_start(content, now) or decoded.refusal
        decoded.end = content.end
        return decoded

    def _check_start(self, readings: Readings, now: float) -> str:
        ticks = readings.ticks
        stated = readings.stated
        if ticks is None or not len(ticks) or not stated.rate or stated.time_unit != "s":
            return ""
        return self._start_times.refusal(ticks.item(0), len(ticks) / stated.rate, now)

    def flush(self, now: float) -> Decoded:
        due_at = self._gathered_since + GATHER_S
        if self._gathered and now >= due_at:
            decoded = self._converter.convert([self._take_gathered()], due_at)
        else:
            decoded = Decoded()
        decoded = decoded.then(self._converter.flush(now))
        self._refusal = decoded.refusal
        return self._keep_gathering(decoded) if self._gathered else decoded

    def _gather(self, reading: Reading, now: float) -> Decoded:
        """Begin a new batch of single samples."""
        decoded = self._converter.convert([self._take_gathered()] if self._gathered else [], now)
        self._gathered = [reading.values]
        self._gathered_stated = reading.stated
        self._gathered_since = now
        return self._keep_gathering(decoded)

    def _keep_gathering(self, decoded: Decoded) -> Decoded:
        """Each further single sample gets the same answer, made once."""
        decoded.waiting = True
        self._while_gathering = Decoded(refusal=decoded.refusal, unit=decoded.unit, waiting=True)
        return decoded

    def _take_gathered(self) -> Readings:
        columns = list(zip(*self._gathered, strict=True))
        self._gathered = []
        return readings_of(columns, self._gathered_stated)

    def _with_pauses(self, readings: Readings) -> Readings:
        """A message goes by its own events, so a late one gets the times that it would have had."""
        pauses = readings.pauses or self._pauses
        if pauses is None or readings.ticks is None:
            return readings
        if self._pauses is None or pauses.latest_utc >= self._pauses.latest_utc:
            self._pauses = pauses
        return replace(readings, ticks=pauses.added_to(readings.ticks))

    def _without_repeats(self, readings: Readings) -> Readings:
        """phyphox can send its whole buffer each time: keep what its last message did not have."""
        ticks = readings.ticks
        if ticks is None or not len(ticks):
            return readings
        seen = self._last_ticks
        seen_x = self._last_x
        self._last_ticks = ticks
        self._last_x = readings.xyz.item(-1, 0)
        if not ticks.item(0) <= seen.item(-1) <= ticks.item(-1):
            return readings
        if len(ticks) > 1 and ticks.item(0) == ticks.item(1):
            return readings  # among shared stamps, repeats are told as they are spread
        same = np.flatnonzero((ticks == seen[-1]) & (readings.xyz[:, 0] == seen_x))
        if not len(same):
            return readings
        resent = ticks[: same[0] + 1]
        fresh = np.ones(len(ticks), bool)
        fresh[: len(resent)] = seen[np.searchsorted(seen[:-1], resent)] != resent
        # Its invalid samples are most likely among those that were counted before.
        return replace(readings, ticks=ticks[fresh], xyz=readings.xyz[fresh], invalid=0)
