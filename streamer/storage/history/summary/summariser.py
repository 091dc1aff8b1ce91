"""Brings the summary up to date where writes have outdated it."""

import math
import time

import msgspec

from streamer.core.limits import LABEL_GAP_S
from streamer.formats.wallclock import DAY_S
from streamer.storage.history.reader import LAYERS, History
from streamer.storage.history.summary.pieces import OpenLeg, packed, pieces_of
from streamer.timeline.entries import DiaryLeg, Timeline
from streamer.timeline.labels import LONGEST_OPEN_S, STRAY_S, label_spans
from streamer.timeline.spans import Span, touching, united, within

DAYS_AT_ONCE = 16  # in one transaction, for which other writers wait

_NEXT = """
    SELECT device, name, start, end FROM outdated JOIN devices ON id = device
    ORDER BY device <= ?, device LIMIT 1
"""
_EXTENT = """
    SELECT (SELECT start FROM spans WHERE device = ?1 AND layer = ?2 ORDER BY end LIMIT 1),
           (SELECT max(end) FROM spans WHERE device = ?1 AND layer = ?2)
"""


class Summariser:
    """The writer of the summary. Devices take turns, and each one's latest days come first."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._database = history.database
        self._last_device = 0

    def outdated(self) -> int:
        """The number of devices that wait."""
        return self._database.connection.execute("SELECT count(*) FROM outdated").fetchone()[0]

    def work(self, seconds: float) -> None:
        """Until all is up to date, or for about this long."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self.outdated():
            with self._database.transaction() as connection:
                if row := connection.execute(_NEXT, [self._last_device]).fetchone():
                    self._last_device, name, start, end = row
                    self._take_turn(row[0], name, Span(start, end))

    def _take_turn(self, device: int, name: str, outdated: Span) -> None:
        connection = self._database.connection
        saved = self._history.saved(name)
        still_open = [saved.checkpoint.leg, saved.checkpoint.hole] if saved else []
        bounds = self._bounds(device, [span for span in still_open if span])
        query = "DELETE FROM summaries WHERE device = ? AND day NOT BETWEEN ? AND ?"
        connection.execute(query, [device, bounds.start // DAY_S, bounds.end // DAY_S])
        connection.execute("DELETE FROM outdated WHERE device = ?", [device])
        connection.execute("DELETE FROM open_legs WHERE device = ?", [device])
        if not bounds.seconds:
            return
        if outdated.start <= bounds.start + STRAY_S:  # its first samples make earlier labels count
            outdated.start = bounds.start
        start = max(outdated.start - LABEL_GAP_S, bounds.start)
        end = min(outdated.end + LABEL_GAP_S, bounds.end)
        done = Span(0, 0)
        timeline = Timeline()
        if start < end:
            latest = Span(max(start, end - DAYS_AT_ONCE * DAY_S), end)
            done, timeline = self._summarise(device, name, latest, bounds)
            if start < done.start:
                query = "INSERT INTO outdated VALUES (?, ?, ?)"
                connection.execute(query, [device, start, done.start - LABEL_GAP_S])
        if saved and (leg := saved.checkpoint.leg):
            if not done.start <= leg.start < leg.end <= done.end:
                _, timeline = self._summarise(device, name, leg, bounds)
            content = msgspec.json.encode(self._open_leg(name, leg, timeline)).decode()
            connection.execute("INSERT INTO open_legs VALUES (?, ?)", [device, content])

    def _bounds(self, device: int, still_open: list[Span]) -> Span:
        """The time in which a diary counts the device's labels. It is empty with no samples."""
        connection = self._database.connection
        extents = [connection.execute(_EXTENT, [device, layer]).fetchone() for layer in LAYERS]
        stored = [Span(start, end) for start, end in extents if end is not None]
        for sampled in united([*stored, *still_open], across=math.inf):
            return Span(sampled.start - STRAY_S, max(sampled.end, time.time() + LONGEST_OPEN_S))
        return Span(-DAY_S, -DAY_S)

    def _summarise(self, device: int, name: str, span: Span, bounds: Span) -> tuple[Span, Timeline]:
        """Gives the whole days that it has done, and their timeline."""
        days = _whole_days(span)
        timeline = self._timeline(name, days)
        # A change can give a joined leg another mode, or let an open label reach further.
        near = timeline.touching(span.start, span.end)
        last = min(max([span.end, *(label.end for label in near.labels)]), bounds.end)
        (reached,) = united([Span(span.start, last), *near.legs], across=math.inf)
        if _whole_days(reached) != days:
            days = _whole_days(reached)
            timeline = self._timeline(name, days)
        timeline = timeline._replace(labels=within(timeline.labels, bounds.start, bounds.end))
        self._store(device, timeline, days)
        return days, timeline

    def _timeline(self, name: str, days: Span) -> Timeline:
        """With all the holes of the legs that reach out of these days."""
        read = Span(days.start - DAY_S / 2, days.end + DAY_S / 2)
        timeline = self._history.timeline(name, read.start, read.end)
        (needed,) = united([read, *touching(timeline.legs, days.start, days.end)])
        if needed == read:
            return timeline
        return self._history.timeline(name, needed.start, needed.end)

    def _store(self, device: int, timeline: Timeline, days: Span) -> None:
        connection = self._database.connection
        numbers = range(round(days.start / DAY_S), round(days.end / DAY_S))
        query = "DELETE FROM summaries WHERE device = ? AND day >= ? AND day < ?"
        connection.execute(query, [device, numbers.start, numbers.stop])
        pieces = pieces_of(timeline)
        rows = [
            (day, device, *packed(of_day, day * DAY_S))
            for day in numbers
            if (of_day := within(pieces, day * DAY_S, (day + 1) * DAY_S))
        ]
        connection.executemany("INSERT INTO summaries VALUES (?, ?, ?, ?)", rows)

    def _open_leg(self, name: str, leg: DiaryLeg, timeline: Timeline) -> OpenLeg:
        given = self._history.labels(name, leg.end)
        if not given:
            return OpenLeg.of(leg, [], timeline.labels)
        known = self._history.timeline(name, min(leg.start, *(label.start for label in given)))
        sampled = united([*known.sampled(), Span(leg.start, math.inf)])
        return OpenLeg.of(leg, label_spans(given, sampled), known.labels)


def _whole_days(span: Span) -> Span:
    return Span(math.floor(span.start / DAY_S) * DAY_S, math.ceil(span.end / DAY_S) * DAY_S)
