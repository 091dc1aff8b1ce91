"""Devices that send labels: how often the predictions agree with them, and learning from them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamer.core.decisions import Decider
from streamer.core.regression import LESSON, UNLABELLED
from streamer.core.samples import Array
from streamer.engine.labels import Label, Labels
from streamer.engine.learners import Adapter, Adapters, Learners
from streamer.engine.results import Accuracy
from streamer.engine.stream import Featured
from streamer.model.description import Description

_Lessons = dict[Adapters, dict[int, tuple[int, int, bool, float]]]  # each bank's, by window


@dataclass(slots=True)
class _LabelledDevice:
    learner: Adapter | None = None
    labels: Labels = field(default_factory=Labels)
    stretch: Label | None = None  # the label that the learner is learning from
    utc_offset: float = 0.0  # only to date what is learnt, so that a correction can find it
    windows: int = 0
    right: int = 0
    base_right: int = 0


class Adapted(NamedTuple):
    """A batch's evidence after personal learning, and what is needed to score it."""

    evidence: Array
    places: list[int]  # of the windows that are a labelled device's; the rest is for each of those
    truths: list[int]
    base_modes: list[int]  # what the model alone says; empty without learners
    unseen_modes: list[int]  # what the learner said before the stretch; likewise


class LabelledDevices:
    """The devices that have labels or a learner, by row. Any other device costs nothing here."""

    def __init__(
        self,
        description: Description,
        decider: Decider,
        capacity: int,
        learners: Learners | None,
    ) -> None:
        self._learners = learners
        self._modes = description.modes
        self._numbers = {mode: number for number, mode in enumerate(self._modes)}
        self._window_s = description.window
        self._devices: dict[int, _LabelledDevice] = {}
        self._present = np.zeros(capacity, bool)
        self._decider = decider
        # Scoring a learner takes two more answers: the model's alone, and its own as it was.
        rows = capacity if learners else 1
        self._base_decider = description.decider(rows)
        self._unseen_decider = description.decider(rows)

    def __contains__(self, row: int) -> bool:
        return row in self._devices

    def open_stored(self, row: int, name: str) -> None:
        """Take up the device's learner, if it has one from earlier."""
        if self._learners and (learner := self._learners.open(name, create=False)):
            self._attach(row, learner)

    def labels_of(self, row: int, name: str) -> Labels:
        """From now on the device is a labelled one."""
        if row not in self._devices:
            learner = self._learners.open(name, create=True) if self._learners else None
            self._attach(row, learner)
        return self._devices[row].labels

    def replace_labels(
        self, row: int, name: str, labels: Iterable[Label], utc_offset: float
    ) -> None:
        self.labels_of(row, name).replace(labels)
        self._devices[row].utc_offset = utc_offset

    def learner_of(self, row: int) -> Adapter | None:
        device = self._devices.get(row)
        return device.learner if device else None

    def follow_decider(self, row: int) -> None:
        """Make the other two answers start from where the device's own stands."""
        if self._learners:
            self._base_decider.copy_from(self._decider, row, row)
            self._unseen_decider.copy_from(self._decider, row, row)

    def release(self, row: int, name: str) -> None:
        """The learner is kept for the device's return."""
        if self._detach(row) and self._learners:
            self._learners.close(name, erase=False)

    def reset(self, row: int | None, name: str) -> None:
        """Drop the labels and erase the learner. A device that is not in memory has no row."""
        if row is not None:
            self._detach(row)
        if self._learners:
            self._learners.close(name, erase=True)

    def end_track(self, row: int) -> None:
        if device := self._devices.get(row):
            device.labels.replace([])

    def change_track(self, row: int, last: float, first: float) -> None:
        if device := self._devices.get(row):
            device.labels.change_track(last, first)

    def adapt(self, featured: Featured, evidence: Array) -> Adapted | None:
        """Let each learner correct its device's evidence, and then learn. None if none is here."""
        if not self._devices:
            return None
        places = np.flatnonzero(self._present[featured.windows["row"]])
        if not len(places):
            return None
        windows = featured.windows.take(places)
        truths, lessons = self._read_labels(places.tolist(), windows)
        if not self._learners:
            return Adapted(evidence, places.tolist(), truths, [], [])
        answers = np.array([evidence, evidence])
        for bank, by_place in lessons.items():
            own = np.array(list(by_place))
            of_bank = np.array(list(by_place.values()), LESSON)
            answers[:, own] = bank.adapt(of_bank, featured.values[own], evidence[own])
        adapted, unseen = answers
        base_modes = _smoothed_modes(self._base_decider, windows, evidence[places])
        unseen_modes = _smoothed_modes(self._unseen_decider, windows, unseen[places])
        return Adapted(adapted, places.tolist(), truths, base_modes, unseen_modes)

    def score(self, adapted: Adapted, decisions: Array) -> None:
        own = decisions.take(adapted.places)
        modes = adapted.unseen_modes or own["mode"].tolist()
        base_modes = adapted.base_modes or modes
        answers = zip(own["row"].tolist(), adapted.truths, modes, base_modes, strict=True)
        for row, truth, mode, base_mode in answers:
            if truth != UNLABELLED:
                device = self._devices[row]
                device.windows += 1
                device.right += mode == truth
                device.base_right += base_mode == truth

    def accuracy(self, row: int, newest: float) -> Accuracy:
        device = self._devices[row]
        windows = max(device.windows, 1)
        accuracy = Accuracy(
            label=device.labels.mode_at(newest),
            windows=device.windows,
            right=round(device.right / windows, 4),
        )
        if device.learner:
            accuracy.base_right = round(device.base_right / windows, 4)
            accuracy.learnt = device.learner.learnt
        return accuracy

    def _read_labels(self, places: list[int], windows: Array) -> tuple[list[int], _Lessons]:
        """Each window's true mode, and what the learners are to make of the windows."""
        truths = []
        lessons: _Lessons = defaultdict(dict)
        ends = zip(places, windows["row"].tolist(), windows["t"].tolist(), strict=True)
        for place, row, t in ends:
            device = self._devices[row]
            label = device.labels.covering(t - self._window_s, t)
            truth = self._numbers.get(label.mode, UNLABELLED) if label else UNLABELLED
            truths.append(truth)
            if learner := device.learner:
                is_new = label != device.stretch
                lessons[learner.bank][place] = (learner.slot, truth, is_new, t + device.utc_offset)
                device.stretch = label
        return truths, lessons

    def _attach(self, row: int, learner: Adapter | None) -> None:
        self._devices[row] = _LabelledDevice(learner)
        self._present[row] = True
        self.follow_decider(row)

    def _detach(self, row: int) -> _LabelledDevice | None:
        self._present[row] = False
        return self._devices.pop(row, None)


def _smoothed_modes(decider: Decider, windows: Array, evidence: Array) -> list[int]:
    return decider.smooth(windows, evidence).decisions["mode"].tolist()
