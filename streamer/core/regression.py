"""Softmax regressions on top of a model's answers, learnt window by window with replay.

A row is a window's components, a constant, and the model's log probabilities. A learner keeps
the rows of each labelled mode on a page of their own.
"""

import math

import numpy as np

from streamer.core.jit import Record, kernel
from streamer.core.samples import Array

LEARNING_RATE = 0.5
REPLAYS = 3  # stored rows for each new one, with one of the model's own anchors besides
ROWS_A_MODE = 240
MOST_STEPS_AGAIN = 2000  # by then each kept row has been replayed several times
CONSTANT = 0.3  # the input that carries the intercepts
MAX_LENGTH = 3.0  # of a row's components, so that one freak window cannot throw the weights
# A kept row is in whole numbers, which with these scales fit 16 bits.
INPUT_SCALE = 10_000
LOG_SCALE = 1_000
# Each learner has its own Lehmer generator, so that other devices do not change what it learns.
MULTIPLIER = 48_271
MODULUS = 2**31 - 1
UNLABELLED = -1
LESSON = np.dtype([("slot", "i8"), ("mode", "i8"), ("begins_stretch", "i8"), ("utc", "f8")])


def page_type(modes: int, width: int) -> np.dtype:
    """A mode's kept rows, and when each one's window ended: 0 if that is not known."""
    fields = [("rows", "i2", (ROWS_A_MODE, width + modes)), ("utc", "f8", (ROWS_A_MODE,))]
    return np.dtype(fields, align=True)


def learner_type(modes: int, width: int, shortest: int) -> np.dtype:
    """A learner with `width` inputs, which trusts a stretch once it has `shortest` windows."""
    fields = [
        ("weights", "f8", (modes, width)),
        ("before", "f8", (modes, width)),  # the weights as they were when this stretch began
        ("seen", "i8", (modes,)),
        ("kept", "i8", (modes,)),
        ("page", "i8", (modes,)),  # 0 until the mode is labelled
        ("random", "i8"),
        ("stretch_length", "i8"),
        ("waiting_modes", "i8", (shortest,)),
        ("waiting_utc", "f8", (shortest,)),
        ("waiting", "i2", (shortest, width + modes)),
    ]
    return np.dtype(fields, align=True)


def basis_type(features: int, modes: int, width: int, anchors: int) -> np.dtype:
    """What the learners of one basis share."""
    fields = [
        ("mean", "f8", (features,)),
        ("projection", "f8", (features, width - 1)),
        ("anchors", "f8", (anchors, width + modes)),
        ("anchor_modes", "i8", (anchors,)),
        ("scales", "f8", (width + modes,)),
        ("row", "f8", (width + modes,)),  # this and the next are room to work in
        ("probabilities", "f8", (modes,)),
    ]
    return np.dtype(fields)


@kernel
def adapt_and_learn(
    bases: Array,
    learners: Array,
    pages: Array,
    lessons: Array,
    values: Array,
    logs: Array,
    answers: Array,
) -> None:
    """Correct each window's two `answers`, and then learn from it if it is labelled.

    The first is by the present weights, and the second by those before the stretch.
    """
    basis = bases[0]
    for i in range(len(lessons)):
        lesson = lessons[i]
        learner = learners[lesson.slot]
        if lesson.begins_stretch:
            begin_stretch(learner)
        _make_row(basis, values[i], logs[i])
        if _any(learner.weights):
            _predict(learner.weights, basis.row, answers[0, i])
        if _any(learner.before):
            _predict(learner.before, basis.row, answers[1, i])
        if lesson.mode != UNLABELLED:
            _learn(basis, learner, pages, lesson)


@kernel
def learn_again(bases: Array, learner: Record, pages: Array) -> None:
    """Start from the model's answer, and learn from the kept rows alone."""
    learner.weights.fill(0.0)
    for _ in range(min(learner.seen.sum(), MOST_STEPS_AGAIN)):
        _replay(bases[0], learner, pages)


@kernel
def begin_stretch(learner: Record) -> None:
    learner.stretch_length = 0
    modes, width = learner.weights.shape
    for mode in range(modes):
        for i in range(width):
            learner.before[mode, i] = learner.weights[mode, i]


@kernel
def _any(weights: Array) -> bool:
    for weight in weights.flat:  # noqa: SIM110 (numba has no generator expressions)
        if weight != 0:
            return True
    return False


@kernel
def _make_row(basis: Record, values: Array, logs: Array) -> None:
    row = basis.row
    features, components = basis.projection.shape
    squares = 0.0
    for i in range(components):
        component = 0.0
        for feature in range(features):
            component += (values[feature] - basis.mean[feature]) * basis.projection[feature, i]
        row[i] = component
        squares += component * component
    scale = max(math.sqrt(squares) / MAX_LENGTH, 1.0)
    for i in range(components):
        row[i] = row[i] / scale if math.isfinite(squares) else 0.0
    row[components] = CONSTANT
    for mode in range(len(logs)):
        row[components + 1 + mode] = logs[mode]


@kernel
def _predict(weights: Array, row: Array, probabilities: Array) -> None:
    modes, width = weights.shape
    highest = -math.inf
    for mode in range(modes):
        score = row[width + mode]
        for i in range(width):
            score += weights[mode, i] * row[i]
        probabilities[mode] = score
        highest = max(highest, score)
    total = 0.0
    for mode in range(modes):
        probabilities[mode] = math.exp(probabilities[mode] - highest)
        total += probabilities[mode]
    for mode in range(modes):
        probabilities[mode] /= total


@kernel
def _learn(basis: Record, learner: Record, pages: Array, lesson: Record) -> None:
    """The row waits until its stretch is long enough to trust."""
    last = len(learner.waiting_modes) - 1
    place = min(learner.stretch_length, last)
    learner.waiting_modes[place] = lesson.mode
    learner.waiting_utc[place] = lesson.utc
    for i in range(len(basis.row)):
        learner.waiting[place, i] = np.rint(basis.row[i] * basis.scales[i])
    if place == last:
        first = 0 if learner.stretch_length == last else last
        for waiting in range(first, last + 1):
            _remember(learner, pages, waiting)
            _replay(basis, learner, pages)
    learner.stretch_length += 1


@kernel
def _remember(learner: Record, pages: Array, waiting: int) -> None:
    """Once the page is full, a new row takes a random place, so that old ones fade."""
    mode = learner.waiting_modes[waiting]
    learner.seen[mode] += 1
    place = learner.kept[mode]
    if place < ROWS_A_MODE:
        learner.kept[mode] += 1
    else:
        place = _draw(learner, ROWS_A_MODE)
    page = pages[learner.page[mode]]
    page.utc[place] = learner.waiting_utc[waiting]
    for i in range(page.rows.shape[1]):
        page.rows[place, i] = learner.waiting[waiting, i]


@kernel
def _replay(basis: Record, learner: Record, pages: Array) -> None:
    labelled = 0
    for mode in range(len(learner.kept)):
        labelled += learner.kept[mode] > 0
    # From one mode alone, the lesson would be that everything is that mode.
    if labelled < 2:
        return
    for _ in range(REPLAYS):
        mode = _draw(learner, len(learner.kept))
        while not learner.kept[mode]:
            mode = _draw(learner, len(learner.kept))
        kept = pages[learner.page[mode]].rows[_draw(learner, learner.kept[mode])]
        for i in range(len(kept)):
            basis.row[i] = kept[i] / basis.scales[i]
        _step(learner.weights, basis.row, mode, basis.probabilities)
    anchor = _draw(learner, len(basis.anchor_modes))
    for i in range(len(basis.row)):
        basis.row[i] = basis.anchors[anchor, i]
    _step(learner.weights, basis.row, basis.anchor_modes[anchor], basis.probabilities)


@kernel
def _step(weights: Array, row: Array, truth: int, probabilities: Array) -> None:
    """One step of gradient descent on the cross-entropy."""
    _predict(weights, row, probabilities)
    modes, width = weights.shape
    for mode in range(modes):
        error = probabilities[mode] - (mode == truth)
        for i in range(width):
            weights[mode, i] -= LEARNING_RATE * error * row[i]


@kernel
def _draw(learner: Record, choices: int) -> int:
    learner.random = learner.random * MULTIPLIER % MODULUS
    return learner.random % choices
