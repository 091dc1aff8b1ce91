"""What must hold for the engine as a whole."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import streamer
from streamer.core.samples import Batch, Samples
from streamer.engine.engine import Engine
from streamer.model.model import Model
from streamer.replay.simulation import simulate
from tests.streams import assert_same, messages, push_all

SEEDS = st.integers(0, 2**16)
RATES = st.sampled_from([15, 50, 100, 104, 400])
MODEL = Model.load()


def rough_trip(seed, rate):
    """With uneven timestamps and a gap."""
    trip = simulate([("walk", 12), ("bus", 25), ("still", 8)], seed, rate)
    t = trip.t + np.random.default_rng(seed).uniform(0, 0.4 / rate, len(trip.t))
    kept = (t < 20) | (t > 22)
    return Samples(t[kept], trip.xyz[kept])


def cut(samples, random, pieces):
    edges = np.sort(random.integers(0, len(samples.t), pieces))
    return [
        Samples(*part)
        for part in zip(np.split(samples.t, edges), np.split(samples.xyz, edges), strict=True)
    ]


@given(SEEDS, RATES, st.integers(1, 2000))
def test_predictions_do_not_depend_on_how_samples_are_cut(seed, rate, pieces):
    samples = rough_trip(seed, rate)
    assert_same(push_all(cut(samples, np.random.default_rng(seed), pieces)), push_all([samples]))


@given(SEEDS, st.lists(RATES, min_size=2, max_size=5), st.integers(1, 60))
def test_predictions_do_not_depend_on_other_devices(seed, rates, batch_size):
    random = np.random.default_rng(seed)
    engine = Engine(MODEL, len(rates))
    trips = [rough_trip(seed + number, rate) for number, rate in enumerate(rates)]
    rows = [engine.row(str(number)) for number in range(len(trips))]
    queues = [cut(trip, random, 39) for trip in trips]
    order = random.permutation(np.repeat(rows, 40)).tolist()
    found = []
    for start in range(0, len(order), batch_size):
        some = order[start : start + batch_size]
        batch = Batch.of(some, [queues[row].pop(0) for row in some])
        found += engine.push(batch).predictions
    for row, trip in enumerate(trips):
        assert_same([p for p in found if p.device == str(row)], push_all([trip]))


@given(SEEDS, RATES, st.tuples(*[st.sampled_from([1, -1])] * 3))
def test_predictions_do_not_depend_on_how_the_phone_is_turned(seed, rate, signs):
    t, xyz = rough_trip(seed, rate)
    turned = Rotation.random(random_state=seed).apply(xyz) * signs
    assert_same(push_all([(t, turned)]), push_all([(t, xyz)]), tolerance=5e-3)


def test_a_prediction_uses_no_later_sample(trip):
    early = push_all([(trip.t[:4000], trip.xyz[:4000])])
    assert early[-1].t == 40
    assert_same(early, push_all([trip.samples])[: len(early)])


def test_a_device_inherits_nothing_from_the_last_one_in_its_row(trip):
    classifier = streamer.Classifier(max_devices=1)
    classifier.push("earlier", *simulate([("train", 70.5)]).samples)
    with pytest.raises(streamer.StreamerError, match="limit of 1 devices"):
        classifier.push("p", *trip.samples)
    classifier.finish("earlier")
    assert_same(classifier.push("p", *trip.samples), push_all([trip.samples]))


@given(SEEDS, st.sampled_from([0, 1e-20, 1e-3, 1, 100, 9e5, 1e30, np.nan, np.inf]))
def test_no_samples_make_a_prediction_that_is_not_a_number(seed, spike):
    random = np.random.default_rng(seed)
    xyz = np.tile([0, 0, 9.8], (3000, 1))
    xyz[random.integers(0, 1500, 5), random.integers(0, 3, 5)] = spike
    predictions = push_all([(np.arange(3000) / 100, xyz)])
    assert predictions[-1].t == 30
    for prediction in predictions:
        assert sum(prediction.probabilities.values()) == pytest.approx(1, abs=1e-3)
        assert 0 <= prediction.confidence <= prediction.family_confidence <= 1


def test_a_prediction_has_the_documented_fields(trip):
    prediction = dict(push_all(messages(trip)[:5], device="p07")[0])
    assert list(prediction) == [
        "device",
        "t",
        "mode",
        "confidence",
        "family",
        "family_confidence",
        "raw",
        "probabilities",
    ]
    assert prediction["device"] == "p07"
    assert prediction["t"] == 5
    assert prediction["mode"] == "walk"
    assert prediction["family"] == "foot"
    assert list(prediction["probabilities"]) == [
        "still",
        "walk",
        "run",
        "bike",
        "car",
        "bus",
        "train",
    ]


@pytest.mark.parametrize(
    ("t", "xyz"), [([0, 1], [[0, 0, 1]]), ([0], [0, 0, 1]), (["a"], [[0, 0, 1]]), (0, [])]
)
def test_arrays_of_the_wrong_kind_are_explained(t, xyz):
    with pytest.raises(streamer.StreamerError, match="xyz"):
        streamer.Classifier(max_devices=1).push("p", t, xyz)
