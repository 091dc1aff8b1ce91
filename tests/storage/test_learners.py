"""Learners outlast a disk that fails for a while."""

from contextlib import contextmanager

import numpy as np
import pytest

from streamer.storage import learners
from streamer.storage.learners import LearnerStore
from streamer.storage.state import learners_folder
from tests.processes import eventually
from tests.service_bench import MODEL

DEVICE = "ann-7"
WINDOWS = 12
MODES = MODEL.description.modes
LESSON = {MODES[0]: WINDOWS, MODES[1]: WINDOWS}


@pytest.fixture
def frequent_saves(monkeypatch):
    monkeypatch.setattr(learners, "SAVE_S", 0.02)


@contextmanager
def failing_disk(state):
    """A file stands where the learners' folder should be, which stops root too."""
    folder = learners_folder(state)
    state.mkdir()
    folder.touch()
    yield
    folder.unlink()


def teach(store, device=DEVICE):
    learner = store.open(device, create=True)
    values = np.ones((WINDOWS, len(MODEL.description.features)))
    evidence = np.ones((WINDOWS, len(MODES))) / len(MODES)
    for mode in (0, 1):
        learner.begin_stretch()
        learner.learn(values * mode, evidence, mode)
    return learner


def on_disk(state, device=DEVICE):
    return LearnerStore(state, MODEL).open(device, create=False)


def test_a_failed_save_shows_and_is_tried_again(state, frequent_saves):
    with LearnerStore(state, MODEL) as store:
        with failing_disk(state):
            taught = teach(store)
            (problem,) = eventually(store.problems)
        eventually(lambda: not store.problems())
    assert problem.startswith("learners cannot be saved")
    assert DEVICE not in problem
    assert on_disk(state).stored == taught.stored


def test_a_learner_closed_while_the_disk_fails_is_saved_at_the_stop(state):
    with LearnerStore(state, MODEL) as store, failing_disk(state):
        teach(store)
        store.close(DEVICE, erase=False)
        assert store.problems()
    assert store.problems() == []
    assert on_disk(state).learnt == LESSON


def test_a_device_that_returns_meanwhile_gets_its_learner_back(state):
    with LearnerStore(state, MODEL) as store, failing_disk(state):
        teach(store)
        store.close(DEVICE, erase=False)
        assert store.open(DEVICE, create=False).learnt == LESSON
        teach(store)
    assert on_disk(state).learnt == dict.fromkeys(LESSON, 2 * WINDOWS)


def test_an_erased_learner_is_not_saved_later(state):
    with LearnerStore(state, MODEL) as store, failing_disk(state):
        teach(store)
        store.close(DEVICE, erase=False)
        store.close(DEVICE, erase=True)
        assert store.open(DEVICE, create=False) is None
    assert on_disk(state) is None


def test_the_learners_that_wait_for_the_disk_are_bounded(state, monkeypatch, caplog):
    monkeypatch.setattr(learners, "MAX_CLOSED_UNSAVED", 1)
    with LearnerStore(state, MODEL) as store, failing_disk(state):
        for device in ("first", "second"):
            teach(store, device)
            store.close(device, erase=False)
    assert on_disk(state, "first").learnt == LESSON
    assert "'second' is lost" in caplog.text
