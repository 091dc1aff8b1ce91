"""The smoother and the legs, on made-up evidence."""

import itertools

import numpy as np
import pytest

import streamer
from streamer.core.legs import Legs
from streamer.core.resample import BLOCK
from streamer.core.smoothing import Smoother
from streamer.core.windows import Windowing
from streamer.replay.simulation import simulate
from tests.service_bench import MODEL
from tests.streams import messages, push_all

DESCRIPTION = MODEL.description
MODES = DESCRIPTION.modes


def follow(*plan, hop=1):
    """Each window's live mode, and the legs, for evidence of 0.9 for each planned mode in turn."""
    said = np.repeat(
        [MODES.index(mode) for mode, _ in plan], [round(seconds / hop) for _, seconds in plan]
    )
    evidence = np.where(np.eye(len(MODES))[said], 0.9, 0.1 / 6).astype(np.float32)
    windows, windowing = np.zeros(len(said), BLOCK), Windowing(5, hop)
    windows["track"], windows["t"] = 1, 5 + hop * np.arange(len(said))
    smoothed = Smoother(DESCRIPTION.smoothing, DESCRIPTION.taxonomy, windowing, 1).smooth(
        windows, evidence
    )
    cutter = Legs(DESCRIPTION.taxonomy, windowing, 1)
    legs = [
        *cutter.extend(windows, evidence, *smoothed[:2]),
        *cutter.close(0, windows["t"][-1], 0.0),
    ]
    assert (smoothed.probabilities.argmax(axis=1) == smoothed.decisions["mode"]).all()
    return [MODES[mode] for mode in smoothed.decisions["mode"]], [
        (MODES[leg["mode"]], leg["start"]) for leg in legs
    ]


@pytest.mark.parametrize("hop", [0.5, 1, 2])
def test_a_minute_of_clear_evidence_overturns_any_mode(hop):
    for first, second in itertools.permutations(MODES, 2):
        if second != "still" or first in ("walk", "run"):
            assert follow((first, 300), (second, 60), hop=hop)[0][-1] == second


@pytest.mark.parametrize("hop", [0.5, 1, 2])
@pytest.mark.parametrize("vehicle", ["car", "bus", "train"])
def test_a_vehicle_keeps_its_mode_through_a_stop_but_not_once_parked(vehicle, hop):
    assert set(follow((vehicle, 60), ("still", 90), (vehicle, 60), hop=hop)[0][20:]) == {vehicle}
    live, legs = follow((vehicle, 60), ("still", 300), hop=hop)
    assert live[-1] == "still"
    assert legs == [(vehicle, 0), ("still", pytest.approx(63, abs=2))]


def test_a_boundary_moves_back_to_the_change():
    live, legs = follow(("walk", 60), ("bus", 200), ("walk", 60))
    assert live[61] == "walk"
    assert legs == [("walk", 0), ("bus", 62), ("walk", 262)]


def test_flickers_are_merged_and_a_ride_is_named_by_all_of_it():
    live, legs = follow(
        ("walk", 30), ("car", 30), ("bus", 100), ("walk", 6), ("bus", 100), ("car", 40), ("bus", 60)
    )
    assert len(list(itertools.groupby(live))) >= 5
    assert [mode for mode, _ in legs] == ["walk", "bus"]


def legs_with_loss(trips, share):
    classifier, random, legs = streamer.Classifier(max_devices=1), np.random.default_rng(0), 0
    for trip in trips:
        push_all(
            [message for message in messages(trip) if random.random() >= share],
            classifier=classifier,
        )
        legs += len(classifier.finish("p"))
    return legs


def test_losing_two_percent_of_messages_adds_few_legs():
    plan = [
        leg
        for mode in ("bus", "bike", "train", "still", "car")
        for leg in (("walk", 45), (mode, 200))
    ]
    trips = [simulate(plan, seed) for seed in range(6)]
    assert 55 <= legs_with_loss(trips, 0.02) <= 1.05 * legs_with_loss(trips, 0)


def test_losing_two_percent_of_real_messages_adds_few_legs(corpus):
    from streamer.training.corpus import load_corpus
    from streamer.training.trips import Stitcher, Trip

    loaded = load_corpus(corpus, [], Windowing())
    trips = [
        Trip.of(legs).samples
        for legs in itertools.islice(Stitcher(*loaded, seed=0).five_legs(), 25)
    ]
    assert 200 <= legs_with_loss(trips, 0.02) <= 1.05 * legs_with_loss(trips, 0)
