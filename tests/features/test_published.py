"""The 376 published features, against their oracle, and the sets of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamer
from streamer.core.windows import Windowing
from streamer.features.catalogue import SETS, resolve
from streamer.features.extractor import Extractor
from streamer.replay.simulation import simulate
from tests.naive import published as naive
from tests.signals import SIGNALS, WALK


def extract(xyz, features="ALL", window=5, hop=1):
    return streamer.extract(np.arange(len(xyz)) / 100, xyz, features, window, hop)


def assert_matches(table, rows):
    assert set(table.names) == set(rows[0])
    for name, found in zip(table.names, table.values[-len(rows) :].T, strict=True):
        expected = np.array([row[name] for row in rows])
        tolerance = 2e-5
        if "energy" in name:  # a float32 FFT is exact only beside the signal's whole energy
            signal = name.split("_")[0]
            tolerance += 1e-7 * max(500 * row[f"{signal}_std"] ** 2 for row in rows)
        np.testing.assert_allclose(found, expected, rtol=2e-4, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("kind", SIGNALS)
def test_all_376_match_the_oracle(kind):
    xyz = SIGNALS[kind].astype(np.float32)
    assert_matches(extract(xyz), naive.features(xyz))


@pytest.mark.parametrize(("window", "hop"), [(2.56, 1.28), (5, 2), (1, 3), (7.03, 0.5)])
def test_any_window_and_hop_match_the_oracle(window, hop):
    table = extract(WALK, window=window, hop=hop)
    assert table.t == pytest.approx(np.arange(window, 12.001, hop))
    assert_matches(table, naive.features(WALK, round(100 * window), round(100 * hop)))


@pytest.mark.parametrize(("window", "hop"), [(5, 1), (2, 0.3)])
def test_many_equal_samples_and_peaks_match_the_oracle(window, hop):
    random = np.random.default_rng(0)
    steps = random.integers(-1, 2, (500, 3)).repeat(random.integers(1, 9, 500), axis=0)
    # With a period of 5 s, gravity is constant and the signals take only a few values.
    xyz = np.tile(steps[:500], (3, 1)) + np.array([0, 0, 10])
    table = extract(xyz, window=window, hop=hop)
    assert_matches(table, naive.features(xyz, round(100 * window), round(100 * hop)))


def test_a_gap_leaves_no_trace_of_the_samples_before_it():
    loud = 3 * SIGNALS["noise"][:730]
    t = np.concatenate([np.arange(len(loud)), 1000 + np.arange(len(WALK))]) / 100
    after_gap = streamer.extract(t, np.concatenate([loud, WALK])).values[3:]
    np.testing.assert_array_equal(after_gap, extract(WALK).values)


def test_real_windows_match_the_oracle(corpus):
    files = sorted(corpus.glob("*/*.parquet"))[::25]
    assert len(files) > 20
    for file in files:
        xyz = streamer.read(file).xyz[:1000]
        if len(xyz) == 1000:
            assert_matches(extract(xyz), naive.features(xyz))


@pytest.mark.long
def test_nothing_drifts_in_a_day():
    hour = simulate([("run", 1800), ("bus", 1800)]).xyz
    day = np.concatenate([np.tile(hour, (24, 1)), WALK, WALK])
    assert_matches(extract(day), naive.features(day[-2400:])[-5:])


def test_the_sets_have_the_published_sizes():
    sizes = {"D-S": 54, "D-SF": 94, "D-SFP": 172, "H-S": 54, "H-SF": 94, "H-SFP": 172}
    sizes |= {"DIR-P": 156, "DIR-SFP": 312, "ALL": 376, "TOP": 7}
    assert {name: len(set(resolve(SETS[name]))) for name in sizes} == sizes


@given(st.lists(st.sampled_from(SETS["ALL"]), min_size=1, max_size=8, unique=True))
def test_a_list_gives_the_same_values_as_the_whole(names):
    whole = extract(WALK)
    expected = whole.values[:, [whole.names.index(name) for name in names]]
    np.testing.assert_allclose(extract(WALK, names).values, expected, rtol=1e-5)


def test_a_list_computes_no_other_signal_or_domain():
    computed = Extractor(["v_energy_0_5hz", "hx_accel_peak_count"], Windowing(), 1).computed
    assert len(computed) == 10 + 26
    assert all(name.startswith(("v_energy", "hx_accel_peak", "hx_decel_peak")) for name in computed)


@pytest.mark.parametrize(
    ("wanted", "hint"), [("H-X", "H-SF"), (["dx_maen"], "dx_mean"), ([], "empty")]
)
def test_an_unknown_name_gets_a_hint(wanted, hint):
    with pytest.raises(streamer.StreamerError, match=hint):
        extract(WALK, wanted)
