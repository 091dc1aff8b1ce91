"""The trips that a model is trained on."""

import numpy as np
import pytest

from streamer.core.modes import Taxonomy, usual_families
from streamer.core.samples import Samples
from streamer.core.windows import Windowing
from streamer.replay.simulation import simulate
from streamer.training.data.corpus import Corpus, Stretch
from streamer.training.data.folds import group, split
from streamer.training.data.itinerary import VEHICLE_HOLD_S
from streamer.training.data.stretch_chances import RATE_CHANCES, StretchChances
from streamer.training.data.training_trips import TrainingTrips

STILL, WALK, CAR, BUS = range(4)


@pytest.fixture(scope="module")
def corpus():
    """Simulated. As in real corpora, it is buses that were recorded slowly."""
    taxonomy = Taxonomy(usual_families(["still", "walk", "car", "bus"]))
    stretches = []
    for seed in range(4):
        for mode in taxonomy.modes:
            rate = 16 if mode == "bus" and seed < 2 else 100
            t, xyz = simulate([(mode, 400)], seed, rate).samples
            stretches.append(Stretch(Samples(t, xyz), mode, f"{mode}{seed}", "", f"source{seed}"))
    return Corpus(stretches, taxonomy)


@pytest.fixture(scope="module")
def folds(corpus):
    return split(corpus, group(corpus), seed=0)


@pytest.fixture(scope="module")
def sequences(corpus, folds):
    return TrainingTrips(corpus, folds, ["vertical_power"], Windowing()).sequences(0, most=80)


def test_every_mode_comes_at_each_rate_equally_often(corpus, folds):
    chances = StretchChances(corpus, folds)
    for mode in STILL, WALK, CAR, BUS:
        np.testing.assert_allclose(chances.chances[chances.mode == mode].sum(axis=0), RATE_CHANCES)
    is_slow = np.array([stretch.rate < 20 for stretch in corpus.stretches])
    assert not chances.chances[is_slow, 1:].any()


def test_the_trips_without_a_fold_have_nothing_of_it(corpus, folds, sequences):
    fold_of = np.array([folds.of(stretch) for stretch in corpus.stretches])
    for fold in folds.numbers:
        kept = sequences.without(fold)
        assert set(fold_of[kept.windows["stretch"][kept.rows]]) == set(folds.numbers) - {fold}


def test_rest_after_a_ride_is_that_ride_for_three_minutes_and_no_longer(corpus, sequences):
    windows = sequences.windows
    recorded = np.array([stretch.mode for stretch in corpus.stretches])[windows["stretch"]]
    is_held = (recorded == "still") & np.isin(windows["mode"], (CAR, BUS))
    step = windows["begins_step"].cumsum()
    assert np.bincount(step[is_held]).max() == pytest.approx(VEHICLE_HOLD_S, abs=1)
    assert set(windows["looks"][is_held]) == {STILL}


def test_trips_start_in_any_mode(sequences):
    assert set(sequences.windows["mode"][sequences.trips["start"]]) == {STILL, WALK, CAR, BUS}
