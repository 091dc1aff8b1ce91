"""Filters, wrappers, and the `select` command."""

import numpy as np
import pytest

from streamer.formats.feature_list import read_features
from streamer.model.model import Model
from streamer.training.evaluate.model_spec import ModelSpec
from streamer.training.selection.nested_validation import validate
from streamer.training.selection.origin import find_origin
from streamer.training.selection.selector import Selector
from tests.processes import streamer as command
from tests.training.corpora import PLANTED, cross_validation, load, made_up


@pytest.mark.parametrize("method", ["distance", "information", "dependency", "consistency"])
def test_each_filter_finds_the_planted_features(method):
    assert set(Selector(method, count=3).select(made_up()).kept) == PLANTED


@pytest.mark.parametrize(
    ("method", "criterion", "classifier"),
    [
        ("forward", "likelihood", "mlp"),
        ("backward", "likelihood", "mlp"),
        ("forward", "f1", "forest"),
        ("forward", "f1", "svm"),
        ("backward", "f1", "svm"),
    ],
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
    """From 2,000 columns of noise, selecting on all the rows scores well above chance."""
    selector = Selector("distance", classifier="svm", pool=20)
    fold_of_group = np.arange(6) % 3
    noise = made_up(strength=0, rows=96, columns=2000)
    leaked = noise.columns(selector.select(noise).kept)
    assert validate(selector, noise, fold_of_group).f1 < 0.36
    assert validate(selector, leaked, fold_of_group).f1 > 0.5


@pytest.mark.long
def test_select_writes_a_list_that_train_takes(small_corpus, tmp_path):
    chosen = tmp_path / "best.txt"
    model = tmp_path / "m.onnx"
    printed = command("select", small_corpus, "--set", "H-S", "--pool", 6, "-o", chosen).stdout
    assert (tmp_path / "best.png").stat().st_size
    command("train", small_corpus, "--set", chosen, "--classifier", "forest", "-o", model)
    assert list(Model.load(model).description.features) == printed.split()


def origin_of(path, corpus):
    return find_origin(str(path), read_features(str(path)), corpus)


@pytest.mark.long
def test_a_list_is_selected_again_in_each_fold_of_its_own_corpus(small_corpus, tmp_path):
    path = tmp_path / "a.txt"
    options = ["--set", "H-S", "--method", "distance", "--count", 2]
    command("select", small_corpus, *options, "-o", path)
    corpus = load(small_corpus)
    origin = origin_of(path, corpus)
    assert origin.selector == Selector("distance", count=2)
    assert origin.offered == "H-S"

    # Each fold makes its own list, so the one that is given changes no prediction.
    one = ModelSpec("", origin.features[:2], "forest", origin=origin)
    other = one._replace(features=origin.features[2:3])
    validation = cross_validation(small_corpus, one, other)
    np.testing.assert_array_equal(
        validation.held_out.predict(validation.fit_folds(one), kinds=[]).plain,
        validation.held_out.predict(validation.fit_folds(other), kinds=[]).plain,
    )

    flipped = [
        stretch.with_samples(stretch.samples.t, -stretch.samples.xyz)
        for stretch in corpus.stretches
    ]
    assert origin_of(path, corpus._replace(stretches=flipped)) is None
    path.write_text(path.read_text() + "a_mean\n")
    assert origin_of(path, corpus) is None
