"""What comes of smoothing a model's answers, by a filter or by a switching rule."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from streamer.core.jit import Record, kernel
from streamer.core.samples import Array

NO_MODE = -1  # before a track's first window
DECISION = np.dtype(
    [
        ("row", "i8"),
        ("t", "f8"),
        ("mode", "i8"),
        ("confidence", "f8"),
        ("family", "i8"),
        ("family_confidence", "f8"),
        ("raw", "i8"),
    ]
)


class Smoothed(NamedTuple):
    """The smoothed answers, a row for each window."""

    decisions: Array
    probabilities: Array
    odds: Array | None = None  # from a filter: of the mode and of its family, before calibration


class Decider(Protocol):
    """The stage that turns every device's evidence into decisions."""

    @property
    def memory(self) -> list[Array]:
        """The arrays, a row a device, that hold all that it remembers."""
        ...

    def smooth(self, windows: Array, evidence: Array) -> Smoothed: ...

    def copy_from(self, other: Self, source: int, row: int) -> None:
        """Give `row` the state that `source` has in the other."""


@kernel
def record_decision(
    decision: Record, window: Record, mode: int, family: Array, evidence: Array
) -> None:
    """Fill in all but the confidence."""
    decision.row = window.row
    decision.t = np.rint(window.t * 1e6) / 1e6
    decision.mode = mode
    decision.family = family[mode]
    decision.raw = largest(evidence)


@kernel
def largest(values: Array) -> int:
    best = 0
    for i in range(len(values)):
        if values[i] > values[best]:
            best = i
    return best
