"""One device's labels, from the current one on."""

import bisect
import math
from typing import NamedTuple

MAX_LABELS = 2000  # ahead of the samples
SLACK_S = 1e-6


class Label(NamedTuple):
    """The true mode from `start` on. An empty mode ends the label before it."""

    start: float
    mode: str
    sent_after: float  # the device's newest sample when it came
    next_start: float | None  # its start, should the track prove to have ended with that sample


class Labels:
    """A device's labels in time order. Those that its windows have passed are dropped."""

    def __init__(self) -> None:
        self._labels: list[Label] = []

    def add(self, label: Label) -> None:
        labels = self._labels
        if len(labels) < MAX_LABELS or label.start < labels[-1].start:
            bisect.insort(labels, label, key=lambda one: one.start)
            del labels[MAX_LABELS:]

    def covering(self, start: float, end: float) -> Label | None:
        """The label that covers the whole window, if one does."""
        labels = self._labels
        while len(labels) > 1 and labels[1].start < end - SLACK_S:
            if labels[1].mode == labels[0].mode:
                del labels[1]  # saying the same again does not begin another stretch
            else:
                del labels[0]
        if labels and labels[0].mode and labels[0].start <= start + SLACK_S:
            return labels[0]
        return None

    def mode_at(self, t: float) -> str:
        for label in reversed(self._labels):
            if label.start <= t:
                return label.mode
        return ""

    def clear(self) -> None:
        self._labels = []

    def move_to_next_track(self, last: float, first: float) -> list[Label]:
        """Keep those that came after the `last` sample, for the track that begins at `first`."""
        restarted = first <= last
        moved = []
        for label in self._labels:
            if label.sent_after != last or label.next_start is None:
                continue
            if restarted or label.next_start > last:
                moved.append(Label(label.next_start, label.mode, math.nan, None))
        self._labels = moved
        return list(moved)
