"""The shipped recurrent model: its state, and what it makes of real and simulated days."""

import numpy as np
import pytest

import streamer
from streamer.core.resample import BLOCK
from streamer.model.model import Model
from streamer.replay.simulation import simulate

MODEL = Model.load()


def features_of(plan, seed=0):
    return streamer.extract(*simulate(plan, seed).samples, MODEL.description.features).values


def windows_of(rows, track=1):
    windows = np.zeros(len(rows), BLOCK)
    windows["row"] = rows
    windows["track"] = track
    return windows


def alone(values):
    return MODEL.predictor(1).predict(windows_of([0] * len(values)), values).probabilities


def modes_of(plan, seed=0):
    return [one.mode for one in streamer.Classifier().push("p", *simulate(plan, seed).samples)]


def test_devices_keep_their_own_state_in_any_mix_of_batches():
    trips = [features_of([("walk", 20), (mode, 44)]) for mode in ("car", "still", "train")]
    random = np.random.default_rng(0)
    rows = random.permutation(np.repeat(range(3), 60))
    values = np.empty((len(rows), trips[0].shape[1]), np.float32)
    for row, trip in enumerate(trips):
        values[rows == row] = trip
    predictor = MODEL.predictor(3)
    batches = np.split(np.arange(len(rows)), [1, 3, 4, 6, 40, 42, 150])
    found = np.concatenate(
        [predictor.predict(windows_of(rows[one]), values[one]).probabilities for one in batches]
    )
    for row, trip in enumerate(trips):
        np.testing.assert_allclose(found[rows == row], alone(trip), atol=1e-5)


def test_the_state_matters_and_starts_afresh_with_each_track():
    ride = features_of([("car", 90)])
    rest = features_of([("still", 30)])
    predictor = MODEL.predictor(2)
    for row in 0, 1:
        predictor.predict(windows_of([row] * len(ride)), ride)
    same_track = predictor.predict(windows_of([0] * len(rest)), rest).probabilities
    new_track = predictor.predict(windows_of([1] * len(rest), track=2), rest).probabilities
    np.testing.assert_allclose(new_track, alone(rest), atol=1e-5)
    assert abs(same_track - new_track).max() > 0.5


@pytest.mark.parametrize("vehicle", ["car", "bus", "train"])
def test_a_simulated_vehicle_keeps_its_mode_through_a_stop_but_not_once_parked(vehicle):
    modes = modes_of([("walk", 30), (vehicle, 150), ("still", 300)])
    assert set(modes[170:265]) == {vehicle}
    assert modes[-1] == "still"


def test_a_simulated_day_does_not_drift():
    plan = [("still", 2400), ("walk", 100), ("bus", 500), ("walk", 100), ("train", 500)]
    hours = alone(np.tile(features_of(plan), (24, 1))).reshape(24, -1, 7)
    np.testing.assert_allclose(hours[-1], hours[1], atol=0.02)


def test_a_real_phone_in_a_hand_makes_no_ride(corpus):
    classifier = streamer.Classifier()
    classifier.push("p", *streamer.read(corpus / "frankfurt_hands/still_u5_06.parquet").samples)
    assert [leg.mode for leg in classifier.finish("p")] == ["still"]
