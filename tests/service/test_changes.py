"""Settled changes of mode: the rule on made-up decisions, and the service on simulated trips."""

import numpy as np
import pytest

from streamer.core.decisions import DECISION
from streamer.core.settling import Settling
from streamer.model.model import Model
from streamer.replay.simulation import simulate
from streamer.sinks.sink import Sink
from tests.service_bench import MODEL, Bench
from tests.streams import frames

MODES = MODEL.description.taxonomy.modes
WALK = frames(simulate([("walk", 300)]))


class Automation(Sink):
    def __init__(self):
        self.settled_modes = []

    def settled(self, change):
        self.settled_modes.append(change)

    @property
    def fired(self):
        return [(one.previous, one.mode) for one in self.settled_modes if one.mode != one.previous]


def settled_in(*spells):
    """A spell is a live mode and its seconds, and then what its windows look like if not that."""
    seconds = [spell[1] for spell in spells]
    live = np.repeat([MODES.index(spell[0]) for spell in spells], seconds)
    looks = np.repeat([MODES.index([spell[0], *spell[2:]][-1]) for spell in spells], seconds)
    windows = np.zeros(len(live), [("track", "i8")])
    decisions = np.zeros(len(live), DECISION)
    decisions["mode"] = live
    decisions["t"] = np.arange(len(live)) + 1
    settling = Settling(MODEL.description.taxonomy, MODEL.description.windowing, 1)
    found = settling.follow(windows, np.eye(len(MODES), dtype=np.float32)[looks], decisions)
    return [(MODES[mode], t) for mode, t in found[["mode", "t"]].tolist()]


def test_a_ride_that_flickers_is_one_change():
    ride = [("car", 12), ("bus", 100), ("still", 40), ("bike", 30), ("car", 80), ("bus", 10)]
    found = settled_in(("walk", 30), *ride, ("walk", 20))
    assert [mode for mode, _ in found] == ["walk", "bus", "walk"]
    assert [t for _, t in found] == pytest.approx([15, 50, 317], abs=1)


def test_a_ride_that_is_only_held_through_rest_is_no_change():
    assert settled_in(("still", 20), ("car", 5), ("car", 180, "still")) == [("still", 15)]


def test_a_wrong_ride_is_put_right_in_the_end():
    assert [mode for mode, _ in settled_in(("car", 30), ("bus", 100))] == ["car", "bus"]


def test_a_trip_gives_each_change_once_and_late_samples_give_none(trip):
    automation = Automation()
    bench = Bench(sinks=[automation])
    bench.send("p", frames(trip), every=1)
    bench.send("q", frames(trip)[:25], every=1)
    bench.wait(80)
    bench.send("q", frames(trip)[105:], every=1)
    bench.send("q", frames(trip)[25:105])
    bench.wait(20)
    assert automation.fired == [(None, "walk"), ("walk", "car"), ("car", "walk"), (None, "walk")]
    assert "car" in {leg.mode for one in bench.revisions for leg in one.legs if leg.device == "q"}
    said = {one.t: one for one in bench.said if one.device == "p"}
    change = automation.settled_modes[1]
    assert (change.utc, change.confidence) == (said[change.t].utc, said[change.t].confidence)


@pytest.mark.parametrize("pause", ["silence", "idle", "stop", "kill", "another model"])
def test_the_same_mode_is_no_change_after_a_pause(pause):
    automation = Automation()
    bench = Bench(sinks=[automation])
    bench.send("p", WALK[:22], every=1)
    if pause == "another model":
        bench.model = Model.load()
        bench.model.digest = "another"
    if pause in ("stop", "kill", "another model"):
        bench.restart(kill=pause == "kill")
    bench.wait(700 if pause == "idle" else 200)
    bench.send("p", WALK[222:250], every=1)
    assert automation.fired == [(None, "walk")]
    assert len(automation.settled_modes) > 1


def test_a_device_does_not_inherit_the_mode_of_the_last_in_its_row():
    automation = Automation()
    bench = Bench(max_devices=1, sinks=[automation])
    bench.send("p", WALK[:22], every=1)
    bench.service.erase("p", bench.now)
    bench.send("q", WALK[:22], every=1)
    assert automation.fired == [(None, "walk"), (None, "walk")]
