"""The learners' kernel, and the arrays that it works on. The windows are random numbers."""

import json
from pathlib import Path

import msgspec
import numpy as np
import pytest

from streamer.core.regression import INPUT_SCALE, LESSON, LOG_SCALE
from streamer.errors import StreamerError
from streamer.learning.learner import LearnerFactory
from streamer.learning.stored import Stored
from tests.naive.learner import RiverLearner
from tests.service_bench import MODEL

DESCRIPTION = MODEL.description
MODES = len(DESCRIPTION.modes)


def windows(count, seed):
    random = np.random.default_rng(seed)
    mean = np.array(DESCRIPTION.personal.mean)
    values = mean + random.normal(0, 0.3, (count, len(mean))) * mean
    return values, random.dirichlet(np.ones(MODES), count)


def taught(factory):
    learner = factory.make()
    for mode in (1, 5):
        learner.begin_stretch()
        learner.learn(*windows(20, mode), mode)
    return learner


def test_it_learns_what_river_does():
    ours = LearnerFactory(DESCRIPTION).make()
    river = RiverLearner(DESCRIPTION)
    for mode, count in [(1, 260), (5, 30), (6, 10)]:
        values, evidence = windows(count, mode)
        ours.begin_stretch()
        ours.learn(values, evidence, mode)
        for window in zip(values, evidence, strict=True):
            river.learn(*window, mode)
    values, evidence = windows(20, 0)
    expected = list(map(river.adapt, values, evidence, strict=True))
    assert not np.allclose(expected, evidence, atol=0.1)
    np.testing.assert_allclose(ours.adapt(values, evidence), expected, atol=1e-9)


def test_learners_in_one_batch_learn_as_each_would_alone():
    factory = LearnerFactory(DESCRIPTION)
    learners = [factory.make() for _ in range(5)]
    for mode in (1, 5):
        lessons = [(one.slot, mode, i == 0, 0.0) for i in range(20) for one in learners]
        values, evidence = (np.repeat(part, 5, axis=0) for part in windows(20, mode))
        learners[0].bank.adapt(np.array(lessons, LESSON), values, evidence)
    assert [one.stored for one in learners] == [taught(factory).stored] * 5


def test_a_slot_that_is_used_again_starts_empty():
    factory = LearnerFactory(DESCRIPTION)
    empty = factory.make().stored
    slot = taught(factory).slot
    learner = factory.make()
    assert learner.slot == slot
    assert learner.stored == empty


@pytest.mark.parametrize("freak", [np.nan, np.inf, 1e300])
def test_a_freak_window_does_not_ruin_a_learner(freak):
    learner = taught(LearnerFactory(DESCRIPTION))
    values, evidence = windows(20, 0)
    learner.learn(np.full_like(values, freak), np.full_like(evidence, freak), 5)
    np.testing.assert_allclose(learner.adapt(values, evidence).sum(axis=1), 1)


@pytest.mark.parametrize(
    "rows", [b"odd", bytes(48 * 241), [([0.0], [0.0])]], ids=["odd", "many", "narrow"]
)
def test_rows_of_the_wrong_size_are_refused(rows):
    factory = LearnerFactory(DESCRIPTION)
    stored = factory.make().stored
    stored.rows[0] = rows
    with pytest.raises(StreamerError, match="does not fit"):
        factory.make(stored)


def test_released_rows_are_packed_without_loss():
    files = list(Path(__file__).parents[1].glob("storage/released/0.1.0/**/learners/*/*.json"))
    assert files
    for file in files:
        stored = msgspec.json.decode(file.read_bytes(), type=Stored)
        scales = np.repeat([INPUT_SCALE, LOG_SCALE], [len(stored.weights[0]), len(stored.seen)])
        for mode, rows in enumerate(json.loads(file.read_text())["rows"]):
            unpacked = stored.rows_of(mode, scales) / scales
            assert unpacked.tolist() == [inputs + logs for inputs, logs in rows]
