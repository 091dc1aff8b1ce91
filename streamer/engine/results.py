"""What the engine says. Each of these is also a JSON message, field for field."""

from typing import Any

import msgspec


class Result(msgspec.Struct, omit_defaults=True, gc=False):
    """Fields read as attributes or as keys, so `dict(result)` gives the message."""

    def keys(self) -> list[str]:
        return [name for name in self.__struct_fields__ if getattr(self, name) is not None]

    def __getitem__(self, name: str) -> Any:
        if name not in self.__struct_fields__:
            raise KeyError(name)
        return getattr(self, name)


class Prediction(Result):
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


class Leg(Result):
    device: str
    mode: str
    start: float
    end: float
    confidence: float
    coverage: float
    start_utc: float | None = None
    end_utc: float | None = None


class Accuracy(Result):
    """Against the device's labels. With a learner, each stretch is scored as if it had not been learnt from."""

    label: str  # the current one, or ""
    windows: int
    right: float
    base_right: float | None = None
    learnt: dict[str, int] | None = None  # windows, by mode


class Status(Result):
    device: str
    state: str  # warming up, live, stale or refused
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
