"""Devices that send labels: how often the predictions agree with them and, with learners, learning from them."""

import bisect
import math
from typing import NamedTuple, Protocol

import numpy as np

from streamer.core.samples import Array
from streamer.core.smoothing import Smoother
from streamer.engine.results import Accuracy
from streamer.engine.stream import Featured
from streamer.model.description import Description

MAX_LABELS = 2000  # ahead of the samples


class Learner(Protocol):
    @property
    def learnt(self) -> dict[str, int]: ...

    def adapt(self, values: Array, evidence: Array) -> tuple[Array, Array]:
        """One window's probabilities now, and as they would have been before the current stretch."""
        ...

    def learn(self, values: Array, evidence: Array, mode: int) -> None: ...
    def begin_stretch(self) -> None: ...


class Learners(Protocol):
    def open(self, device: str, create: bool) -> Learner | None:
        """The device's stored learner or, if asked, a new one."""
        ...

    def close(self, device: str, erase: bool) -> None: ...


class Label(NamedTuple):
    start: float
    mode: str
    sent_after: float  # the device's newest sample when it came
    next_start: float | None  # its start, should the track prove to have ended with that sample


class _Device:
    def __init__(self, learner: Learner | None) -> None:
        self.learner = learner
        self.labels: list[Label] = []
        self.stretch: Label | None = None
        self.windows = self.right = self.base_right = 0

    def truth(self, start: float, end: float) -> Label | None:
        """The label that covers the whole window, if one does. Earlier ones are dropped."""
        labels = self.labels
        while len(labels) > 1 and labels[1].start < end - 1e-6:
            # Saying the same again does not begin another stretch.
            del labels[1 if labels[1].mode == labels[0].mode else 0]
        return labels[0] if labels and labels[0].mode and labels[0].start <= start + 1e-6 else None


class Adapted(NamedTuple):
    evidence: Array
    places: list[int]  # of the windows that are a labelled device's
    truths: list[str]
    base_modes: list[int]  # for each of those, what the model alone says; empty without learners
    honest_modes: list[int]  # and what the learner said before the stretch


class Labelled(dict[int, _Device]):
    """By row. A device that has never sent a label is not in it, and costs nothing."""

    def __init__(
        self, description: Description, smoother: Smoother, capacity: int, learners: Learners | None
    ) -> None:
        self.learners, self._modes, self._window = learners, description.modes, description.window
        self._smoother, self._present = smoother, np.zeros(capacity, bool)
        # Two rows a device: the model alone, and the learner before the stretch.
        self._beside = Smoother(
            description.smoothing,
            description.taxonomy,
            description.windowing,
            2 * capacity if learners else 1,
        )

    def admit(self, row: int, name: str, create: bool) -> None:
        if row in self and (self[row].learner or not self.learners):
            return
        learner = self.learners.open(name, create) if self.learners else None
        if learner or create:
            self.setdefault(row, _Device(None)).learner, self._present[row] = learner, True
        for beside in (2 * row, 2 * row + 1) if learner else ():
            self._beside.copy_from(self._smoother, row, beside)

    def release(self, row: int) -> None:
        self.pop(row, None)
        self._present[row] = False

    def add(self, row: int, label: Label) -> None:
        labels = self[row].labels
        if len(labels) < MAX_LABELS or label.start < labels[-1].start:
            bisect.insort(labels, label, key=lambda one: one.start)
            del labels[MAX_LABELS:]

    def end_track(self, row: int, last: float = math.nan, first: float = math.nan) -> list[Label]:
        """Gives the labels that came after the `last` sample, and were meant for the track that begins at `first`."""
        if not (device := self.get(row)):
            return []
        device.labels = [
            Label(label.next_start, label.mode, math.nan, None)
            for label in device.labels
            if label.sent_after == last
            and label.next_start is not None
            and (first <= last or label.next_start > last)
        ]
        return device.labels

    def adapt(self, featured: Featured, evidence: Array) -> Adapted | None:
        windows, values = featured
        places = np.flatnonzero(self._present[windows["row"]])
        if not len(places):
            return None
        own, adapted, honest, truths = windows[places], evidence.copy(), evidence.copy(), []
        for place, row, t in zip(
            places.tolist(), own["row"].tolist(), own["t"].tolist(), strict=True
        ):
            device = self[row]
            label = device.truth(t - self._window, t)
            truths.append(label.mode if label and label.mode in self._modes else "")
            if learner := device.learner:
                if label is not device.stretch:
                    learner.begin_stretch()
                    device.stretch = label
                adapted[place], honest[place] = learner.adapt(values[place], evidence[place])
                if truths[-1]:
                    learner.learn(values[place], evidence[place], self._modes.index(truths[-1]))
        beside = []
        for side, given in enumerate((evidence, honest) if self.learners else ()):
            moved = own.copy()
            moved["row"] = 2 * own["row"] + side
            beside.append(self._beside.smooth(moved, given[places]).decisions["mode"].tolist())
        return Adapted(adapted, places.tolist(), truths, *(beside or [[], []]))

    def score(self, adapted: Adapted, decisions: Array) -> None:
        own = decisions[adapted.places]
        said = adapted.honest_modes or own["mode"].tolist()
        for row, truth, mode, base in zip(
            own["row"].tolist(), adapted.truths, said, adapted.base_modes or said, strict=True
        ):
            if truth:
                device = self[row]
                device.windows += 1
                device.right += self._modes[mode] == truth
                device.base_right += self._modes[base] == truth

    def accuracy(self, row: int, newest: float) -> Accuracy | None:
        if (device := self.get(row)) is None:
            return None
        current = next(
            (label.mode for label in reversed(device.labels) if label.start <= newest), ""
        )
        right, base_right = (
            round(count / max(device.windows, 1), 4) for count in (device.right, device.base_right)
        )
        if device.learner is None:
            return Accuracy(current, device.windows, right)
        return Accuracy(current, device.windows, right, base_right, device.learner.learnt)
