"""Learning a device's own modes from its labels, and keeping what was learnt."""

import json

import numpy as np
import pytest

import streamer
from streamer.learning.learner import InMemory
from streamer.model.model import Model
from streamer.replay.simulation import simulate
from streamer.storage.learners import LearnerStore
from tests.processes import Listener, eventually, service
from tests.processes import streamer as command
from tests.service.days import UTC, batches
from tests.service_bench import MODEL, Bench
from tests.streams import assert_same, frames

# This traveller's bus feels like what the model calls a car.
LESSON = simulate([("walk", 60), ("car", 120)], seed=1)
LABELS = ((0, "walk"), (60, "bus"))
LATER = simulate([("walk", 30), ("car", 90), ("walk", 30), ("train", 90)], seed=2)


def teach(classifier, labels=LABELS):
    for t, mode in labels:
        classifier.label("p", mode, t)
    predictions = classifier.push("p", *LESSON.samples)
    return predictions, classifier.status("p").accuracy


def later(classifier):
    classifier.finish("p")
    return classifier.push("p", *LATER.samples)


def test_labels_teach_a_device_its_own_bus_and_leave_the_rest():
    classifier = streamer.Classifier(learn=True)
    teach(classifier)
    predictions = later(classifier)
    for index, mode, base_mode in [
        (20, "walk", "walk"),
        (110, "bus", "car"),
        (-1, "train", "train"),
    ]:
        assert predictions[index].mode == mode
        assert predictions[index].base_mode == base_mode
    assert [p.base_mode for p in predictions] == [p.mode for p in later(streamer.Classifier())]
    assert_same(classifier.push("other", *LATER.samples), later(streamer.Classifier()))


def test_without_learning_labels_are_only_scored():
    classifier = streamer.Classifier()
    predictions, accuracy = teach(classifier)
    assert_same(predictions, streamer.Classifier().push("p", *LESSON.samples))
    assert accuracy.label == "bus"
    assert accuracy.windows == 56 + 116
    assert accuracy.right == pytest.approx(0.36, abs=0.05)
    assert predictions[0].base_mode is None
    assert_same(later(classifier), later(streamer.Classifier()))


def test_a_stretch_is_scored_by_the_learner_as_it_was_before_it():
    predictions, accuracy = teach(streamer.Classifier(learn=True))
    assert predictions[-1].mode == "bus"
    assert accuracy.right == accuracy.base_right < 0.5


def test_one_labelled_mode_changes_nothing():
    classifier = streamer.Classifier(learn=True)
    teach(classifier, [(60, "bus")])
    assert_same(later(classifier), later(streamer.Classifier()))


def test_ten_seconds_of_a_wrong_label_teach_nothing():
    labels = [(0, "walk"), (20, "train"), (30, "walk"), (60, "bus")]
    classifier = streamer.Classifier(learn=True)
    _, accuracy = teach(classifier, labels)
    assert set(accuracy.learnt) == {"walk", "bus"}
    assert later(classifier)[20].mode == "walk"


@pytest.mark.parametrize(("shift", "label"), [(2000, ""), (600, "bus"), (0, "bus")])
def test_a_label_ends_at_a_long_gap_and_not_at_a_short_one_or_a_restart(shift, label):
    classifier = streamer.Classifier()
    _, before = teach(classifier)
    classifier.push("p", LATER.t - LATER.t[0] + shift, LATER.xyz)
    after = classifier.status("p").accuracy
    assert after.label == label
    assert (after.windows > before.windows) == bool(label)


def serve(state, model=MODEL, lesson=False):
    with LearnerStore(state, model) as store:
        bench = Bench(learners=store)
        if lesson:
            for t, mode in LABELS:
                bench.send_label("p", mode, t)
            bench.send("p", frames(LESSON))
        else:
            bench.send("p", frames(LATER))
    return bench.said[110].mode


def test_a_learner_survives_a_restart_for_its_own_model_only(state):
    serve(state, lesson=True)
    (file,) = state.glob("learners/p/*")
    assert json.loads(file.read_text())["format"] == 3
    assert serve(state) == "bus"
    other = Model.load()
    other.digest = "another"
    assert serve(state, other) == "car"


@pytest.mark.parametrize(
    ("correction", "mode", "bus_windows"),
    [
        ({"mode": "car", "t": 60}, "car", 0),
        ({"mode": None, "t": 60, "until": 180}, "car", 0),
        ({"mode": "walk", "t": 60, "until": 90}, "bus", 86),
    ],
)
def test_what_a_replaced_label_taught_is_unlearnt(state, correction, mode, bus_windows):
    with LearnerStore(state, MODEL) as store:
        bench = Bench(learners=store)
        for t, taught in LABELS:
            bench.send_label("p", taught, t)
        bench.send("p", frames(LESSON))
        bench.service.close(bench.now)
    with LearnerStore(state, MODEL) as store:
        bench.learners = store
        bench.restart(kill=True)
        bench.send_label("p", **correction)
        bench.wait(5)
        eventually(lambda: bench.teacher.lessons)
        bench.wait(1)
        learnt = bench.current("p").accuracy.learnt
    assert (learnt["walk"], learnt.get("bus", 0)) == (56, bus_windows)
    assert serve(state) == mode


@pytest.mark.parametrize("mode", ["walk", "bus"])
def test_a_label_for_now_unlearns_nothing(mode, monkeypatch):
    monkeypatch.setattr("streamer.service.history.teacher.WRITTEN_S", 0)
    bench = Bench(learners=InMemory(MODEL.description))
    messages = [one.payload for one in batches(LESSON.xyz[:6000], UTC + 0.0005, [1])]
    bench.send_label("p", "walk", UTC)
    bench.send("p", messages[:37], every=1)
    bench.send_label("p", mode)
    eventually(lambda: bench.teacher.lessons)
    bench.send("p", messages[37:], every=1)
    assert bench.current("p").accuracy.learnt["walk"] == {"walk": 56, "bus": 33}[mode]


def test_windows_that_wait_for_their_stretch_are_unlearnt_too():
    learner = InMemory(MODEL.description).open("p", create=True)
    modes = MODEL.description.modes
    values = np.zeros((8, len(MODEL.description.features)))
    evidence = np.full((8, len(modes)), 1 / len(modes))
    learner.learn(values, evidence, modes.index("bus"), np.arange(8.0))
    learner.unlearn(lambda _, ends: ends >= 3)
    learner.learn(values, evidence, modes.index("car"), np.arange(8.0))
    assert learner.learnt == {"bus": 3, "car": 8}


def test_a_damaged_learner_is_set_aside(state, caplog):
    serve(state, lesson=True)
    (file,) = state.glob("learners/p/*")
    stored = json.loads(file.read_text())
    stored["weights"] = np.ones((2, 2)).tolist()
    file.write_text(json.dumps(stored))
    assert serve(state) == "car"
    assert "afresh" in caplog.text
    assert file.with_suffix(".unread").exists()


def test_replay_teaches_a_running_service_and_forget_resets_it(mosquitto, tmp_path, state):
    from streamer.output.recording_file import write_recording

    lesson = tmp_path / "lesson.csv"
    again = tmp_path / "later.csv"
    labels = np.where(LESSON.mode == "car", "bus", "walk")
    write_recording(lesson, streamer.Recording(LESSON.t, LESSON.xyz, labels))
    write_recording(again, LATER)
    broker = "--broker", mosquitto.url

    def mode_of_the_ride():
        with Listener(mosquitto.url) as listener:
            command("replay", again, "--device", "p", "--speed", "max", *broker)
            return eventually(lambda: listener.got("p", "mode")[110:])[0]["mode"]

    with service("--learn", *broker):
        command("replay", lesson, "--labels", "--device", "p", "--speed", "max", *broker)
        assert mode_of_the_ride() == "bus"
        command("forget", "p", "--learner", *broker)
        assert mode_of_the_ride() == "car"
    assert not list(state.glob("learners/*/*"))
