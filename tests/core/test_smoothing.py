"""The filter of window classifiers, and the legs, on made-up evidence."""

import itertools
from typing import NamedTuple

import numpy as np
import pytest

import streamer
from streamer.core.legs import Legs
from streamer.core.resample import BLOCK
from streamer.core.samples import Samples
from streamer.core.smoothing import Smoother, Smoothing
from streamer.core.windows import Windowing
from streamer.model.model import Model
from streamer.replay.simulation import simulate
from tests.streams import messages

TAXONOMY = Model.load().description.taxonomy
MODES = TAXONOMY.modes


class Followed(NamedTuple):
    live: list[str]  # each window's mode
    legs: list[tuple[str, float]]  # each leg's mode and start


def follow(*plan, hop=1):
    """Smooth evidence of 0.9 for each planned mode in turn, and cut it into legs."""
    planned = []
    for mode, seconds in plan:
        planned += [MODES.index(mode)] * round(seconds / hop)
    evidence = np.where(np.eye(len(MODES))[planned], 0.9, 0.1 / 6).astype(np.float32)
    windowing = Windowing(5, hop)
    windows = np.zeros(len(planned), BLOCK)
    windows["track"] = 1
    windows["t"] = 5 + hop * np.arange(len(planned))

    smoother = Smoother(Smoothing(), TAXONOMY, windowing, 1)
    smoothed = smoother.smooth(windows, evidence)
    live = smoothed.decisions["mode"]
    assert (smoothed.probabilities.argmax(axis=1) == live).all()

    cutter = Legs(TAXONOMY, windowing, 1)
    closed = cutter.extend(windows, evidence, smoothed.decisions, smoothed.probabilities)
    last = cutter.close(0, windows["t"][-1], 0.0)
    return Followed(
        live=[MODES[mode] for mode in live],
        legs=[(MODES[leg["mode"]], leg["start"]) for leg in [*closed, *last]],
    )


@pytest.mark.parametrize("hop", [0.5, 1, 2])
def test_a_minute_of_clear_evidence_overturns_any_mode(hop):
    for first, second in itertools.permutations(MODES, 2):
        if second != "still" or first in ("walk", "run"):
            assert follow((first, 300), (second, 60), hop=hop).live[-1] == second


@pytest.mark.parametrize("hop", [0.5, 1, 2])
@pytest.mark.parametrize("vehicle", ["car", "bus", "train"])
def test_a_vehicle_keeps_its_mode_through_a_stop_but_not_once_parked(vehicle, hop):
    stopped = follow((vehicle, 60), ("still", 90), (vehicle, 60), hop=hop)
    assert set(stopped.live[20:]) == {vehicle}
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
    classifier = streamer.Classifier(max_devices=1)
    random = np.random.default_rng(0)
    legs = 0
    for trip in trips:
        kept = [message for message in messages(trip) if random.random() >= share]
        classifier.push("p", *Samples.joined(kept))
        legs += len(classifier.finish("p"))
    return legs


def test_losing_two_percent_of_messages_adds_few_legs():
    plan = []
    for mode in ("bus", "bike", "train", "still", "car"):
        plan += [("walk", 45), (mode, 200)]
    trips = [simulate(plan, seed) for seed in range(6)]
    assert 55 <= legs_with_loss(trips, 0.02) <= 1.05 * legs_with_loss(trips, 0)


def test_losing_two_percent_of_real_messages_adds_few_legs(corpus):
    from streamer.training.data.corpus import load_corpus
    from streamer.training.data.trips import Stitcher, Trip

    loaded = load_corpus(corpus, [], Windowing())
    trips = [
        Trip.of(legs).samples
        for legs in itertools.islice(
            Stitcher(loaded.stretches, loaded.taxonomy, seed=0).five_legs(), 25
        )
    ]
    assert 200 <= legs_with_loss(trips, 0.02) <= 1.05 * legs_with_loss(trips, 0)
