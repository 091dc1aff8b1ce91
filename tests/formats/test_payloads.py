import json
import random

import numpy as np
import pytest

from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.replay.simulation import PROFILES, simulate
from tests.formats import wire
from tests.service_bench import Bench
from tests.streams import agreement, assert_same, push_all

WALK = simulate([("walk", 30)])


@pytest.mark.parametrize("name", wire.FORMATS)
def test_every_wire_format_gives_the_clean_modes(name, either_trip):
    bench = Bench()
    bench.send("p", *wire.FORMATS[name](either_trip))
    bench.wait(1)
    assert agreement(bench.said, push_all([either_trip.samples])) >= 0.98
    assert not bench.stats.rejected
    assert bench.current("p").restarts == 0


def test_the_status_shows_the_unit():
    bench = Bench()
    names = "raw counts, ms", "g, wrapping µs", "phyphox"
    for name in names:
        bench.send(name, *wire.FORMATS[name](WALK))
    assert [bench.current(name).unit for name in names] == [
        "4096 counts/g",
        "g",
        "m/s²",
    ]


def test_thirty_phones_on_one_topic_are_never_mixed_up():
    bench, rates = Bench(), [50, 79, 100, 200, 404]
    trips = {
        f"phone-{n}": simulate([(list(PROFILES)[n % 7], 12)], n, rates[n % 5]) for n in range(30)
    }
    platforms = (["totalacceleration"], 1), (["accelerometer", "gravity"], -1)
    streams = [
        wire.sensor_logger(trip, *platforms[n % 2], name)[0]
        for n, (name, trip) in enumerate(trips.items())
    ]
    for second in zip(*streams, strict=True):
        bench.send(None, random.Random(0).sample(second, 30), every=1 / 30)
    for name, trip in trips.items():
        found = [dict(p) | {"t": p.t - wire.EPOCH_NS / 1e9} for p in bench.said if p.device == name]
        assert_same(found, push_all([trip.samples]), tolerance=0.01)


def test_sensor_logger_waits_briefly_for_a_missing_message():
    messages, bench = wire.sensor_logger(WALK, ["totalacceleration"])[0], Bench()
    bench.send(
        "shuffled",
        [*messages[:10], messages[12], messages[11], messages[10], *messages[13:]],
        every=1,
    )
    assert len(bench.said) == 26
    bench.send("lossy", [*messages[:10], *messages[11:]], every=1)
    assert len(bench.said) == 26 + 21


def test_sensor_logger_annotations_are_labels_and_its_test_is_no_error():
    messages, bench = wire.sensor_logger(WALK, ["totalacceleration"])[0], Bench()
    for text in "Walk", "a note":
        messages[3]["payload"].append(
            {"name": "annotation", "time": wire.EPOCH_NS + 3 * 10**9, "values": {"text": text}}
        )
    test = {"time": 0, "name": "test", "values": []}
    bench.send(
        None,
        [
            test,
            {"messageId": 0, "sessionId": "t", "deviceId": "phone", "payload": [test]},
            *messages,
        ],
    )
    assert bench.labels == [("phone", "walk", wire.EPOCH_NS / 1e9 + 3)]
    assert (bench.current("phone").accuracy.windows, bench.stats.rejected) == (23, {})


def test_sensor_logger_without_gravity_is_told_what_to_switch_on():
    bench = Bench()
    bench.send("p", *wire.sensor_logger(WALK, ["accelerometer"]))
    assert (bench.said, bench.statuses[-1].state) == ([], "refused")
    assert "switch on Gravity" in bench.statuses[-1].reason


@pytest.mark.parametrize("mode", PROFILES)
def test_a_stream_without_gravity_is_not_taken_for_one_in_g(mode):
    trip, bench = simulate([(mode, 90)]), Bench()
    bench.send("p", *wire.phyphox(Recording(trip.t, trip.xyz - trip.xyz.mean(axis=0))))
    assert (bench.said, bench.statuses[-1].state) == ([], "refused")
    assert "no gravity" in bench.statuses[-1].reason


@pytest.mark.parametrize(("step", "every"), [(1000, 1), (1, 1), (1, 0.01), (1, 0.004)])
def test_a_slow_logger_or_a_row_counter_is_not_taken_for_a_fast_one(step, every):
    bench = Bench()
    bench.send("p", [{"t": step * row, "x": 0.1, "y": 0, "z": 9.8} for row in range(6000)], every)
    assert (bench.said, bench.statuses[-1].state) == ([], "refused")
    assert "slower than real time" in bench.statuses[-1].reason


def test_a_backlog_may_run_faster_than_real_time():
    bench = Bench()
    bench.send(
        "p", wire.each_sample(WALK, wire.raw_counts, 16384 / wire.G, in_lists=True)[0], every=0.001
    )
    assert len(bench.said) == 26


def test_options_settle_what_the_samples_cannot():
    bench = Bench(hints=Hints.parse(unit=23, rate=100))
    bench.send("p", wire.each_sample(WALK, wire.no_clock, 23 / wire.G, in_lists=True)[0])
    assert_same(bench.said, push_all([WALK.samples]), tolerance=1e-3)


def test_other_sensors_on_sensorspot_s_topic_are_passed_over():
    bench = Bench()
    bench.send("p", [json.dumps({"type": "android.gps", "latitude": 0, "time": 1}).encode()])
    assert not bench.stats.rejected


def test_an_outage_of_a_logger_with_no_clock_is_a_gap():
    bench, (samples, every) = Bench(), wire.each_sample(WALK, wire.no_clock)
    bench.send("p", samples[:1500], every)
    bench.wait(8)
    bench.send("p", samples[1500:], every)
    assert (bench.current("p").gaps, np.round(bench.current("p").rate)) == (1, 100)
