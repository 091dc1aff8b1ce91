"""The switching rule and the legs that follow it, on made-up answers of a network."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.core.legs import Legs
from streamer.core.modes import Taxonomy, usual_families
from streamer.core.resample import BLOCK
from streamer.core.switching import Switcher, Switching
from streamer.core.windows import Windowing

TAXONOMY = Taxonomy(usual_families(["still", "walk", "run", "bike", "car", "bus", "train"]))
MODES = TAXONOMY.modes


def sure_of(plan, hop=1):
    planned = [MODES.index(mode) for mode, seconds in plan for _ in range(round(seconds / hop))]
    return np.where(np.eye(len(MODES))[planned], 0.94, 0.01).astype(np.float32)


def windows_of(evidence, hop=1):
    windows = np.zeros(len(evidence), BLOCK)
    windows["track"] = 1
    windows["t"] = 5 + hop * np.arange(len(evidence))
    return windows


def switched(evidence, hop=1, **constants):
    switcher = Switcher(Switching(**constants), TAXONOMY, Windowing(5, hop), 1)
    return switcher.smooth(windows_of(evidence, hop), evidence)


def live(*plan, hop=1):
    return [MODES[mode] for mode in switched(sure_of(plan, hop), hop).decisions["mode"]]


def legs_of(evidence, of_window):
    windows = windows_of(evidence)
    smoothed = switched(evidence)
    cutter = Legs(TAXONOMY, Windowing(), 1)
    closed = cutter.extend(windows, of_window, smoothed.decisions, smoothed.probabilities)
    return [*closed, *cutter.close(0, windows["t"][-1], 0.0)]


def legs(said, seen):
    found = legs_of(sure_of(said), sure_of(seen))
    return [(MODES[leg["mode"]], leg["start"]) for leg in found]


@pytest.mark.parametrize("hop", [0.5, 1, 2])
def test_a_minute_of_clear_evidence_overturns_any_mode(hop):
    for first, second in itertools.permutations(MODES, 2):
        assert live((first, 300), (second, 60), hop=hop)[-1] == second


def test_one_odd_window_changes_nothing_and_a_few_do():
    assert set(live(("walk", 9), ("bike", 1), ("walk", 9))) == {"walk"}
    assert live(("walk", 9), ("bike", 3))[-1] == "bike"


def test_one_ride_does_not_become_another_as_readily():
    assert set(live(("car", 60), ("bus", 5), ("car", 9))) == {"car"}
    assert live(("car", 60), ("walk", 5))[-1] == "walk"


def test_a_higher_temperature_lowers_the_confidence_and_changes_no_mode():
    evidence = sure_of([("walk", 9), ("bus", 9)])
    usual = switched(evidence).decisions
    warm = switched(evidence, temperature=2).decisions
    assert warm["mode"].tolist() == usual["mode"].tolist()
    assert warm["confidence"][-1] < usual["confidence"][-1] - 0.2


@given(st.integers(0, 1000))
def test_the_mode_leads_its_probabilities_whatever_the_network_says(seed):
    random = np.random.default_rng(seed)
    evidence = random.dirichlet(np.full(len(MODES), 0.2), 300).astype(np.float32)
    evidence[random.integers(300, size=5)] = np.nan
    smoothed = switched(evidence)
    assert smoothed.probabilities.argmax(axis=1).tolist() == smoothed.decisions["mode"].tolist()
    np.testing.assert_allclose(smoothed.probabilities.sum(axis=1), 1, atol=1e-3)


def test_a_parked_vehicle_s_leg_ends_where_the_rest_began():
    said = [("car", 280), ("still", 100)]
    seen = [("car", 100), ("still", 280)]
    assert legs(said, seen) == [("car", 0), ("still", pytest.approx(102, abs=2))]


def test_a_ride_that_was_glimpsed_and_then_held_makes_no_leg():
    said = [("still", 100), ("train", 180), ("still", 100)]
    seen = [("still", 100), ("train", 10), ("still", 270)]
    assert legs(said, seen) == [("still", 0)]


def test_a_ride_that_is_renamed_at_its_start_leaves_the_walk_before_it_alone():
    plan = [("walk", 14), ("car", 5), ("bus", 200)]
    assert [mode for mode, _ in legs(plan, plan)] == ["walk", "bus"]


def test_a_leg_takes_the_mode_that_was_the_most_probable():
    """The train lasts long enough to open a leg, and the spells after it are too short to."""
    flickers = [("still", 8), ("walk", 8)] * 2 + [("still", 8), ("run", 8)] * 9
    plan = [("walk", 60), ("train", 30), *flickers]
    assert [mode for mode, _ in legs(plan, plan)] == ["walk", "still"]
