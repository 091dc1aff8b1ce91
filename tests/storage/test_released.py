"""What earlier releases wrote still opens, whole."""

import gzip
import hashlib
import itertools
import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest

import streamer
from streamer.access.keyring import Keyring
from streamer.engine.results import Leg
from streamer.inputs.paths import by_device
from streamer.learning.stored import FORMAT, Stored
from streamer.model.model import Model
from streamer.replay.simulation import simulate
from streamer.sinks.recorder import Recorder
from streamer.storage.learners import LearnerStore
from streamer.storage.recordings.layout import device_folder
from streamer.storage.state import Places, learner_folder, read_stored
from streamer.timeline.labels import GivenLabel
from tests.processes import json_lines
from tests.service_bench import Bench
from tests.storage.recorded import runs_of
from tests.streams import assert_same, frames

RELEASED = Path(__file__).parent / "released" / "0.1.0"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "released")


def header_of(folder, kind):
    (part,) = folder.glob(f"*/*.{kind}.csv*")
    content = part.read_bytes()
    if part.suffix == ".gz":
        content = gzip.decompress(content)
    return content.splitlines()[0]


def test_its_model_predicts_as_it_did(released):
    recording = streamer.read(released / "recording" / "p01")
    said = streamer.Classifier(released / "model.onnx").push("p01", *recording.samples)
    assert_same(said, json_lines((released / "predictions.jsonl").read_text()))


@pytest.mark.parametrize(("device", "suffix"), [("p01", ".gz"), ("Zoë's phone", ".csv")])
def test_its_recordings_keep_their_samples_labels_and_utc(released, device, suffix):
    (first_part,) = by_device([released / "recording"])[device]
    assert first_part.suffix == suffix
    read = streamer.read(device_folder(released / "recording", device))
    assert EXPECTED["recordings"][device] == {
        "sha256": hashlib.sha256(read.t.tobytes() + read.xyz.tobytes()).hexdigest(),
        "labels": [[mode, len(list(run))] for mode, run in itertools.groupby(read.mode)],
        "last_utc": read.clock.utc(read.t[-1]),
    }


def test_reading_leaves_its_folder_as_it_was(released):
    def content():
        return {file: file.read_bytes() for file in released.rglob("*") if file.is_file()}

    before = content()
    streamer.read(released / "recording" / "p01")
    assert content() == before


def test_recording_goes_on_in_its_folder_with_the_same_columns(released):
    folder = released / "recording"
    old = streamer.read(folder / "p01")
    modes = Model.load(released / "model.onnx").description.modes
    with Recorder(folder, modes) as recorder:
        Bench(sinks=[recorder]).send("new", frames(old))
        recorder.leg(Leg("new", "walk", 0, 1, 1, 1))
        recorder.label("p01", GivenLabel(1.9e9, "run"))
        recorder.samples("p01", old.rows(slice(100)).samples, 1, 1.9e9)
    assert json.loads((folder / "recording.json").read_text()) == {"format": 2}
    for kind in ("samples", "predictions", "legs"):
        assert header_of(folder / "new", kind) == header_of(RELEASED / "recording" / "p01", kind)
    assert streamer.read(folder / "p01").mode.tolist() == [*old.mode, *["run"] * 100]


def test_a_label_in_utc_corrects_its_recordings(released):
    folder = released / "recording"
    device = "Zoë's phone"  # walk from 4 s to the end at 12 s, at 25 Hz
    began = streamer.read(device_folder(folder, device)).clock.utc(0)
    with Recorder(folder, ["walk"]) as recorder:
        recorder.label(device, GivenLabel(began + 2, "still"))
        recorder.label(device, GivenLabel(began + 6, "run", began + 7, correction=True))
        recorder.label(device, GivenLabel(began + 8, "", began + 10, correction=True))
    assert runs_of(streamer.read(device_folder(folder, device)).mode) == [
        ("", 50),
        ("still", 50),
        ("walk", 50),
        ("run", 25),
        ("walk", 25),
        ("", 50),
        ("walk", 50),
    ]


def test_its_secrets_and_places_are_kept_through_a_change(released):
    state = released / "state"
    written = json.loads((state / "secrets.json").read_text())
    keyring = Keyring(state)
    assert list(keyring.secrets.devices) == ["p01", "p02"]
    keyring.pair(["p01", "p03"])
    keyring.revoke(["p03"])
    assert msgspec.to_builtins(keyring.secrets) == written
    places = Places.load(state)
    assert places.recordings == ["/srv/study"]


def test_its_learner_adapts_as_it_did(released):
    model = Model.load(released / "model.onnx")
    expected = EXPECTED["learners"]["own"]
    with LearnerStore(released / "state", model) as store:
        learner = store.open("p01", create=False)
    modes = len(model.description.modes)
    (adapted,) = learner.adapt(
        np.ones((1, len(model.description.features))), np.ones((1, modes)) / modes
    )
    assert learner.learnt == expected["learnt"]
    np.testing.assert_allclose(adapted, expected["adapted"], atol=1e-9)


@pytest.mark.parametrize("model", ["own", "shipped"])
def test_its_learners_keep_all_their_rows(released, model):
    expected = EXPECTED["learners"][model]
    file = learner_folder(released / "state", "p01") / f"{expected['digest']}.json"
    stored = read_stored(file, Stored, FORMAT)
    assert [len(rows) for rows in stored.rows if rows] == list(expected["learnt"].values())
    assert np.any(stored.weights)


def test_its_learner_on_the_shipped_model_carries_over_whole_and_learns_on(released):
    state = released / "state"
    model = Model.load()
    expected = EXPECTED["learners"]["shipped"]
    modes = len(model.description.modes)
    with LearnerStore(state, model) as store:
        learner = store.open("p01", create=False)
        (adapted,) = learner.adapt(
            np.ones((1, len(model.description.features))), np.ones((1, modes)) / modes
        )
        assert learner.learnt == expected["learnt"]
        np.testing.assert_allclose(adapted, expected["adapted"], atol=1e-9)
        bench = Bench(learners=store)
        bench.send_label("p01", "run", 0)
        bench.send("p01", frames(simulate([("run", 30)])))
    with LearnerStore(state, model) as store:
        again = store.open("p01", create=False)
    assert again.learnt == expected["learnt"] | {"run": 26}
    assert again.stored == learner.stored
    assert again.stored.has_old_basis


def test_a_learner_that_was_reset_is_not_carried_over_again(released):
    with LearnerStore(released / "state", Model.load()) as store:
        store.close("p01", erase=True)
    with LearnerStore(released / "state", Model.load()) as store:
        assert store.open("p01", create=False) is None
