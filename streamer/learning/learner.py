"""A softmax regression on a few components of the features, on top of the model's answer."""

import weakref
from collections.abc import Callable
from functools import cached_property

import numpy as np

from streamer.core.regression import LESSON, UNLABELLED
from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.learning.bank import Bank
from streamer.learning.migration import old_basis
from streamer.learning.stored import Stored
from streamer.model.description import Description


class Learner:
    """One device's correction to the model, learnt from its labels.

    A stretch is the consecutive windows under one label.
    """

    def __init__(self, bank: Bank, stored: Stored | None = None) -> None:
        self.bank = bank
        self.slot = bank.add(stored)
        self._has_old_basis = bool(stored and stored.has_old_basis)
        weakref.finalize(self, bank.release, self.slot)

    @property
    def learnt(self) -> dict[str, int]:
        """How many windows of each mode it has learnt from."""
        counts = zip(self.bank.modes, self.bank.seen(self.slot), strict=True)
        return {mode: seen for mode, seen in counts if seen}

    @property
    def stored(self) -> Stored:
        stored = self.bank.stored(self.slot)
        stored.has_old_basis = self._has_old_basis
        return stored

    def begin_stretch(self) -> None:
        self.bank.begin_stretch(self.slot)

    def adapt(self, values: Array, evidence: Array) -> Array:
        """The corrected evidence of some windows."""
        return self._take(values, evidence, UNLABELLED)

    def learn(self, values: Array, evidence: Array, mode: int, utc: Array | float = 0.0) -> None:
        """Take labelled windows. They wait until their stretch is long enough to trust."""
        self._take(values, evidence, mode, utc)

    def learn_new(
        self, values: Array, evidence: Array, mode: int, utc: Array, was_labelled: Array
    ) -> None:
        """Take only the windows that it has not had as this mode."""
        is_new = ~self.bank.has_learnt(self.slot, mode, utc, was_labelled)
        self.learn(values[is_new], evidence[is_new], mode, utc[is_new])

    def unlearn(self, is_wrong: Callable[[str, Array], Array]) -> None:
        self.bank.unlearn(self.slot, is_wrong)

    def _take(self, values: Array, evidence: Array, mode: int, utc: Array | float = 0.0) -> Array:
        lessons = np.zeros(len(values), LESSON)
        lessons["slot"] = self.slot
        lessons["mode"] = mode
        lessons["utc"] = utc
        return self.bank.adapt(lessons, values, evidence)[0]


class LearnerFactory:
    """A maker of one model's learners, which puts those of the same basis in the same bank."""

    def __init__(self, description: Description) -> None:
        if description.personal is None:
            raise StreamerError("this model cannot be learnt on: make one with `streamer train`")
        self._description = description
        self._bank = Bank(description, description.personal)

    def make(self, stored: Stored | None = None) -> Learner:
        if stored and stored.has_old_basis:
            return Learner(self._old_bank, stored)
        return Learner(self._bank, stored)

    @cached_property
    def _old_bank(self) -> Bank:
        return Bank(self._description, old_basis())


class InMemory:
    """A store of learners that last as long as the process does."""

    def __init__(self, description: Description) -> None:
        self._factory = LearnerFactory(description)
        self._learners: dict[str, Learner] = {}

    def open(self, device: str, create: bool) -> Learner | None:
        if create and device not in self._learners:
            self._learners[device] = self._factory.make()
        return self._learners.get(device)

    def close(self, device: str, erase: bool) -> None:
        if erase:
            self._learners.pop(device, None)

    def problems(self) -> list[str]:
        return []
