"""Tells a clock that has restarted from samples that are late, where their times alone cannot.

The engine knows a restart by other samples at times that it remembers. For any other samples from
before the clock's time, the way in which they arrive decides.
"""

from dataclasses import dataclass
from typing import NamedTuple

from streamer.core.candidate import MEMORY_S, PATIENCE_S
from streamer.core.limits import MAX_GAP_S, TRACK_GAP_S
from streamer.formats.wallclock import is_utc

PACE_S = 8.0  # of keeping time, by which samples show that they are live
PACE = 0.75, 1.3  # their seconds for each of ours
JITTER_S = 2.0
YOUNG_S = 120.0  # a clock that starts from zero is first heard within this
NEAR_S = 60.0  # before a clock's first sample: more likely overtaken than another clock's


class Clock(NamedTuple):
    """A device's clock as it stands."""

    opened: float
    last: float
    idle_s: float  # since it last moved
    has_ended: bool


@dataclass(slots=True)
class Stream:
    """Samples in a row from before the clock's time, which have come while the clock stood."""

    first: float
    last: float
    repeated: bool
    has_samples: bool  # the device had already sent some for its first moment
    clock_last: float
    # Its last sample when it was first heard, and our time then and most recently.
    first_heard: float
    began_at: float
    heard_at: float

    def is_followed_by(self, t: float, clock: Clock) -> bool:
        return clock.last == self.clock_last and 0 < t - self.last <= PATIENCE_S + MAX_GAP_S


def keeps_time(seconds: float, elapsed: float) -> bool:
    """Whether samples come as they are measured. A backlog comes faster."""
    return elapsed >= PACE_S and PACE[0] * elapsed <= seconds <= PACE[1] * elapsed


def is_restart(stream: Stream, clock: Clock, is_over: bool) -> bool:
    """If it `is_over`, no more of the stream is to be waited for."""
    if clock.last != stream.clock_last:
        return False
    if is_utc(stream.first) and clock.last - stream.first <= TRACK_GAP_S:
        return False  # it was set back a little, and will soon have caught up
    if is_utc(stream.first) and stream.repeated:
        return False
    if keeps_time(stream.last - stream.first_heard, stream.heard_at - stream.began_at):
        return True
    if stream.repeated or is_utc(stream.first) or stream.last - stream.first < PATIENCE_S - 0.1:
        return False
    if is_utc(clock.last):
        return True  # it has lost the time of day
    if stream.first >= clock.opened:  # it may be another recording, of a time long forgotten
        return stream.has_samples and clock.has_ended and stream.first < clock.last - MEMORY_S
    if stream.last <= clock.idle_s + JITTER_S:  # it can have counted from zero in the silence
        return stream.last < clock.opened - JITTER_S
    is_young = stream.first <= clock.idle_s + YOUNG_S
    return is_over and is_young and stream.last < clock.opened - NEAR_S


def may_be_restart(stream: Stream, clock: Clock) -> bool:
    """Whether more of the stream could show it to be one, and so give its samples another UTC."""
    if clock.last != stream.clock_last or stream.repeated or is_utc(stream.first):
        return False
    most = PACE[1] * (stream.heard_at - stream.began_at) + PATIENCE_S + JITTER_S
    return stream.first < clock.opened - NEAR_S or stream.last - stream.first <= most
