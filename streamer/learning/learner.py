"""A softmax regression on a few components of the features, added to the model's log probabilities."""

import math
import random
from typing import Any

import msgspec
import numpy as np
from river import linear_model, optim, utils

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.model.description import Description

FORMAT = 1
LEARNING_RATE = 0.5
REPLAYS = 3  # stored rows for each new one, with one of the model's own anchors besides
ROWS_A_MODE = 240
SHORTEST_STRETCH_S = 10.0  # of whole windows, so that a slip of the thumb teaches nothing
CONSTANT = 0.3  # the input that carries the intercepts
FLOOR = 1e-3
MAX_LENGTH = 3.0  # of a row's components, so that one freak window cannot throw the weights

Row = tuple[list[float], list[float]]  # the components, and the model's log probabilities


class Stored(msgspec.Struct):
    format: int
    weights: list[list[float]]
    rows: list[list[Row]]  # by mode
    seen: list[int]


class _OnTop(linear_model.SoftmaxRegression):  # type: ignore[misc]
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
    def __init__(self, description: Description, stored: Stored | None = None) -> None:
        if (basis := description.personal) is None:
            raise StreamerError("this model cannot be learnt on: make one with `streamer train`")
        self._modes, self._anchors = description.modes, basis.anchors
        self._mean, self._projection = np.array(basis.mean), np.array(basis.projection)
        self._shortest = math.ceil(SHORTEST_STRETCH_S / description.hop)
        shape = len(self._modes), self._projection.shape[1] + 1
        stored = stored or Stored(
            FORMAT, np.zeros(shape).tolist(), [[] for _ in self._modes], [0] * shape[0]
        )
        sizes = {
            len(stored.weights),
            len(stored.rows),
            len(stored.seen),
            *(len(base) for own in stored.rows for _, base in own),
        }
        widths = {*map(len, stored.weights), *(len(x) for own in stored.rows for x, _ in own)}
        if sizes != {shape[0]} or widths != {shape[1]}:
            raise StreamerError("the learner does not fit its model")
        self._rows, self._seen = stored.rows, stored.seen
        self._regression = _OnTop(optim.SGD(LEARNING_RATE))
        for mode, weights in enumerate(stored.weights):
            self._regression.weights[mode].update(enumerate(weights))
        self._weights = self._before = np.array(stored.weights)
        self._random = random.Random(sum(self._seen))
        self._stretch: list[Row] = []
        self._stretch_length = 0

    @property
    def learnt(self) -> dict[str, int]:
        return {mode: seen for mode, seen in zip(self._modes, self._seen, strict=True) if seen}

    @property
    def stored(self) -> Stored:
        return Stored(
            FORMAT, self._weights.tolist(), [list(rows) for rows in self._rows], list(self._seen)
        )

    def begin_stretch(self) -> None:
        self._before, self._stretch, self._stretch_length = self._weights, [], 0

    def adapt(self, values: Array, evidence: Array) -> tuple[Array, Array]:
        if not self._weights.any():
            return evidence, evidence
        components, base = self._components(values), log_probabilities(evidence)
        now, before = (
            _softmax(base + weights @ components) for weights in (self._weights, self._before)
        )
        return now, before if self._before.any() else evidence

    def learn(self, values: Array, evidence: Array, mode: int) -> None:
        self._stretch.append(
            (
                self._components(values).round(4).tolist(),
                log_probabilities(evidence).astype(float).round(3).tolist(),
            )
        )
        self._stretch_length += 1
        if self._stretch_length >= self._shortest:
            for row in self._stretch:
                self._remember(row, mode)
                self._rehearse()
            self._stretch = []
            self._weights = np.array(
                [list(weights.values()) for weights in self._regression.weights.values()]
            )

    def _components(self, values: Array) -> Array:
        components = ((values - self._mean) @ self._projection).tolist()
        scale = max(math.hypot(*components) / MAX_LENGTH, 1)
        return np.array(
            [*(one / scale if scale < math.inf else 0.0 for one in components), CONSTANT]
        )

    def _remember(self, row: Row, mode: int) -> None:
        """Once full, a new row takes a random place, so that old ones fade."""
        rows = self._rows[mode]
        self._seen[mode] += 1
        if len(rows) < ROWS_A_MODE:
            rows.append(row)
        else:
            rows[self._random.randrange(ROWS_A_MODE)] = row

    def _rehearse(self) -> None:
        # From one mode alone, the lesson would be that everything is that mode.
        if len(labelled := [mode for mode, rows in enumerate(self._rows) if rows]) < 2:
            return
        for mode in self._random.choices(labelled, k=REPLAYS):
            self._step(*self._random.choice(self._rows[mode]), mode)
        anchor = self._random.choice(self._anchors)
        self._step([*anchor.components, CONSTANT], anchor.log_probabilities, anchor.mode)

    def _step(self, components: list[float], base: list[float], mode: int) -> None:
        self._regression.base = base
        self._regression.learn_one(dict(enumerate(components)), mode)


def _softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


class InMemory:
    """Learners that last as long as the process does."""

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
