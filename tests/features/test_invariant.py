"""The rotation-free features, against their oracle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import streamer
from streamer.replay.simulation import simulate
from tests.naive import invariant as naive
from tests.signals import SIGNALS

TRIP = simulate([("walk", 20), ("bus", 60), ("still", 20), ("run", 10)]).xyz


def extract(xyz, t=None, **options):
    if t is None:
        t = np.arange(len(xyz)) / 100
    return streamer.extract(t, xyz, "INVARIANT", **options)


def assert_matches(table, columns, rows=slice(None)):
    assert set(table.names) == set(columns)
    for name, found in zip(table.names, table.values.T, strict=True):
        np.testing.assert_allclose(found[rows], columns[name][rows], atol=3e-3, err_msg=name)


@pytest.mark.parametrize("kind", SIGNALS)
def test_they_match_the_oracle(kind):
    xyz = SIGNALS[kind].astype(np.float32)
    assert_matches(extract(xyz), naive.features([xyz]))


def test_real_recordings_match_the_oracle(corpus):
    recordings = [
        streamer.read(file).xyz[:6000] for file in sorted(corpus.glob("*/*.parquet"))[::20]
    ]
    assert len(recordings) > 20
    for xyz in recordings:
        if len(xyz) >= 500:
            assert_matches(extract(xyz), naive.features([xyz]))


def test_history_outlasts_a_gap_but_not_a_track():
    t = np.arange(len(TRIP)) / 100
    assert_matches(extract(TRIP, t + 9 * (t >= 50)), naive.features([TRIP[:5000], TRIP[5000:]]))
    assert_matches(
        extract(TRIP, t + 200 * (t >= 50)), naive.features([TRIP[5000:]]), rows=slice(-56, None)
    )


def test_nothing_drifts_in_a_day():
    day = np.tile(simulate([("car", 1800), ("train", 1800)]).xyz, (24, 1))
    assert_matches(extract(day), naive.features([day[-100_000:]]), rows=slice(-20, None))


@given(
    st.integers(0, 1000), st.sampled_from([1, -1]), st.sampled_from([(5, 1), (2.5, 0.5), (12, 3)])
)
def test_they_do_not_depend_on_how_the_phone_is_turned(seed, mirror, windowing):
    window, hop = windowing
    turned = mirror * Rotation.random(random_state=seed).apply(TRIP)
    found = extract(turned, window=window, hop=hop)
    expected = extract(TRIP, window=window, hop=hop)
    np.testing.assert_allclose(found.values, expected.values, atol=5e-3)


@pytest.mark.parametrize("window", [3, 5, 20])
def test_a_band_means_the_same_in_any_window(window):
    t = np.arange(3000) / 100
    table = extract(np.outer(9.8 + 2 * np.sin(2 * np.pi * 7.2 * t), [0, 1, 0]), window=window)
    row = dict(zip(table.names, table.values[-1], strict=True))
    assert np.exp(row["vertical_power"]) == pytest.approx(2, rel=0.03)
    assert np.exp(row["vertical_share_6.4_8.0hz"]) == pytest.approx(1, rel=0.03)
