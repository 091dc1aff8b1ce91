"""What the engine says. Each of these is also a JSON message, field for field."""

from enum import StrEnum
from typing import Any

import msgspec


class State(StrEnum):
    """Whether a device gives predictions."""

    WARMING_UP = "warming up"
    LIVE = "live"
    STALE = "stale"
    REFUSED = "refused"

    def __repr__(self) -> str:
        return repr(self.value)  # so that a printed status reads as its message does


class Result(msgspec.Struct, omit_defaults=True, gc=False):
    """A record whose fields read as attributes or as keys: `dict(result)` gives its message."""

    def keys(self) -> list[str]:
        return [name for name in self.__struct_fields__ if getattr(self, name) is not None]

    def __getitem__(self, name: str) -> Any:
        if name not in self.__struct_fields__:
            raise KeyError(name)
        return getattr(self, name)


class Prediction(Result):
    """The mode of the window that ends at `t`."""

    device: str
    t: float
    mode: str
    confidence: float
    family: str
    family_confidence: float
    raw: str
    probabilities: dict[str, float]
    base_mode: str | None = None
    utc: float | None = None


class ModeChange(Result):
    """A mode that had lasted long enough to act on at `t`. `previous` is the last such mode."""

    device: str
    mode: str
    previous: str | None
    t: float
    confidence: float
    utc: float | None = None


class Leg(Result):
    """A finished part of a track, in one mode."""

    device: str
    mode: str
    start: float
    end: float
    confidence: float
    coverage: float
    start_utc: float | None = None
    end_utc: float | None = None


class Revision(Result):
    """The legs that replace all of a device's in a span of time."""

    device: str
    from_utc: float
    to_utc: float
    legs: list[Leg]


class UnusableSpan(Result):
    """A hole, in the device's own time: a span with no usable window."""

    device: str
    start: float
    end: float
    reason: str


class Accuracy(Result):
    """The agreement with a device's labels. A learner is scored on stretches it has not seen."""

    label: str  # the current one, or ""
    windows: int
    right: float
    base_right: float | None = None
    learnt: dict[str, int] | None = None  # windows, by mode
    label_until_utc: float | None = None  # if the current label was given with an end


class Status(Result):
    """A device's state, the reason for it, and its losses."""

    device: str
    state: State
    reason: str
    rate: float
    samples: int
    gaps: int
    restarts: int
    dropped: dict[str, int]  # samples, by reason
    unit: str | None = None
    bad_messages: dict[str, int] | None = None
    accuracy: Accuracy | None = None
    worker: str | None = None
