"""One device's labels, from the current one on."""

import bisect
import math
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from streamer.core.limits import LABEL_GAP_S, MAX_LABELS

SLACK_S = 1e-6


class Label(NamedTuple):
    """The true mode from `start` on. An empty mode ends the label before it."""

    start: float
    mode: str


class Labels:
    """A device's labels in time order. Those that its windows have passed are dropped."""

    def __init__(self) -> None:
        self._labels: list[Label] = []
        # Those given since one sample, as they stand should a new track follow that sample.
        self._fresh: list[Label] = []
        self._fresh_after = 0.0

    def add(self, label: Label, after: float, on_next_track: Label) -> None:
        """`after` is the device's newest sample."""
        if after != self._fresh_after:
            self._fresh = []
            self._fresh_after = after
        _insert(self._labels, label)
        _insert(self._fresh, on_next_track)

    def replace(self, labels: Iterable[Label]) -> None:
        self._labels = list(labels)
        self._fresh = []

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

    def change_track(self, last: float, first: float) -> None:
        """The current label holds, unless the gap from the `last` sample to the `first` is long."""
        if 0 < first - last < LABEL_GAP_S:
            return
        fresh = self._fresh if self._fresh_after == last else []
        if first > last:
            self.replace(label for label in fresh if not last >= label.start > -math.inf)
        else:
            earlier = [label for label in self._labels if label not in fresh]
            self.replace(earlier)
            self.replace([Label(-math.inf, self.mode_at(last)), *fresh])


def _insert(labels: list[Label], label: Label) -> None:
    bisect.insort(labels, label, key=attrgetter("start"))
    del labels[MAX_LABELS:]
