"""Scores, and the `evaluate` command."""

import json

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

import streamer
from streamer.features.catalogue import SETS
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from streamer.training import measures
from streamer.training.data.trips import Stitcher, Trip, TripKind
from streamer.training.evaluate.model_spec import ModelSpec
from streamer.training.evaluate.scorer import Scorer
from streamer.training.fit.fitted import model_file
from tests.processes import streamer as command
from tests.training.corpora import cross_validation

FOREST = ModelSpec("H-S", SETS["H-S"], "forest")


@pytest.mark.long
def test_evaluate_compares_sets_and_classifiers(small_corpus, tmp_path):
    plot = tmp_path / "confusion.png"
    options = ["--set", "H-S,TOP", "--classifier", "forest,svm", "--plot", plot]
    printed = command("evaluate", small_corpus, *options, "--format", "json").stdout
    windows = {
        (result["features"], result["classifier"]): result["scores"][0]["windows"]
        for result in json.loads(printed)["results"]
    }
    assert len(windows) == 4
    assert windows["H-S", "forest"]["macro_f1"] > windows["TOP", "forest"]["macro_f1"]
    assert np.sum(windows["H-S", "svm"]["confusion"]) == 9 * 14
    assert plot.stat().st_size


def test_evaluation_scores_what_the_engine_serves(small_corpus, tmp_path):
    validation = cross_validation(small_corpus, FOREST)
    held_out = validation.held_out
    models = validation.fit_folds(FOREST)
    description = models[0].description
    model = tmp_path / "m.onnx"
    model.write_bytes(model_file(models[0].graph(), description))
    stitcher = Stitcher(held_out.stretches_in(0), held_out.corpus.taxonomy, seed=0)
    trip = Trip.of(next(stitcher.five_legs()))
    predictions = streamer.Classifier(model).push("p", *trip.samples)
    served = [description.modes.index(one.mode) for one in predictions if one.t > 6]

    out_of_fold = held_out.predict(models, [TripKind.FIVE_LEGS])
    scorer = Scorer(held_out, out_of_fold, description)
    assert scorer.predictions(TripKind.FIVE_LEGS)[0].tolist() == served


def test_rest_in_a_hand_is_scored_on_those_rests_alone(tmp_path):
    """The one rest in a hand is in truth a simulated car, so it alone is taken for one."""
    lines = ["file,mode,placement", "hand.parquet,still,hand"]
    write_recording(tmp_path / "hand.parquet", simulate([("car", 40)], seed=9))
    for mode in ("still", "car"):
        for seed in range(3):
            write_recording(tmp_path / f"{mode}{seed}.parquet", simulate([(mode, 40)], seed))
            lines.append(f"{mode}{seed}.parquet,{mode},")
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    validation = cross_validation(tmp_path, FOREST)
    models = validation.fit_folds(FOREST)
    out_of_fold = validation.held_out.predict(models, [TripKind.REST])
    scores = Scorer(validation.held_out, out_of_fold, models[0].description).scores()
    assert scores.rest_in_a_hand_as_ride > 0.5
    assert scores.rest_as_ride < scores.rest_in_a_hand_as_ride - 0.2
    assert scores.ride_legs_in_ten_hours > 0


def test_slow_recordings_are_not_scored_unless_their_mode_has_no_others(tmp_path):
    lines = ["file,mode"]
    for mode, rates in ("car", [100, 20, 16]), ("bus", [16, 16]):
        for seed, rate in enumerate(rates):
            write_recording(tmp_path / f"{mode}{seed}.parquet", simulate([(mode, 40)], seed, rate))
            lines.append(f"{mode}{seed}.parquet,{mode}")
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    trips = cross_validation(tmp_path, FOREST).held_out.trips(TripKind.FIVE_LEGS)
    scored = set(trips.by_second(lambda stretch: stretch.recording[:4]))
    assert scored == {"car0", "car1", "bus0", "bus1"}


def test_confidence_bands_on_a_worked_example():
    confidence = np.array([0.3, 0.6, 0.6, 1.0])
    right = np.array([1, 1, 0, 1])
    assert measures.confidence_bands(confidence, right) == [pytest.approx(0.1), None, 0]


def test_the_interval_is_wide_only_if_the_groups_differ():
    truth = np.arange(1000) % 2
    group = np.arange(1000) // 100
    in_two_groups = truth ^ (group < 2)
    in_every_group = truth ^ (np.arange(1000) % 100 < 20)
    assert measures.macro_f1_interval(truth, in_every_group, group, 2) == pytest.approx((0.8, 0.8))
    assert measures.macro_f1_interval(truth, in_two_groups, group, 2) == pytest.approx((0.6, 1))


def test_mode_scores_match_scikit_learn_and_no_prediction_is_wrong():
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, 500)
    predicted = random.integers(measures.NO_PREDICTION, 4, 500)
    found = measures.ModeScores.of(truth, predicted, modes=4)
    expected = precision_recall_fscore_support(truth, predicted, labels=range(4), average=None)[:3]
    np.testing.assert_allclose([found.precision, found.recall, found.f1], expected)
    assert found.accuracy == (truth == predicted).mean()


def test_trip_scores_on_a_worked_example():
    truth = np.array([0, 0, 1, 1, 1, 1, 2, 2, 2])
    predicted = np.array([0, 3, 0, 0, 1, 1, 1, 1, 1])
    assert measures.extra_switches(truth, predicted) == 1
    assert measures.delays(truth, predicted) == [3, 3]


def test_calibration_error_on_a_worked_example():
    confidence = np.array([0.95, 0.95, 0.25, 0.25])
    right = np.array([1, 0, 0, 0])
    assert measures.calibration_error(confidence, right) == pytest.approx(0.35)
