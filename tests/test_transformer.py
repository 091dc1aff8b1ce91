"""The scikit-learn transformer."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import streamer
from streamer.replay.simulation import simulate


def windows(mode, seed=0, rate=100, count=10):
    return simulate([(mode, 5 * count)], seed, rate).xyz.reshape(count, 5 * rate, 3)


def test_each_row_is_that_window_extracted_alone():
    given = windows("walk", count=150)
    found = streamer.FeatureTransformer().transform(given)
    for row in 0, 1, 149:
        alone = streamer.extract(np.arange(500) / 100, given[row])
        np.testing.assert_allclose(found[row], alone.values[0], rtol=1e-5)


@pytest.mark.parametrize("rate", [20, 100, 400])
def test_it_is_a_step_in_a_searched_pipeline(rate):
    pipeline = make_pipeline(
        streamer.FeatureTransformer(rate=rate), RandomForestClassifier(10, random_state=0)
    )
    search = GridSearchCV(pipeline, {"featuretransformer__feature_set": ["H-S", ["a_std"]]}, cv=2)
    given = np.concatenate([windows("walk", rate=rate), windows("car", rate=rate)])
    search.fit(given, ["walk"] * 10 + ["car"] * 10)
    assert set(search.predict(windows("car", seed=1, rate=rate))) == {"car"}


def test_it_names_its_columns():
    assert streamer.FeatureTransformer("TOP").get_feature_names_out()[0] == "hy_mean"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.zeros((2, 500, 3)), "window 0: no gravity"),
        (np.ones((500, 3)), "shape"),
        (np.full((1, 500, 3), np.nan), "NaN"),
    ],
)
def test_bad_windows_are_explained(given, cause):
    with pytest.raises(streamer.StreamerError, match=cause):
        streamer.FeatureTransformer().transform(given)
