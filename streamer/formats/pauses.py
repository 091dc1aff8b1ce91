"""phyphox's time stands still in a pause. Its list of events says how long each one was."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.formats.extremes import HUGE


class Event(NamedTuple):
    """A START, PAUSE or CLEAR."""

    name: str
    t: float  # experiment time
    utc: float


class Pauses(NamedTuple):
    """A map from experiment time to a time that runs on through pauses."""

    starts: list[float]  # in experiment time
    paused: list[float]  # the seconds of pause before each start
    utc_offset: float  # of the time that runs on
    latest_utc: float  # of the last start

    def added_to(self, t: Array) -> Array:
        if len(self.starts) == 1:
            return t
        return t + np.take(self.paused, np.searchsorted(self.starts[1:], t, "right"))


def pauses_of(events: Iterable[Event]) -> Pauses | None:
    """Those since the experiment was last cleared. None if it has not been started since.

    >>> pauses = pauses_of([Event("START", 0, 100), Event("START", 5, 135)])
    >>> pauses.added_to(np.array([4.0, 5.0])).tolist()
    [4.0, 35.0]
    """
    starts: list[Event] = []
    for event in events:
        if event.name == "CLEAR":
            starts = []
        elif event.name == "START" and math.hypot(event.t, event.utc) < HUGE:
            if starts and event.t < starts[-1].t:
                starts = []
            starts.append(event)
    if not starts:
        return None
    offsets = [start.utc - start.t for start in starts]
    paused = [0.0]
    for before, after in itertools.pairwise(offsets):
        # If the phone's clock was set back meanwhile, time must still not run backwards.
        paused.append(paused[-1] + max(after - before, 0))
    return Pauses([start.t for start in starts], paused, offsets[0], starts[-1].utc)
