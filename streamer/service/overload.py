"""The rule that tells an overload from a burst, or from a queue that is being worked off."""

from enum import Enum, auto
from typing import NamedTuple

from streamer.core.lag import CHANGE_S

TICKS_TO_START = 2  # a burst is not an overload
# Shares of the time that is spent working.
BUSY = 0.95
CALM = 0.88
LAG_S = 2.0
LAG_RISE_S = 0.05
GAP_SHARE = 0.02  # of the messages; a broker that drops some leaves gaps
READING_TO_SERVING = 3  # the ratio of their times past which no more is shed


class Tick(NamedTuple):
    """What was measured over about a second."""

    reading: float = 0.0  # the share of the time spent reading messages
    serving: float = 0.0  # and serving them
    always_full: bool = False  # more was waiting after every batch
    messages: int = 0
    new_gaps: int = 0
    lag_s: float = 0.0
    lag_before_s: float = 0.0
    catching_up: bool = False  # the devices' clocks gain on real time, or are expected to
    shedding: bool = False

    @property
    def busy(self) -> float:
        return self.reading + self.serving


class Action(Enum):
    """What to do after a tick."""

    KEEP = auto()
    SHED = auto()
    READMIT = auto()


def seems_behind(tick: Tick) -> bool:
    """Catching up is busy too, but then the lag falls."""
    lag_falls = tick.lag_s < tick.lag_before_s - CHANGE_S
    if tick.always_full and not lag_falls:
        return True
    lag_rises = tick.lag_s > max(LAG_S, tick.lag_before_s + LAG_RISE_S)
    loses_messages = tick.new_gaps > GAP_SHARE * tick.messages
    return tick.busy > BUSY and (lag_rises or loses_messages)


def is_behind(tick: Tick) -> bool:
    # A shed device's messages must still be read, so shedding more would then gain little.
    mostly_reading = tick.shedding and tick.reading > READING_TO_SERVING * tick.serving
    return seems_behind(tick) and not tick.catching_up and not mostly_reading


def choose_action(tick: Tick, ticks_behind: int, settled: bool) -> Action:
    """`ticks_behind` counts those in a row up to this. `settled`: the last change has had time."""
    if ticks_behind >= (1 if tick.shedding else TICKS_TO_START):
        return Action.SHED
    if tick.shedding and settled and tick.busy < CALM and tick.lag_s < LAG_S:
        return Action.READMIT
    return Action.KEEP
