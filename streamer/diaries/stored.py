"""The timelines that a diary needs from the history."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from streamer.diaries.parts import parts_of
from streamer.diaries.table import DeviceTimeline, Query
from streamer.diaries.times import ALL_TIME
from streamer.diaries.trips import find_trips
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device
from streamer.formats.wallclock import DAY_S
from streamer.storage.history.reader import History, has_history
from streamer.storage.state import state_folder
from streamer.timeline.entries import Timeline
from streamer.timeline.labels import STRAY_S
from streamer.timeline.spans import Span, touching, united, within

MARGIN_S = 1.25 * DAY_S  # longer than any day, so that a day that the period touches is whole


def open_history(state: Path | None, query: Query) -> History:
    """It makes none, and checks that the devices asked for are in it."""
    folder = state_folder(state)
    if not has_history(folder):
        raise StreamerError(
            f"there is no history in {folder}: "
            "give the --state of `streamer run`, or name some recordings"
        )
    history = History(folder)
    with history.database.explaining():
        for device in query.devices:
            if checked_device(device) not in history:
                raise StreamerError(
                    f"there is no device {device[:40]!r} in the history: "
                    "`streamer diary --by day` shows them all"
                )
    return history


def stored_timelines(history: History, query: Query) -> Iterator[DeviceTimeline]:
    with history.database.explaining():
        for device in query.devices or history.devices():
            yield DeviceTimeline(device, _timeline_around(history, device, query))


def _timeline_around(history: History, device: str, query: Query) -> Timeline:
    """So much of it that a row is the same, whatever period it is asked for in."""
    period = query.period
    margin = MARGIN_S + query.stay_s
    read = Span(period.start - margin, period.end + margin)
    while True:
        timeline = _without_stray_labels(history.timeline(device, read.start, read.end))
        needed = _needed(timeline, query)
        if read.start <= needed.start and needed.end <= read.end:
            return timeline
        margin *= 2
        read = Span(min(read.start, needed.start - margin), max(read.end, needed.end + margin))


def _without_stray_labels(timeline: Timeline) -> Timeline:
    """A label in the future, or long before any sample, would stretch the diary over years."""
    sampled = Timeline(timeline.legs, timeline.holes).extent()
    if sampled is None:
        return timeline._replace(labels=[])
    latest = max(sampled.end, time.time())
    return timeline._replace(labels=within(timeline.labels, sampled.start - STRAY_S, latest))


def _needed(timeline: Timeline, query: Query) -> Span:
    """The period with all that reaches out of it, and a stay on each side."""
    period = query.period
    if period == ALL_TIME:
        return period
    whole: list[Sequence[Span]] = [*timeline]
    if query.by != "leg":
        whole.append(find_trips(parts_of(timeline), query.stay_s))
    reached = [span for spans in whole for span in touching(spans, period.start, period.end)]
    (needed,) = united([period, *reached], across=math.inf)
    return Span(needed.start - query.stay_s, needed.end + query.stay_s)
