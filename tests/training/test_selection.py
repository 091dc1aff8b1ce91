from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import streamer
from streamer.core.windows import Windowing
from streamer.formats.feature_list import read_features
from streamer.training.analysis.statistics import analyse
from streamer.training.corpus import load_corpus
from streamer.training.examples import Examples
from streamer.training.folds import group, split
from streamer.training.selection.origin import find_origin
from streamer.training.selection.selector import Selector, validate
from streamer.training.study import Candidate, Study
from tests.processes import streamer as command

PLANTED = {3, 11, 17}


def made_up(strength=2.5, rows=600, columns=24):
    """Each planted feature marks one of four modes. The others are noise, or constant."""
    random = np.random.default_rng(0)
    mode, values = np.arange(rows) % 4, random.normal(size=(rows, columns))
    for marked, column in enumerate(sorted(PLANTED)):
        values[:, column] += strength * (mode == marked)
    values[:, 5] = 1
    group = np.arange(rows) * 6 // rows
    return Examples(values.astype(np.float32), mode, group, group)


@pytest.mark.parametrize("method", ["distance", "information", "dependency", "consistency"])
def test_each_filter_finds_the_planted_features(method):
    assert set(Selector(method, count=3).select(made_up()).kept) == PLANTED


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["forward", "backward"])
@pytest.mark.parametrize(
    ("criterion", "classifier"),
    [("likelihood", "mlp"), ("f1", "forest"), ("f1", "svm"), ("f1", "mlp")],
)
def test_each_wrapper_finds_them_and_stops(method, criterion, classifier):
    kept = Selector(method, criterion, classifier, pool=8).select(made_up()).kept
    assert set(kept[:3]) == PLANTED
    assert len(kept) < 8


def test_the_dependency_filter_drops_a_weaker_copy():
    examples = made_up()
    examples.values[:, 0] = examples.values[:, 3] + 0.3 * examples.values[:, 0]
    assert set(Selector("dependency", count=3).select(examples).kept) == PLANTED


def test_selection_never_sees_its_test_fold():
    """From 2,000 columns of noise, selecting on all the rows would score well above chance."""
    noise = made_up(strength=0, rows=96, columns=2000)
    assert (
        validate(Selector("distance", classifier="svm", pool=20), noise, np.arange(6) % 3).f1 < 0.36
    )
    leaked = noise.columns(Selector("distance").select(noise).kept)
    assert (
        validate(Selector("distance", classifier="svm", pool=20), leaked, np.arange(6) % 3).f1 > 0.5
    )


def test_a_sample_is_balanced_by_mode_and_by_recording():
    recording = np.repeat([0, 1, 2, 3], [1000, 50, 50, 400])
    sample = Examples(np.zeros((1500, 1)), recording // 3, recording, recording).sample(120, seed=0)
    assert np.bincount(sample.recording).tolist() == [20, 20, 20, 60]


def test_the_analysis_ranks_by_effect_and_agrees_with_scipy():
    examples, names = made_up(), [str(column) for column in range(24)]
    found, values = analyse(examples, names, list("abcd")), examples.values
    assert set(found.ranking["feature"][:3].cast(int)) == PLANTED
    assert found.ranking.filter(feature="3")["h"][0] == pytest.approx(
        stats.kruskal(*(values[m::4, 3] for m in range(4)))[0], 1e-4
    )
    assert found.kendall[11, 3] == pytest.approx(stats.kendalltau(values[:, 3], values[:, 11])[0])


def test_select_writes_a_list_that_train_takes(small_corpus, tmp_path):
    names = command(
        "select", small_corpus, "--set", "H-S", "--pool", 6, "-o", chosen := tmp_path / "best.txt"
    ).stdout.split()
    assert (tmp_path / "best.png").stat().st_size
    command(
        "train", small_corpus, "--set", chosen, "--classifier", "forest", "-o", tmp_path / "m.onnx"
    )
    assert (
        list(streamer.Classifier(tmp_path / "m.onnx")._engine.model.description.features) == names
    )


def test_analyze_writes_one_page_and_its_tables(small_corpus, tmp_path):
    command("analyze", small_corpus, "--set", "H-S", "-o", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert (
        "126 windows" in page
        and "&lt;b&gt;scooter" in page
        and "http" not in page.replace("base64", "").split("data:")[0]
    )
    heights = {file.stem: pl.read_csv(file).height for file in tmp_path.glob("*.csv")}
    assert heights == {
        "pearson": 54,
        "kendall": 54,
        "kruskal_wallis": 54,
        "normality": 216,
        "distributions": 162,
    }


def test_a_list_is_selected_again_in_each_fold_of_its_own_corpus(small_corpus, tmp_path):
    def selects_again(path, corpus):
        return find_origin(str(path), read_features(str(path)), corpus)

    command(
        "select",
        small_corpus,
        "--set",
        "H-S",
        "--method",
        "distance",
        "--count",
        2,
        "-o",
        path := tmp_path / "a.txt",
    )
    corpus = load_corpus(small_corpus, [], Windowing())
    origin = selects_again(path, corpus)
    assert (origin.selector.method, origin.selector.count, origin.offered) == ("distance", 2, "H-S")
    # Each fold makes its own list, so the one that is given changes no answer.
    groups, (first, second, third, *_) = group(corpus), origin.features
    candidates = [
        Candidate("", features, "forest", origin=origin) for features in ((first, second), (third,))
    ]
    study = Study(corpus, groups, split(corpus, groups, 0), Windowing(), candidates, 0)
    np.testing.assert_array_equal(*(study.out_of_fold(one, [])["plain"] for one in candidates))
    others = [
        replace(one, samples=one.samples._replace(xyz=-one.samples.xyz)) for one in corpus.stretches
    ]
    assert not selects_again(path, corpus._replace(stretches=others))
    path.write_text(path.read_text() + "a_mean\n")
    assert not selects_again(path, corpus)
