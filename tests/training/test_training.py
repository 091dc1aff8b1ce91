"""Trained models, and the `train` command."""

import shutil

import numpy as np
import pytest

import streamer
from streamer.features.catalogue import SETS
from streamer.model.model import Model
from streamer.replay.simulation import simulate
from streamer.training.evaluate.model_spec import ModelSpec
from streamer.training.fit.fitted import model_file
from tests.processes import Listener, error_of, eventually, service
from tests.processes import streamer as command
from tests.streams import frames
from tests.training.corpora import cross_validation


@pytest.mark.parametrize(
    ("name", "classifier"),
    [("H-SF", "forest"), ("H-SF", "svm"), ("H-SF", "mlp"), ("INVARIANT", "mlp")],
)
def test_the_onnx_model_matches_the_trainer(small_corpus, name, classifier):
    spec = ModelSpec(name, SETS[name], classifier)
    validation = cross_validation(small_corpus, spec)
    fitted = validation.fit(spec)
    model = Model(model_file(fitted.graph(), fitted.description))
    values = validation.held_out.plain.values
    served = model.predict_tracks(values, np.arange(len(values))).probabilities
    np.testing.assert_allclose(served, fitted.estimator.predict_proba(values), atol=1e-4)


@pytest.mark.parametrize("classifier", ["forest", "svm", "mlp"])
def test_a_trained_model_of_each_kind_is_served(small_corpus, classifier, mosquitto, tmp_path):
    names = tmp_path / "list.txt"
    names.write_text("v_std\nH_MEAN, v_energy_5_10hz  # mine\nv_energy_20_25hz\n")
    model = tmp_path / "m.onnx"
    options = ["--set", names, "--classifier", classifier, "--modes", "bus,<b>scooter"]
    options += ["--window", 4, "--hop", 2]
    assert "unseen recordings" in command("train", small_corpus, "-o", model, *options).stdout

    with service("--broker", mosquitto.url, "--model", model), Listener(mosquitto.url) as listener:
        for frame in frames(simulate([("bike", 20)], seed=9)):
            listener.send("p", frame)
        eventually(lambda: len(listener.got("p", "mode")) == 9)
        first, *_, last = listener.got("p", "mode")
    assert first["t"] == 4
    assert last["mode"] == "<b>scooter"
    assert list(last["probabilities"]) == ["bus", "<b>scooter"]


@pytest.mark.long
def test_the_same_seed_gives_the_same_file(small_corpus, tmp_path):
    for name in "ab":
        options = "--classifier", "mlp", "--modes", "car,bus", "--seed", 3
        command("train", small_corpus, "-o", tmp_path / name, *options)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_mode_with_one_trip_can_be_trained_but_not_tested(small_corpus, tmp_path):
    folder = shutil.copytree(small_corpus, tmp_path / "corpus")
    manifest = "file,mode\ncar0.parquet,car\ncar1.parquet,car\nbus0.parquet,bus\n"
    (folder / "manifest.csv").write_text(manifest)
    model = tmp_path / "m.onnx"
    assert "only one recording has bus" in error_of("evaluate", folder, "--set", "TOP")
    assert "no scores" in command("train", folder, "--set", "H-S", "-o", model).stderr
    assert streamer.Classifier(model).modes == ("car", "bus")
