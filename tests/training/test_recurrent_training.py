"""Training recurrent models, from scratch and from another. All recordings are simulated."""

import json
import subprocess
import sys

import numpy as np
import pytest

import streamer
from streamer.features.catalogue import SETS
from streamer.model.model import SHIPPED_MODEL, Model
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from streamer.training.evaluate.model_spec import ModelSpec
from streamer.training.evaluate.scores import Scores
from streamer.training.fit import fine_tuning, recurrent
from streamer.training.fit.fitted import FittedEnsemble
from streamer.training.fit.network_graph import Ensemble, Weights, from_graph
from streamer.training.improver import Comparison, improve_model, verdict
from streamer.training.measures import ModeScores
from tests.processes import error_of
from tests.processes import streamer as command
from tests.storage.test_released import RELEASED

SHIPPED = Model.load().description


def scooter(seconds, seed):
    """A strong hum at 5 Hz, which is like none of the shipped modes."""
    rest = simulate([("still", seconds)], seed)
    hum = 3 * np.sin(2 * np.pi * 5 * rest.t)[:, None] * rest.xyz.mean(axis=0) / 9.8
    return streamer.Recording(rest.t, (rest.xyz + hum).astype(np.float32))


def last_mode(model, recording):
    return streamer.Classifier(model).push("p", *recording.samples)[-1].mode


@pytest.fixture(scope="module")
def scooter_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    lines = ["file,mode,subject"]
    for seed, subject in enumerate(["ann", "bob"]):
        write_recording(folder / f"{subject}.parquet", scooter(150, seed))
        lines.append(f"{subject}.parquet,scooter,{subject}")
    write_recording(folder / "walk.parquet", simulate([("walk", 60)]))
    lines.append("walk.parquet,walk,ann")  # so that one fold has no walk
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder


def test_the_graph_computes_what_was_trained_and_gives_its_weights_back():
    random = np.random.default_rng(0)
    features = len(SHIPPED.features)
    members = [Weights.random(features, len(SHIPPED.modes), random) for _ in range(2)]
    members = [Weights(*(one + np.float32(0.05) for one in member)) for member in members]
    ensemble = Ensemble(np.ones(features, np.float32), np.full(features, 2, np.float32), members)
    spec = ModelSpec("INVARIANT", SETS["INVARIANT"], "recurrent")
    fitted = FittedEnsemble(spec.describe(SHIPPED.taxonomy, SHIPPED.windowing), ensemble)
    values = random.normal(1, 6, (50, features)).astype(np.float32)

    served = fitted.predict_tracks(values, np.zeros(len(values), int))
    lane = ensemble.standardised(values)[:, None]
    expected = []
    for weights in members:
        state = np.zeros((1, len(weights.recurrent)), np.float32)
        *scores, _ = recurrent.forward(weights, state, lane, np.ones((50, 1), np.float32), 1)
        odds = np.exp(np.array(scores)[:, :, 0])
        expected.append(odds / odds.sum(axis=2, keepdims=True))
    np.testing.assert_allclose(served, np.mean(expected, axis=0), atol=1e-4)
    np.testing.assert_equal(from_graph(fitted.graph()).members, members)


def test_a_short_training_adds_a_mode_to_the_shipped_model(tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "STEPS", 5)
    write_recording(tmp_path / "ann.parquet", scooter(100, seed=0))
    (tmp_path / "manifest.csv").write_text("file,mode\nann.parquet,scooter\n")
    improve_model(tmp_path, tmp_path / "m.onnx", start=None, modes=[], seed=0)
    assert streamer.Classifier(tmp_path / "m.onnx").modes == (*SHIPPED.modes, "scooter")
    assert last_mode(tmp_path / "m.onnx", simulate([("walk", 20)])) == "walk"


@pytest.mark.long
def test_a_study_of_a_new_mode_adds_it_and_keeps_the_others(scooter_study, tmp_path):
    model = tmp_path / "m.onnx"
    result = command("train", scooter_study, "-o", model)
    assert "On the subjects left out, the new model is better" in result.stdout
    assert "Adding scooter" in result.stderr
    assert streamer.Classifier(model).modes == (*SHIPPED.modes, "scooter")
    assert last_mode(model, scooter(60, seed=9)) == "scooter"
    for mode in SHIPPED.modes:
        trip = simulate([("walk", 20), (mode, 90)], seed=9)
        assert last_mode(model, trip) == last_mode(SHIPPED_MODEL, trip)
    assert "ann" not in json.dumps(Model.load(model).description.scores)
    assert streamer.Classifier(model, learn=True).push("p", *scooter(9, 0).samples)


@pytest.mark.long
def test_from_scratch_it_learns_the_corpus_s_modes_alone_and_a_seed_gives_one_file(tmp_path):
    (tmp_path / "manifest.csv").write_text("file,mode\nwalk.csv,walk\ncar.csv,car\n")
    for mode in "walk", "car":
        write_recording(tmp_path / f"{mode}.csv", simulate([(mode, 60)]))
    for name in "ab":
        command("train", tmp_path, "--from-scratch", "--seed", 3, "-o", tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    description = Model.load(tmp_path / "a").description
    assert description.format == 2
    assert description.modes == ("walk", "car")
    assert last_mode(tmp_path / "a", simulate([("walk", 20), ("car", 40)], seed=9)) == "car"


@pytest.mark.parametrize(
    ("wrong_after", "word"), [(0, "is better"), (10, "not clearly different"), (30, "WORSE")]
)
def test_the_verdict_follows_the_scores(wrong_after, word):
    truth = np.arange(100) % 2

    def scores(wrong):
        return Scores(ModeScores.of(truth, truth ^ (np.arange(100) < wrong), modes=2))

    assert word in verdict(Comparison(scores(10), scores(wrong_after)), "subject", None)


@pytest.mark.parametrize("model", [SHIPPED_MODEL, RELEASED / "model.onnx"])
def test_evaluate_scores_a_model_file_of_either_format(model, small_corpus):
    result = command("evaluate", small_corpus, "--model", model, "--format", "json")
    document = json.loads(result.stdout)
    (scores,) = document["results"][0]["scores"]
    recall = dict(zip(document["modes"], scores["trips"]["modes"]["recall"], strict=True))
    assert recall["<b>scooter"] == 0
    assert recall["bus"] > 0.2
    assert "does not know" in result.stderr


def test_what_cannot_be_trained_further_is_explained(scooter_study):
    assert "--from-scratch" in error_of("train", scooter_study, "--from", RELEASED / "model.onnx")
    assert "leave out" in error_of("train", scooter_study, "--from", SHIPPED_MODEL, "--hop", 2)


def without_jax(*arguments):
    script = "import sys; sys.modules['jax'] = None; import streamer.cli; streamer.cli.main()"
    line = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True)


def test_without_jax_train_says_what_to_install_and_classify_works(scooter_study, trip_file):
    for options in [], ["--from-scratch"]:
        result = without_jax("train", scooter_study, *options)
        assert result.returncode == 1
        (line,) = result.stderr.splitlines()
        assert 'pip install ".[train]"' in line
    assert "walk" in without_jax("classify", trip_file).stdout
