"""What the engine gives for a batch."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamer.core.clock import Runs
from streamer.core.limits import MAX_GAP_S
from streamer.core.samples import Array, Samples
from streamer.engine.results import Leg, ModeChange, Prediction, UnusableSpan


class TrackStart(NamedTuple):
    """The first sample of a new track."""

    row: int
    t: float
    before: float  # the device's sample before it
    restarted: bool  # the two are not on one clock, or there was none before


class Gap(NamedTuple):
    """A gap inside a track, between two samples."""

    row: int
    before: float
    after: float


class SetAside(NamedTuple):
    """Samples in a row that did not follow on from their device's clock."""

    row: int
    track: int  # the device's at the time
    samples: Samples
    repeated: bool  # the clock remembers some of these very samples
    differs: bool  # it remembers other samples for these times


class Accepted(NamedTuple):
    """Samples in a row that the engine has used."""

    row: int
    track: int
    samples: Samples


@dataclass(slots=True)
class Output:
    """The results of a batch, or of a part of one. Times are on the devices' own clocks."""

    predictions: list[Prediction] = field(default_factory=list)
    legs: list[Leg] = field(default_factory=list)
    holes: list[UnusableSpan] = field(default_factory=list)
    # A new track, or a device that is back, gives its mode even if that is the previous one.
    settled: list[ModeChange] = field(default_factory=list)
    # Only a part has these.
    gaps: list[Gap] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    runs: Runs | None = None
    next_track: TrackStart | None = None  # what follows this part

    def add(self, later: Output) -> None:
        self.predictions += later.predictions
        self.legs += later.legs
        self.holes += later.holes
        self.settled += later.settled

    def accepted(self) -> Iterator[Accepted]:
        if self.runs is None:
            return
        runs, t, xyz = self.runs
        columns = (runs[name].tolist() for name in ("row", "track", "start", "end"))
        for row, track, start, end in zip(*columns, strict=True):
            yield Accepted(row, track, Samples(t[start:end], xyz[start:end]))


def samples_of(nodes: Array) -> Samples:
    return Samples(nodes["t"].copy(), np.stack([nodes["x"], nodes["y"], nodes["z"]], axis=1))


def set_aside_of(nodes: Array) -> list[SetAside]:
    """Cuts the nodes wherever one does not follow on from the last."""
    t, xyz = samples_of(nodes)
    steps = np.diff(t)
    is_cut = (steps <= 0) | (steps > MAX_GAP_S)
    tags = nodes[["row", "track", "repeated", "differs"]]
    is_cut |= tags[1:] != tags[:-1]
    starts = np.append(0, np.flatnonzero(is_cut) + 1)
    bounds = pairwise([*starts.tolist(), len(nodes)])
    parts = []
    for tag, (start, end) in zip(tags[starts].tolist(), bounds, strict=True):
        row, track, repeated, differs = tag
        samples = Samples(t[start:end], xyz[start:end])
        parts.append(SetAside(row, track, samples, bool(repeated), bool(differs)))
    return parts
