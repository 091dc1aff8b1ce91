"""A softmax regression on a few components of the features, on top of the model's answer."""

import math
import random
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from river import linear_model, optim, utils

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.learning.migration import old_basis
from streamer.model.description import Description

FORMAT = 2  # 1 lacks `has_old_basis`
LEARNING_RATE = 0.5
REPLAYS = 3  # stored rows for each new one, with one of the model's own anchors besides
ROWS_A_MODE = 240
SHORTEST_STRETCH_S = 10.0  # of whole windows, so that a slip of the thumb teaches nothing
CONSTANT = 0.3  # the input that carries the intercepts
FLOOR = 1e-3  # added to a probability before its logarithm is taken
MAX_LENGTH = 3.0  # of a row's components, so that one freak window cannot throw the weights

Row = tuple[list[float], list[float]]  # the components, and the model's log probabilities


class Stored(msgspec.Struct):
    """A learner as plain numbers, which is how it is saved."""

    format: int
    weights: list[list[float]]
    rows: list[list[Row]]  # by mode
    seen: list[int]
    has_old_basis: bool = False  # it was begun on the model that 0.1.0 shipped

    @classmethod
    def empty(cls, modes: int, width: int) -> "Stored":
        weights = np.zeros((modes, width)).tolist()
        return cls(FORMAT, weights, rows=[[] for _ in range(modes)], seen=[0] * modes)

    def fits(self, modes: int, width: int) -> bool:
        """Whether it has this many modes and inputs throughout."""
        if not len(self.weights) == len(self.rows) == len(self.seen) == modes:
            return False
        if any(len(weights) != width for weights in self.weights):
            return False
        return all(
            len(components) == width and len(base) == modes
            for components, base in chain.from_iterable(self.rows)
        )


class _OnTop(linear_model.SoftmaxRegression):  # type: ignore[misc]
    """A softmax regression whose scores are added to `base`, the model's log probabilities."""

    base: list[float]

    def predict_proba_one(self, x: dict[Any, Any], **_: Any) -> dict[Any, float]:
        scores = {
            mode: self.base[mode] + utils.math.dot(weights, x)
            for mode, weights in self.weights.items()
        }
        return utils.math.softmax(scores)


def log_probabilities(evidence: Array) -> Array:
    return np.log(np.fmin(np.fmax(evidence, 0), 1) + FLOOR)  # NaN counts as 0


class Learner:
    """One device's correction to the model, learnt from its labels.

    A stretch is the consecutive windows under one label.
    """

    def __init__(self, description: Description, stored: Stored | None = None) -> None:
        self._has_old_basis = bool(stored and stored.has_old_basis)
        basis = old_basis() if self._has_old_basis else description.personal
        if basis is None:
            raise StreamerError("this model cannot be learnt on: make one with `streamer train`")
        self._modes = description.modes
        self._anchors = basis.anchors
        self._mean = np.array(basis.mean)
        self._projection = np.array(basis.projection)
        self._shortest = math.ceil(SHORTEST_STRETCH_S / description.hop)
        modes = len(self._modes)
        width = self._projection.shape[1] + 1  # the components, and the constant
        if stored is None:
            stored = Stored.empty(modes, width)
        if not stored.fits(modes, width) or len(self._mean) != len(description.features):
            raise StreamerError("the learner does not fit its model")
        self._rows = stored.rows
        self._seen = stored.seen
        self._regression = _OnTop(optim.SGD(LEARNING_RATE))
        for mode, weights in enumerate(stored.weights):
            self._regression.weights[mode].update(enumerate(weights))
        self._weights = np.array(stored.weights)
        self._before = self._weights  # as they were when this stretch began
        self._random = random.Random(sum(self._seen))
        self._stretch: list[Row] = []
        self._stretch_length = 0

    @property
    def learnt(self) -> dict[str, int]:
        """How many windows of each mode it has learnt from."""
        return {mode: seen for mode, seen in zip(self._modes, self._seen, strict=True) if seen}

    @property
    def stored(self) -> Stored:
        rows = [list(of_mode) for of_mode in self._rows]
        return Stored(FORMAT, self._weights.tolist(), rows, list(self._seen), self._has_old_basis)

    def begin_stretch(self) -> None:
        self._before = self._weights
        self._stretch = []
        self._stretch_length = 0

    def adapt(self, values: Array, evidence: Array) -> tuple[Array, Array]:
        """The corrected evidence: by the present weights, and by those before this stretch."""
        if not self._weights.any():
            return evidence, evidence
        components = self._components(values)
        base = log_probabilities(evidence)
        now = _softmax(base + self._weights @ components)
        if not self._before.any():
            return now, evidence
        return now, _softmax(base + self._before @ components)

    def learn(self, values: Array, evidence: Array, mode: int) -> None:
        """Take one labelled window. It waits until its stretch is long enough to trust."""
        components = self._components(values).round(4).tolist()
        base = log_probabilities(evidence).astype(float).round(3).tolist()
        self._stretch.append((components, base))
        self._stretch_length += 1
        if self._stretch_length < self._shortest:
            return
        for row in self._stretch:
            self._remember(row, mode)
            self._replay()
        self._stretch = []
        by_mode = self._regression.weights.values()
        self._weights = np.array([list(weights.values()) for weights in by_mode])

    def _components(self, values: Array) -> Array:
        components = ((values - self._mean) @ self._projection).tolist()
        scale = max(math.hypot(*components) / MAX_LENGTH, 1)
        if math.isfinite(scale):
            scaled = [component / scale for component in components]
        else:
            scaled = [0.0] * len(components)
        return np.array([*scaled, CONSTANT])

    def _remember(self, row: Row, mode: int) -> None:
        """Once full, a new row takes a random place, so that old ones fade."""
        rows = self._rows[mode]
        self._seen[mode] += 1
        if len(rows) < ROWS_A_MODE:
            rows.append(row)
        else:
            rows[self._random.randrange(ROWS_A_MODE)] = row

    def _replay(self) -> None:
        labelled = [mode for mode, rows in enumerate(self._rows) if rows]
        # From one mode alone, the lesson would be that everything is that mode.
        if len(labelled) < 2:
            return
        for mode in self._random.choices(labelled, k=REPLAYS):
            components, base = self._random.choice(self._rows[mode])
            self._step(components, base, mode)
        anchor = self._random.choice(self._anchors)
        self._step([*anchor.components, CONSTANT], anchor.log_probabilities, anchor.mode)

    def _step(self, components: list[float], base: list[float], mode: int) -> None:
        self._regression.base = base
        self._regression.learn_one(dict(enumerate(components)), mode)


def _softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


class InMemory:
    """A store of learners that last as long as the process does."""

    def __init__(self, description: Description) -> None:
        Learner(description)  # fails now, if it is going to
        self._description = description
        self._learners: dict[str, Learner] = {}

    def open(self, device: str, create: bool) -> Learner | None:
        if create and device not in self._learners:
            self._learners[device] = Learner(self._description)
        return self._learners.get(device)

    def close(self, device: str, erase: bool) -> None:
        if erase:
            self._learners.pop(device, None)

    def problems(self) -> list[str]:
        return []
