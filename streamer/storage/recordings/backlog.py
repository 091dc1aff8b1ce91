"""What waits to be written, kept by device and in order."""

from collections import deque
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


class OpenCapture:
    """A capture that is being written, with its items that are not on disk yet."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.name = layout.new_capture_name()
        self.parts: dict[type, OpenPart] = {}
        self.waiting: dict[type, deque[Any]] = {}
        self.ended = False
        self.failing = False
        self.written_at = 0.0

    def add(self, item: Recordable) -> None:
        items = self.waiting.get(type(item))
        if items is None:
            items = self.waiting[type(item)] = deque()
        items.append(item)

    def first(self, kind: type, most_bytes: int) -> list[Any]:
        """At least one. After a failure only that one, so that a full disk wastes little work."""
        taken = []
        for item in self.waiting[kind]:
            taken.append(item)
            most_bytes -= size_of(item)
            if self.failing or most_bytes <= 0:
                break
        return taken

    def remove(self, kind: type, count: int) -> int:
        """The first few. Gives their size."""
        items = self.waiting[kind]
        size = sum(size_of(items.popleft()) for _ in range(count))
        if not items:
            del self.waiting[kind]
        return size
