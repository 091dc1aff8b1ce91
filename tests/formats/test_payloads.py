"""What apps and loggers send, through the service."""

import random

import pytest

from streamer.formats.hints import Hints
from streamer.formats.payloads import native
from streamer.formats.recording import Recording
from streamer.replay.simulation import PROFILES, simulate
from streamer.timeline.labels import GivenLabel
from tests.formats import wire
from tests.service_bench import Bench
from tests.streams import agreement, assert_same, messages, push_all

WALK = simulate([("walk", 30)])
EPOCH_S = wire.EPOCH_NS / 1e9


def assert_refused(bench, cause):
    assert bench.said == []
    assert bench.statuses[-1].state == "refused"
    assert cause in bench.statuses[-1].reason


@pytest.mark.parametrize("name", wire.FORMATS)
def test_every_wire_format_gives_the_clean_modes(name, either_trip):
    bench = Bench()
    bench.send("p", *wire.FORMATS[name](either_trip))
    bench.wait(1)
    assert agreement(bench.said, push_all([either_trip.samples])) >= 0.98
    assert not bench.stats.rejected
    assert bench.current("p").restarts == 0


@pytest.mark.parametrize(
    ("name", "unit"),
    [("raw counts, ms", "4096 counts/g"), ("g, wrapping µs", "g"), ("phyphox", "m/s²")],
)
def test_the_status_shows_the_unit(name, unit):
    bench = Bench()
    bench.send("p", *wire.FORMATS[name](WALK))
    assert bench.current("p").unit == unit


def test_thirty_phones_on_one_topic_are_never_mixed_up():
    modes = list(PROFILES)
    rates = [50, 79, 100, 200, 404]
    android = {"sensors": ["totalacceleration"]}
    iphone = {"sensors": ["accelerometer", "gravity"], "sign": -1}
    trips = {}
    streams = []
    for number in range(30):
        name = f"phone-{number}"
        plan = [(modes[number % len(modes)], 12)]
        trips[name] = simulate(plan, seed=number, rate=rates[number % len(rates)])
        platform = iphone if number % 2 else android
        streams.append(wire.sensor_logger(trips[name], device=name, **platform).messages)
    bench = Bench()
    for second in zip(*streams, strict=True):
        bench.send(None, random.Random(0).sample(second, 30), every=1 / 30)
    for name, trip in trips.items():
        found = [dict(p) | {"t": p.t - EPOCH_S} for p in bench.said if p.device == name]
        assert_same(found, push_all([trip.samples]), tolerance=0.01)


def test_sensor_logger_waits_briefly_for_a_missing_message():
    bench = Bench()
    pushes = wire.sensor_logger(WALK, ["totalacceleration"]).messages
    bench.send("shuffled", [*pushes[:10], *reversed(pushes[10:13]), *pushes[13:]], every=1)
    assert len(bench.said) == 26
    bench.said.clear()
    bench.send("lossy", [*pushes[:10], *pushes[11:]], every=1)
    assert len(bench.said) == 21


def test_sensor_logger_annotations_are_labels_and_its_test_is_no_error():
    bench = Bench()
    pushes = wire.sensor_logger(WALK, ["totalacceleration"]).messages
    time = wire.EPOCH_NS + 3 * 10**9
    for text in "Walk", "a note":
        pushes[3]["payload"].append({"name": "annotation", "time": time, "values": {"text": text}})
    bare_test = {"time": 0, "name": "test", "values": []}
    test_push = {"messageId": 0, "sessionId": "t", "deviceId": "phone", "payload": [bare_test]}
    bench.send(None, [bare_test, test_push, *pushes])
    assert bench.labels == [("phone", GivenLabel(EPOCH_S + 3, "walk"))]
    assert bench.current("phone").accuracy.windows == 23
    assert not bench.stats.rejected


def test_sensor_logger_without_gravity_is_told_what_to_switch_on():
    bench = Bench()
    bench.send("p", *wire.sensor_logger(WALK, ["accelerometer"]))
    assert_refused(bench, "switch on Gravity")


@pytest.mark.parametrize("mode", PROFILES)
def test_a_stream_without_gravity_is_not_taken_for_one_in_g(mode):
    bench = Bench()
    trip = simulate([(mode, 90)])
    linear = Recording(trip.t, trip.xyz - trip.xyz.mean(axis=0))
    bench.send("p", *wire.phyphox(linear))
    assert_refused(bench, "no gravity")


@pytest.mark.parametrize(("step", "every"), [(1000, 1), (1, 1), (1, 0.01), (1, 0.004)])
def test_a_slow_logger_or_a_row_counter_is_not_taken_for_a_fast_one(step, every):
    bench = Bench()
    bench.send("p", [{"t": step * row, "x": 0.1, "y": 0, "z": 9.8} for row in range(6000)], every)
    assert_refused(bench, "slower than real time")


def test_a_backlog_may_run_faster_than_real_time():
    bench = Bench()
    stream = wire.each_sample(WALK, wire.raw_counts, scale=16384 / wire.G, in_lists=True)
    bench.send("p", stream.messages, every=0.001)
    assert len(bench.said) == 26


def test_options_settle_what_the_samples_cannot():
    bench = Bench(hints=Hints.parse(unit=23, rate=100))
    stream = wire.each_sample(WALK, wire.no_clock, scale=23 / wire.G, in_lists=True)
    bench.send("p", stream.messages)
    assert_same(bench.said, push_all([WALK.samples]), tolerance=1e-3)


def test_other_sensors_on_sensorspot_s_topic_are_passed_over():
    bench = Bench()
    bench.send("p", [{"type": "android.gps", "latitude": 0, "time": 1}])
    assert not bench.stats.rejected


def test_an_outage_of_a_logger_with_no_clock_is_a_gap():
    bench = Bench()
    samples, every = wire.each_sample(WALK, wire.no_clock)
    bench.send("p", samples[:1500], every)
    bench.wait(8)
    bench.send("p", samples[1500:], every)
    assert bench.current("p").gaps == 1
    assert round(bench.current("p").rate) == 100


def test_an_envelope_with_sensor_logger_s_words_deep_inside_is_plain_json():
    lists, every = wire.each_sample(WALK, wire.nested, in_lists=True)
    bench = Bench()
    bench.send("p", [{"header": {"messageId": 1}, "payload": one} for one in lists], every)
    assert len(bench.said) == 26


def test_a_format_keeps_its_units_while_another_is_used():
    bench = Bench()
    for second, samples in enumerate(messages(WALK)):
        in_g = dict(zip("xyz", (samples.xyz / wire.G).T.tolist(), strict=True))
        is_frame = second >= 10 and second % 2
        payload = native.encode(samples) if is_frame else in_g | {"t": samples.t.tolist()}
        bench.send("p", [payload], every=1)
    assert len(bench.said) == 26


def test_a_device_whose_unit_of_time_is_in_doubt_turns_stale_like_any_other():
    bench = Bench()
    bench.send("p", [[[row, 0, 0, 9.8] for row in range(25_000)]])
    bench.wait(45)  # a batch of 25 s is waited for a little longer
    assert bench.current("p").state == "stale"


def test_a_null_in_a_buffer_that_is_sent_again_is_counted_once():
    buffers, every = wire.FORMATS["phyphox, whole buffers"](WALK)
    for buffer in buffers[::2]:
        buffer["x"][50] = None
    bench = Bench()
    bench.send("p", buffers, every)
    assert bench.current("p").dropped["invalid"] == 1
