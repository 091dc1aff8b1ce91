"""The time, in UTC, for which each device's samples have come."""

import bisect
import math
from dataclasses import dataclass, field

from streamer.core.limits import EARLIEST_UTC, LATEST_UTC, MIN_RATE_HZ
from streamer.engine.engine import Engine
from streamer.formats.wallclock import DAY_S
from streamer.service.device import Device
from streamer.storage.history.reader import History
from streamer.timeline.spans import Span, by_end, touching, united

STEP_S = 1.2 / MIN_RATE_HZ  # spans that are closer than this miss no sample
MAX_SPANS = 5000  # of one device; the history has the older ones
MAX_DAYS_AT_ONCE = 8


@dataclass(slots=True)
class _Known:
    spans: list[Span] = field(default_factory=list)
    days: set[int] = field(default_factory=set)  # that have been read from the history


class Received:
    """The spans that have samples. It knows the recent ones itself, and asks the history."""

    def __init__(self, engine: Engine, history: History) -> None:
        self._engine = engine
        self._history = history
        self._known: dict[Device, _Known] = {}
        self._segment_starts: dict[Device, float] = {}  # of the live samples since their last gap

    def begin_segment(self, device: Device, start: float) -> None:
        self._segment_starts[device] = start

    def end_segment(self, device: Device, end: float) -> None:
        if device in self._segment_starts:
            self.add(device, Span(self._segment_starts.pop(device), end))

    def add(self, device: Device, span: Span) -> None:
        known = self._known.setdefault(device, _Known())
        spans = known.spans
        first = bisect.bisect_right(spans, span.start - STEP_S, key=by_end)
        near = touching(spans, span.start - STEP_S, span.end + STEP_S)
        spans[first : first + len(near)] = united([*near, span], across=STEP_S)
        if len(spans) > MAX_SPANS:
            del spans[: MAX_SPANS // 2]
            known.days.clear()

    def between(self, device: Device, start: float, end: float) -> list[Span]:
        """Those that touch this time, whole."""
        if device.has_history:
            self._read_days(device, start, end)
        known = self._known.get(device)
        spans = list(touching(known.spans, start - STEP_S, end + STEP_S)) if known else []
        if device in self._segment_starts:
            last = self._engine.last(device.row) + device.utc_offset
            first = self._segment_starts[device]
            spans.append(Span(first, max(first, last)))
        return united(spans, across=STEP_S)

    def newest(self, device: Device) -> float:
        """The last live sample. -inf if there is none."""
        return self._engine.last(device.row) + device.utc_offset if device.has_clock else -math.inf

    def forget(self, device: Device) -> None:
        self._known.pop(device, None)
        self._segment_starts.pop(device, None)

    def _read_days(self, device: Device, start: float, end: float) -> None:
        known = self._known.setdefault(device, _Known())
        first = int(_believable(start) // DAY_S)
        days = range(first, int(_believable(end) // DAY_S) + 1)
        for day in days[-MAX_DAYS_AT_ONCE:]:
            if day not in known.days:
                timeline = self._history.timeline(device.name, day * DAY_S, (day + 1) * DAY_S)
                known.spans = united([*known.spans, *timeline.sampled()], across=STEP_S)
                known.days.add(day)


def _believable(utc: float) -> float:
    return min(max(utc, EARLIEST_UTC), LATEST_UTC)
