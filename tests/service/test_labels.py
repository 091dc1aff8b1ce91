"""Labels are spans on the timeline, whenever they are given and whatever happens meanwhile."""

import numpy as np
import pytest

import streamer
from streamer.core.samples import Samples
from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from tests.service.days import CLOCKS, UTC, assert_nothing_overlaps_or_goes_back, batches
from tests.service_bench import Bench

RIDE = simulate([("bus", 300)], seed=1).xyz
DESK = simulate([("still", 60)], seed=2).xyz

each_clock = pytest.mark.parametrize("start", CLOCKS.values(), ids=CLOCKS)


@pytest.fixture
def bench():
    return Bench(utc=UTC)


def send(bench, xyz, start, every=1):
    bench.send("p", [one.payload for one in batches(xyz, start, [1])], every)


def labelled(bench):
    """Each span's mode, start and end, in seconds since the first sample."""
    spans = bench.timeline("p").labels
    return [(one.mode, round(one.start - UTC), round(one.end - UTC)) for one in spans]


@each_clock
@pytest.mark.parametrize("offline_s", [180, 2000])
def test_a_label_holds_through_a_tunnel(bench, start, offline_s):
    send(bench, RIDE[:200], start)
    bench.send_label("p", "bus")
    send(bench, RIDE[200:5000], start + 2)
    bench.wait(offline_s)
    send(bench, RIDE[5000:], start + 50, every=0)
    assert labelled(bench) == [("bus", 2, 300)]
    assert bench.current("p").accuracy.windows >= 250


@each_clock
@pytest.mark.parametrize("event", ["stop", "kill", "step back"])
def test_a_label_holds_through_a_restart_and_a_step_of_the_clock(bench, start, event):
    bench.send_label("p", "bus")
    send(bench, RIDE[:10_000], start)
    if event != "step back":
        bench.restart(kill=event == "kill")
    send(bench, RIDE[10_000:], start + (90 if event == "step back" else 100))
    assert bench.current("p").accuracy.label == "bus"
    assert bench.current("p").accuracy.windows >= 190
    ((mode, first, last),) = labelled(bench)
    assert (mode, first) == ("bus", 0)
    assert last >= 290
    timeline = bench.timeline("p")
    assert len(timeline.legs) == 1
    assert_nothing_overlaps_or_goes_back(bench, timeline)


@each_clock
@pytest.mark.parametrize(("says_end", "pause_s"), [(True, 300), (True, 3000), (False, 3000)])
@pytest.mark.parametrize("in_utc", [True, False])
def test_a_label_given_afterwards_stays_on_its_ride(bench, start, says_end, pause_s, in_utc):
    send(bench, RIDE, start)
    if says_end:
        bench.send("p", [native.END_OF_TRACK])
    bench.wait(130)
    bench.send_label("p", "bus", **({"utc": UTC} if in_utc else {"t": start}))
    bench.wait(pause_s - 130)
    send(bench, DESK, start + 300 + pause_s)
    assert labelled(bench) == [("bus", 0, 300)]
    accuracy = bench.current("p").accuracy
    assert accuracy is None or (accuracy.label, accuracy.windows) == ("", 0)


def test_a_span_is_replaced_and_removed_and_the_open_label_goes_on(bench):
    bench.send_label("p", "bus", utc=UTC)
    send(bench, RIDE[:20_000], UTC)
    bench.send_label("p", "car", utc=UTC + 50, until_utc=UTC + 100)
    bench.send_label("p", "walk", utc=UTC + 50, until_utc=UTC + 100)
    bench.send_label("p", None, utc=UTC + 120, until_utc=UTC + 150)
    send(bench, RIDE[20_000:], UTC + 200)
    expected = [("bus", 0, 50), ("walk", 50, 100), ("bus", 100, 120), ("bus", 150, 300)]
    assert labelled(bench) == expected
    assert bench.current("p").accuracy.label == "bus"


def test_the_status_gives_the_end_of_a_label_that_has_one(bench):
    def current():
        bench.wait(1)
        accuracy = bench.current("p").accuracy
        return accuracy.label, accuracy.label_until_utc

    bench.send_label("p", "bus", utc=UTC, until_utc=UTC + 500)
    assert current() == ("bus", UTC + 500)
    send(bench, DESK, UTC)
    assert current() == ("bus", UTC + 500)
    bench.send_label("p", "car", utc=UTC + 60)
    bench.send_label("p", "walk", utc=UTC + 600, until_utc=UTC + 700)
    assert current() == ("car", None)


def test_late_samples_that_close_a_long_gap_carry_the_label_across(bench):
    long_ride = np.tile(RIDE, (5, 1))
    bench.send_label("p", "bus", utc=UTC)
    send(bench, long_ride[:10_000], UTC)
    send(bench, long_ride[140_000:], UTC + 1400)
    assert labelled(bench) == [("bus", 0, 100)]
    bench.send("p", [native.encode_frame(UTC + 100, 100, long_ride[10_000:140_000])])
    assert labelled(bench) == [("bus", 0, 1500)]
    assert bench.current("p").accuracy.label == "bus"


@pytest.mark.parametrize("t", [5_100_000, 5100], ids=["its own unit", "seconds"])
@pytest.mark.parametrize("restart", [False, True])
def test_a_label_may_be_in_the_device_s_own_unit(bench, t, restart):
    for times, xyz in Samples(5_000_000 + 10 * np.arange(len(RIDE)), RIDE).chunks(100):
        axes = dict(zip("xyz", xyz.T.tolist(), strict=True))
        bench.send("p", [{"ts": times.tolist(), **axes}], every=1)
    if restart:
        bench.restart()
    bench.send_label("p", "bus", t)
    assert labelled(bench) == [("bus", 100, 300)]


def test_a_label_just_before_a_replay_is_the_new_track_s(bench):
    send(bench, DESK, 0)
    bench.send("p", [native.END_OF_TRACK])
    bench.send_label("p", "bus", 0)
    send(bench, RIDE[:6000], 0)
    assert labelled(bench) == [("bus", 60, 120)]
    assert bench.current("p").accuracy.windows == 56


def test_a_label_for_the_next_ride_outlasts_a_stop(bench):
    send(bench, DESK, UTC)
    bench.send("p", [native.END_OF_TRACK])
    bench.wait(40)
    bench.send_label("p", "bus")
    bench.restart()
    send(bench, RIDE[:6000], UTC + 100)
    assert labelled(bench) == [("bus", 100, 160)]


def test_no_label_stretches_the_diary(bench):
    send(bench, DESK, 0)
    bench.send_label("p", "bus", -1e15, until=1e15)
    bench.wait(10)
    assert len(streamer.diary(by="day", state=bench.history.database.path.parent)) <= 3
