"""What waits to be written, kept by device and in order."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from streamer.engine.results import Leg, Prediction
from streamer.storage.recordings import layout
from streamer.storage.recordings.lines import TrackSamples
from streamer.storage.recordings.shed import ShedMessage

ITEM_BYTES = 600  # of the Python objects around the data
SAMPLE_BYTES = 20

Recordable = TrackSamples | Prediction | Leg | ShedMessage


def size_of(item: Recordable) -> int:
    """Roughly the memory that it holds."""
    if type(item) is ShedMessage:
        return ITEM_BYTES + len(item.payload)
    if type(item) is TrackSamples:
        return ITEM_BYTES + SAMPLE_BYTES * len(item.samples.t)
    return ITEM_BYTES


class OpenPart(NamedTuple):
    """The file that a capture's items of one type go to."""

    day: str
    path: Path


class Waiting:
    """A capture's items of one type that are not on disk yet, and their size."""

    __slots__ = ("items", "size")

    def __init__(self) -> None:
        self.items: list[Any] = []
        self.size = 0


class OpenCapture:
    """A capture that is being written, with its items that are not on disk yet."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.name = layout.new_capture_name()
        self.parts: dict[type, OpenPart] = {}
        self.waiting: defaultdict[type, Waiting] = defaultdict(Waiting)
        self.ended = False
        self.failing = False
        self.written_at = 0.0

    def first(self, kind: type, most_bytes: int) -> Waiting:
        """At least one. After a failure only that one, so that a full disk wastes little work."""
        waiting = self.waiting[kind]
        if waiting.size <= most_bytes and not self.failing:
            return waiting
        taken = Waiting()
        for item in waiting.items:
            taken.items.append(item)
            taken.size += size_of(item)
            if self.failing or taken.size >= most_bytes:
                break
        return taken

    def remove(self, kind: type, first: Waiting) -> None:
        waiting = self.waiting[kind]
        if len(first.items) == len(waiting.items):
            del self.waiting[kind]
        else:
            del waiting.items[: len(first.items)]
            waiting.size -= first.size
