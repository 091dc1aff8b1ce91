"""The changes by which a history is written. Each is also JSON, for a dashboard's own history."""

import msgspec

from streamer.timeline.entries import DiaryLeg, Hole
from streamer.timeline.labels import GivenLabel


class _Change(msgspec.Struct, tag=True, omit_defaults=True, gc=False):
    device: str


class Checkpoint(_Change):
    """A device as it is now: its state, its clock, and what is still open on its timeline."""

    heard: float  # UTC, of its last message
    state: str
    reason: str
    offset: float  # UTC less the device's time
    opened: float  # the first and the last time on its present clock
    last: float
    leg: DiaryLeg | None = None
    hole: Hole | None = None  # since its last usable window
    published: float = 0.0  # UTC, up to which `leg` messages have gone out
    time_unit: str | None = None  # of its own stamps


class Classified(_Change):
    """Finished legs and holes from the live samples. They replace any in their time."""

    legs: list[DiaryLeg] = []
    holes: list[Hole] = []


class Revised(_Change):
    """What late samples gave. It replaces what late samples gave for that time before."""

    legs: list[DiaryLeg]
    samples: list[Hole]  # the time that they cover, with a reason where they were not usable


class Labelled(_Change):
    """A label was given."""

    label: GivenLabel
    # Of an open label that is relayed: how far it has held so far. A dashboard with `--keep`
    # may lack the samples and the labels that would tell it.
    held_until: float | None = None


class Erased(_Change):
    """The device's owner has withdrawn."""


Change = Checkpoint | Classified | Revised | Labelled | Erased
