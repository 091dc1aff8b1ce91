import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

import streamer
from streamer.core.smoothing import Smoothing
from streamer.core.windows import Windowing
from streamer.features.catalogue import SETS
from streamer.model.description import FORMAT, Description
from streamer.model.model import Model
from streamer.output.samples import write_recording
from streamer.replay.simulation import simulate
from streamer.training import scores
from streamer.training.corpus import load_corpus
from streamer.training.evaluation import FIVE_LEGS, Judge
from streamer.training.export import export
from streamer.training.folds import group, split
from streamer.training.study import Candidate, Study
from streamer.training.trips import Stitcher, Trip
from tests.processes import Listener, error_of, eventually, service
from tests.processes import streamer as command
from tests.streams import frames


def study_of(folder, candidate):
    corpus = load_corpus(folder, [], Windowing())
    groups = group(corpus)
    return Study(corpus, groups, split(corpus, groups, 0), Windowing(), [candidate], seed=0)


@pytest.mark.parametrize(
    ("name", "kind"), [("H-SF", "forest"), ("H-SF", "svm"), ("H-SF", "mlp"), ("INVARIANT", "mlp")]
)
def test_the_onnx_model_matches_the_trainer(small_corpus, name, kind):
    study = study_of(small_corpus, candidate := Candidate(name, SETS[name], kind))
    estimator, values = study.fit(candidate), study.plain.values
    description = Description(
        FORMAT, SETS[name], 5, 1, study.corpus.taxonomy.family_of, Smoothing()
    )
    np.testing.assert_allclose(
        Model(export(estimator, description)).predict(values),
        estimator.predict_proba(values),
        atol=1e-4,
    )


@pytest.mark.parametrize("kind", ["forest", "svm", "mlp"])
def test_a_trained_model_of_each_kind_is_served(small_corpus, kind, mosquitto, tmp_path):
    (names := tmp_path / "list.txt").write_text(
        "v_std\nH_MEAN, v_energy_5_10hz  # mine\nv_energy_20_25hz\n"
    )
    options = (
        "--set",
        names,
        "--classifier",
        kind,
        "--window",
        4,
        "--hop",
        2,
        "--modes",
        "bus,<b>scooter",
    )
    model = tmp_path / "m.onnx"
    assert "unseen recordings" in command("train", small_corpus, "-o", model, *options).stdout
    with service("--broker", mosquitto.url, "--model", model), Listener(mosquitto.url) as listener:
        for frame in frames(simulate([("bike", 20)], seed=9)):
            listener.send("p", frame)
        said = eventually(lambda: len(found := listener.got("p", "mode")) == 9 and found)
    assert (said[0]["t"], said[-1]["mode"], list(said[-1]["probabilities"])) == (
        4,
        "<b>scooter",
        ["bus", "<b>scooter"],
    )


def test_the_same_seed_gives_the_same_file(small_corpus, tmp_path):
    for name in "ab":
        command("train", small_corpus, "-o", tmp_path / name, "--modes", "car,bus", "--seed", 3)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_evaluate_compares_sets_and_classifiers(small_corpus, tmp_path):
    options = "--set", "H-S,TOP", "--classifier", "forest,svm", "--plot", tmp_path / "confusion.png"
    results = json.loads(command("evaluate", small_corpus, *options, "--format", "json").stdout)[
        "results"
    ]
    found = {(one["features"], one["classifier"]): one["scores"][0] for one in results}
    assert len(found) == 4 and (tmp_path / "confusion.png").stat().st_size
    assert (
        found["H-S", "forest"]["windows"]["macro_f1"]
        > found["TOP", "forest"]["windows"]["macro_f1"]
    )
    assert np.sum(found["H-S", "svm"]["windows"]["confusion"]) == 9 * 14


def test_evaluation_scores_what_the_engine_serves(small_corpus, tmp_path):
    study = study_of(small_corpus, candidate := Candidate("H-S", SETS["H-S"], "forest"))
    description = Description(
        FORMAT, SETS["H-S"], 5, 1, study.corpus.taxonomy.family_of, Smoothing()
    )
    (path := tmp_path / "m.onnx").write_bytes(export(study.fit_folds(candidate)[0], description))
    own = [one for one in study.corpus.stretches if study.fold_of[study.groups.of(one)] == 0]
    trip = Trip.of(next(Stitcher(own, study.corpus.taxonomy, 0).five_legs()))
    served = [
        description.modes.index(p.mode)
        for p in streamer.Classifier(path).push("p", *trip.samples)
        if p.t > 6
    ]
    assert (
        Judge(study, study.out_of_fold(candidate, [FIVE_LEGS]), Smoothing())
        ._said(FIVE_LEGS)[0]
        .tolist()
        == served
    )


def test_recordings_may_carry_their_own_labels(tmp_path):
    for seed in range(2):
        trip = simulate([("walk", 40), ("still", 20), ("bus", 40)], seed)
        trip.mode[4000:6000] = ""
        write_recording(tmp_path / f"{seed}.csv", trip)
    (tmp_path / "manifest.csv").write_text("file\n0.csv\n1.csv\n")
    study = study_of(tmp_path, Candidate("H-S", SETS["H-S"], "forest"))
    assert (study.corpus.modes, np.bincount(study.plain.mode).tolist()) == (
        ("walk", "bus"),
        [16, 16],
    )


def test_a_mode_with_one_trip_can_be_trained_but_not_tested(small_corpus, tmp_path):
    folder = shutil.copytree(small_corpus, tmp_path / "corpus")
    (folder / "manifest.csv").write_text(
        "file,mode\ncar0.parquet,car\ncar1.parquet,car\nbus0.parquet,bus\n"
    )
    assert "only one recording has bus" in error_of("evaluate", folder, "--set", "TOP")
    assert "no scores" in command("train", folder, "--set", "H-S", "-o", tmp_path / "m.onnx").stderr
    assert streamer.Classifier(tmp_path / "m.onnx").modes == ("car", "bus")


@pytest.mark.parametrize(
    ("columns", "level"),
    [("source,subject", "source"), ("x,subject", "subject"), ("x,y", "recording")],
)
def test_folds_group_by_the_widest_level_there_is(small_corpus, tmp_path, columns, level):
    rows = [
        f"{small_corpus}/{mode}{n}.parquet,{mode},s{n % 2},p{n}"
        for mode in ("car", "bus")
        for n in range(3)
    ]
    (tmp_path / "manifest.csv").write_text("\n".join([f"file,mode,{columns}", *rows]))
    assert group(load_corpus(tmp_path, [], Windowing())).level == level


def test_real_folds_keep_sources_whole_and_each_has_walks_and_buses(corpus):
    loaded = load_corpus(corpus, [], Windowing())
    groups = group(loaded)
    assert groups.level == "source"
    for seed in range(6):
        seconds = np.eye(5)[split(loaded, groups, seed)].T @ groups.seconds
        assert (seconds[:, [loaded.modes.index("walk"), loaded.modes.index("bus")]] > 100).all()


def test_mode_scores_match_scikit_learn_and_no_answer_is_wrong():
    truth, said = np.random.default_rng(0).integers([[0], [-1]], 4, (2, 500))
    found = scores.ModeScores.of(scores.confusion(truth, said, 4))
    expected = precision_recall_fscore_support(truth, said, labels=range(4))[:3]
    np.testing.assert_allclose([found.precision, found.recall, found.f1], expected)
    assert found.accuracy == (truth == said).mean()


def test_trip_scores_on_a_worked_example():
    truth, said = np.array([0, 0, 1, 1, 1, 1, 2, 2, 2]), np.array([0, 3, 0, 0, 1, 1, 1, 1, 1])
    assert (scores.extra_switches(truth, said), scores.delays(truth, said)) == (1, [3, 3])
    assert scores.calibration_error(
        np.array([0.95, 0.95, 0.25, 0.25]), np.array([1, 0, 0, 0])
    ) == pytest.approx(0.35)
