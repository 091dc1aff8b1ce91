"""What the engine knows about each device's stream, and how to say it."""

from enum import IntEnum

import numpy as np

from streamer.core.jit import Record
from streamer.core.limits import MAX_RATE_HZ, MIN_RATE_HZ, NO_SAMPLES

DROP_REASONS = ("duplicate", "late", "isolated", "invalid")
COUNTERS = ("received", "used", "gaps", "restarts", *DROP_REASONS)

# A segment is a part of a track with no gap; the field counts them.
HEALTH = np.dtype(
    [
        ("condition", "i8"),
        ("fault", "i8"),  # the last refusal since the last usable window, or 0
        ("segment", "i8"),
        ("rate", "f8"),
        ("gravity", "f8"),
        *((name, "i8") for name in COUNTERS),
    ],
    align=True,
)


class Condition(IntEnum):
    """The reason that a device gives predictions or does not. Refusals come last."""

    WARMING_UP = 0
    LIVE = 1
    ENDED = 2
    TOO_SLOW = 3
    TOO_FAST = 4
    NO_GRAVITY = 5
    WRONG_UNIT = 6
    FROZEN = 7

    @property
    def refused(self) -> bool:
        return self >= Condition.TOO_SLOW


_HOLE_REASONS = {
    Condition.TOO_SLOW: "rate too slow",
    Condition.TOO_FAST: "rate too fast",
    Condition.NO_GRAVITY: "no gravity",
    Condition.WRONG_UNIT: "wrong unit",
    Condition.FROZEN: "frozen sensor",
}


def hole_reason(fault: int) -> str:
    return _HOLE_REASONS.get(Condition(fault), NO_SAMPLES)


def explain(health: Record, window_s: float) -> str:
    """Why a device gives no predictions, and what to do about it. Empty for a live one."""
    rate = f"the sample rate is {health['rate']:.4g} Hz"
    mean = f"their mean is {health['gravity']:.2f}, not about 9.8"
    reasons = {
        Condition.WARMING_UP: f"a prediction needs {window_s:g} s of samples without a gap",
        Condition.LIVE: "",
        Condition.ENDED: "the stream has ended",
        Condition.TOO_SLOW: (
            f"{rate}, too slow: sample at {MIN_RATE_HZ} Hz or more, with time in seconds"
        ),
        Condition.TOO_FAST: (
            f"{rate}, too fast: sample at {MAX_RATE_HZ} Hz or less, with time in seconds"
        ),
        Condition.NO_GRAVITY: (
            f"no gravity in the samples ({mean}): use total acceleration, in m/s²"
        ),
        Condition.WRONG_UNIT: (
            "the samples are far larger than gravity: use m/s², or state the right unit"
        ),
        Condition.FROZEN: "the sensor gives one value again and again: restart it or its app",
    }
    return reasons[Condition(health["condition"])]
