"""Tells a clock that has restarted from samples that are late, where their times alone cannot.

The engine knows a restart by other samples at times that it remembers. For any other samples from
before the clock's time, the way in which they arrive decides. So it does for samples that jump
ahead, but only to a time long past: they are a backlog, or a new clock has run longer than the old.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from streamer.core.candidate import MEMORY_S, PATIENCE_S
from streamer.core.limits import MAX_GAP_S, TRACK_GAP_S
from streamer.formats.wallclock import is_utc

PACE_S = 8.0  # of keeping time, by which samples show that they are live
PACE = 0.75, 1.3  # their seconds for each of ours
JITTER_S = 2.0
SLACK_S = PATIENCE_S + JITTER_S
QUIET_S = 2.5  # with no more of a stream, after which it is judged as it stands
YOUNG_S = 120.0  # a clock that starts from zero is first heard within this
NEAR_S = 60.0  # before a clock's first sample: more likely overtaken than another clock's


class Verdict(Enum):
    """What a stream is."""

    UNDECIDED = auto()
    LATE = auto()  # or repeated
    RETRACES = auto()  # late or repeated at the pace of live samples, or else set far back
    AFTER_GAP = auto()  # the same clock goes on with it
    RESTART = auto()


class Clock(NamedTuple):
    """A device's clock as it stands."""

    opened: float
    last: float
    long_ago: float  # live samples have a later time than this
    idle_s: float  # since it last moved
    has_ended: bool


@dataclass(slots=True)
class Stream:
    """Samples in a row that do not follow on, and that have come while the clock stood."""

    first: float
    last: float
    has_samples: bool  # the device had already sent some for its first moment
    follows_samples: bool  # and for the second before it
    clock_last: float
    # Its last sample when it was first heard, and our time then and most recently.
    first_heard: float
    began_at: float
    heard_at: float
    repeated: bool = False  # the clock remembers some of these very samples
    differs: bool = False  # it remembers other samples for these times

    @property
    def seconds(self) -> float:
        return self.last - self.first

    @property
    def is_set_back(self) -> bool:
        """Whether it is in UTC, and so little behind that it will soon have caught up."""
        return is_utc(self.first) and self.clock_last - self.first <= TRACK_GAP_S

    def is_followed_by(self, t: float, clock: Clock) -> bool:
        return clock.last == self.clock_last and 0 < t - self.last <= PATIENCE_S + MAX_GAP_S


def judge(stream: Stream, clock: Clock, now: float, is_over: bool) -> Verdict:
    """If it `is_over`, no more of the stream is to be waited for."""
    if clock.last != stream.clock_last:
        return Verdict.LATE
    quiet_s = now - stream.heard_at
    if _is_restart(stream, clock, is_over or quiet_s >= QUIET_S):
        return Verdict.RETRACES if _retraces(stream, clock) else Verdict.RESTART
    if not is_over and quiet_s < _patience(stream, clock):
        return Verdict.UNDECIDED
    if stream.first > clock.last:
        return Verdict.AFTER_GAP
    return Verdict.LATE


def _keeps_time(stream: Stream, slack_s: float = 0.0) -> bool:
    """Whether samples come as they are measured. A backlog comes faster."""
    elapsed = stream.heard_at - stream.began_at
    gained = stream.last - stream.first_heard
    return PACE[0] * elapsed - slack_s <= gained <= PACE[1] * elapsed + slack_s


def _is_restart(stream: Stream, clock: Clock, is_quiet: bool) -> bool:
    if stream.is_set_back or (is_utc(stream.first) and stream.repeated):
        return False
    if stream.heard_at - stream.began_at >= PACE_S and _keeps_time(stream):
        return True
    if stream.repeated or is_utc(stream.first) or stream.seconds < PATIENCE_S - 0.1:
        return False
    if is_utc(clock.last):
        return True  # it has lost the time of day
    if stream.first >= clock.opened:  # it may be another recording, of a time long forgotten
        return stream.has_samples and clock.has_ended and stream.first < clock.last - MEMORY_S
    if _can_be_from_zero(stream, clock):
        return stream.last < clock.opened - JITTER_S
    is_young = stream.first <= clock.idle_s + YOUNG_S
    return is_quiet and is_young and stream.last < clock.opened - NEAR_S


def _retraces(stream: Stream, clock: Clock) -> bool:
    """Whether it goes over the device's own past in UTC, and nothing shows it to be new.

    Pace proves nothing there: old samples may be sent again at any. A clock that has been put
    right would show the present.
    """
    if stream.differs or not (is_utc(stream.first) and stream.first <= clock.last):
        return False
    is_own_past = stream.has_samples or stream.first >= clock.opened
    return is_own_past and stream.last < clock.long_ago


def _patience(stream: Stream, clock: Clock) -> float:
    """How long to wait for more of the stream, which could show that it has been measured anew."""
    if stream.repeated or (is_utc(stream.first) and not stream.has_samples):
        return 0.0
    if stream.is_set_back:  # the clock compares the first sample of each second
        return QUIET_S if stream.seconds < 1 and not stream.differs else 0.0
    if stream.first < clock.opened - NEAR_S and not is_utc(stream.first):
        return QUIET_S
    is_ahead = stream.first > clock.last
    has_caught_up = is_ahead and stream.last >= clock.long_ago
    if has_caught_up or not _keeps_time(stream, SLACK_S):
        return 0.0
    batch_s = stream.first_heard - stream.first
    fits_the_silence = stream.seconds <= PACE[1] * clock.idle_s + SLACK_S
    may_be_new = _can_be_from_zero(stream, clock) and not stream.follows_samples
    if fits_the_silence and (is_ahead or stream.has_samples or may_be_new):
        return QUIET_S + PACE[1] * batch_s
    return QUIET_S if batch_s <= SLACK_S else 0.0


def _can_be_from_zero(stream: Stream, clock: Clock) -> bool:
    """Whether a new clock can have counted this far since the old one stopped."""
    return stream.last <= clock.idle_s + JITTER_S
