"""The times that a device's samples get, however they arrive. All the trips are simulated."""

import json

import numpy as np
import pytest

from streamer.formats.hints import NO_HINTS, Hints
from streamer.formats.payloads.device_decoder import DeviceDecoder
from streamer.formats.payloads.table import parse
from streamer.replay.simulation import simulate
from tests.formats import wire

RATE = 20
WALK = simulate([("walk", 12)], rate=RATE)


class Listener:
    """A device's decoder, and all that it has given."""

    def __init__(self, hints=NO_HINTS):
        self.decoder = DeviceDecoder(hints)
        self.now = 1000.0
        self.results = []

    def send(self, messages, every=0.0):
        for message in messages:
            self.wait(every)
            payload = json.dumps(message).encode()
            self.results.append(self.decoder.feed(*parse(payload), self.now))
        return self

    def wait(self, seconds):
        """It is flushed for as long as it asks to be, as the service does."""
        until = self.now + seconds
        while self.results and self.results[-1].waiting and self.now + 0.5 <= until:
            self.now += 0.5
            self.results.append(self.decoder.flush(self.now))
        self.now = until

    @property
    def t(self):
        return np.concatenate([[], *(part.t for one in self.results for part in one.samples)])

    @property
    def xyz(self):
        return np.concatenate([part.xyz for one in self.results for part in one.samples])

    @property
    def complaints(self):
        return [found for one in self.results for found in (one.refusal, *one.drops) if found]


def unstamped(count):
    x = (np.arange(count) % 7 / 100).tolist()
    return {"x": x, "y": [0] * count, "z": [9.8] * count}


def stamped(ticks):
    return unstamped(len(ticks)) | {"t": ticks.tolist()}


def phyphox(start, end, *events):
    listed = [
        {"event": name, "experimentTime": t, "systemTime": 2e9 + at} for name, t, at in events
    ]
    t = np.arange(start * RATE, end * RATE) / RATE
    return stamped(t) | {"x": np.sin(t).tolist(), "clock": {"now": 2e9, "events": listed}}


STARTED = [("START", 0, 0)]
RESUMED = [*STARTED, ("PAUSE", 5, 5), ("START", 5, 35)]


@pytest.mark.parametrize(
    "messages",
    [
        [phyphox(0, 5, *STARTED), phyphox(5, 5, *RESUMED[:2]), phyphox(5, 9, *RESUMED)],
        [phyphox(0, 4, *STARTED), phyphox(4, 9, *RESUMED)],
        [phyphox(0, 4, *STARTED), phyphox(0, 7, *RESUMED), phyphox(0, 9, *RESUMED)],
        [phyphox(4, 9, *RESUMED), phyphox(0, 4, *STARTED)],
    ],
    ids=["between messages", "within one", "whole buffers", "a fresh decoder, and a late message"],
)
def test_a_pause_in_phyphox_is_a_gap(messages):
    heard = Listener().send(messages, every=1)
    t = np.arange(9 * RATE) / RATE
    np.testing.assert_allclose(np.sort(heard.t), t + 30 * (t >= 5))
    assert [heard.decoder.to_seconds(t) for t in (4, 6)] == [4, 36]


@pytest.mark.parametrize("before", [[], [*RESUMED, ("CLEAR", 9, 50)], RESUMED])
def test_a_cleared_experiment_starts_from_zero(before):
    heard = Listener().send([phyphox(0, 9, *RESUMED), phyphox(0, 7, *before, ("START", 0, 60))])
    np.testing.assert_allclose(heard.t[9 * RATE :], np.arange(7 * RATE) / RATE)


def test_a_buffer_that_is_sent_again_fills_what_was_missed():
    heard = Listener().send([phyphox(0, 2), phyphox(6, 7), phyphox(2, 8)], every=1)
    np.testing.assert_allclose(np.sort(heard.t), np.arange(8 * RATE) / RATE)


@pytest.mark.parametrize("every", [4, 15, 150, 900])
@pytest.mark.parametrize("in_bursts", [False, True])
@pytest.mark.parametrize("hints", [NO_HINTS, Hints(rate=50)])
def test_rare_uploads_with_no_clock_follow_on(every, in_bursts, hints):
    upload = [unstamped(50)] * every if in_bursts else [unstamped(50 * every)]
    heard = Listener(hints)
    for _ in range(4):
        heard.send(upload, every=0.01)
        heard.wait(every - 0.01 * len(upload))
    assert len(heard.t) == 4 * 50 * every
    np.testing.assert_allclose(np.diff(heard.t), 1 / 50, rtol=1e-3)
    assert not heard.complaints
    assert heard.decoder.pending == 0


@pytest.mark.parametrize("before", [1, 20])
@pytest.mark.parametrize(("backlog", "gap"), [(0, 180), (60, 120), (180, 0)])
def test_what_a_backlog_with_no_clock_does_not_fill_is_a_gap(before, backlog, gap):
    second = unstamped(50)
    heard = Listener().send([second] * before, every=1)
    heard.wait(180 - 0.001 * backlog)
    heard.send([second] * backlog, every=0.001).send([second] * 20, every=1)
    t = np.arange(50 * (before + backlog + 20)) / 50
    np.testing.assert_allclose(heard.t, t + gap * (t >= before), atol=0.1)


def test_a_lost_upload_with_no_clock_is_a_gap():
    heard = Listener().send([unstamped(7500)] * 3, every=150).send([unstamped(7500)], every=300)
    heard.wait(4)
    assert np.diff(heard.t).max() == pytest.approx(150.02)


def test_a_lasting_change_in_the_size_of_uploads_is_a_new_rate():
    heard = Listener().send([unstamped(6000)] * 3 + [unstamped(1500)] * 4, every=60)
    np.testing.assert_allclose(np.diff(heard.t[-4500:]), 1 / 25)


def test_samples_whose_rate_is_never_found_are_counted():
    heard = Listener().send([unstamped(1500)])
    heard.wait(1000)
    assert heard.decoder.pending == 1500
    assert heard.decoder.close().drops == [("invalid", 1500)]


SECONDS = np.arange(400)
LATE = SECONDS[5:205]
ARRIVALS = {
    "in order": SECONDS[5:],
    "after live ones": np.r_[205:220, LATE, 220:400],
    "newest first": np.r_[LATE[::-1], 205:400],
    "interleaved": np.r_[np.c_[205:400, LATE[:195]].ravel(), LATE[195:]],
    "repeated": np.r_[0:205, 0:400],
}


@pytest.mark.parametrize("arrival", ARRIVALS)
@pytest.mark.parametrize(
    ("unit", "per_second", "origin", "wrap"),
    [
        ("s", 1, 0, np.inf),
        ("ms", 1e3, 2**32 / 1e3 - 100, 2**32),
        ("us", 1e6, 2**32 / 1e6 - 100, 2**32),
        ("us", 1e6, 2**32 / 1e6 - 100, np.inf),
        ("ns", 1e9, 0, np.inf),
    ],
)
def test_stamps_keep_their_times_through_a_tunnel(arrival, unit, per_second, origin, wrap):
    t = origin + np.arange(400 * RATE).reshape(-1, RATE) / RATE
    ticks = (t * per_second).round(3) % wrap
    heard = Listener().send(map(stamped, ticks[:5]), every=1)
    heard.wait(200)
    newest = 204
    for second in ARRIVALS[arrival]:
        heard.send([stamped(ticks[second])], every=1 if second > newest else 0.001)
        newest = max(newest, second)
    np.testing.assert_allclose(np.unique(heard.t.round(4)), t.ravel(), rtol=0, atol=1e-3)
    assert not heard.complaints
    assert heard.decoder.time_unit == unit
    for second in 10, 399:
        assert heard.decoder.to_seconds(ticks[second, 0]) == pytest.approx(t[second, 0], abs=1e-3)


@pytest.mark.parametrize("per_second", [1, 1e3, 1e6, 1e9])
def test_the_unit_is_told_from_first_samples_that_are_in_disorder(per_second):
    rows = [[round(row / 50 * per_second, 3), row % 7 / 100, 0, 9.8] for row in range(20)]
    heard = Listener().send([rows[-1:]])
    heard.wait(900)
    heard.send([[row] for row in rows[::-1] for _ in range(5)])
    np.testing.assert_allclose(np.unique(heard.t), np.arange(20) / 50)


def test_a_reboot_late_in_a_counter_s_turn_is_no_wrap():
    heard = Listener().send([stamped(3e9 + 2e4 * np.arange(50)), stamped(2e4 * np.arange(50))], 1)
    assert heard.t[50] == 0


@pytest.mark.parametrize("sensors", [["accelerometer", "gravity"], ["accelerometeruncalibrated"]])
def test_late_pushes_of_an_earlier_recording_read_as_if_on_time(sensors):
    pushes = wire.sensor_logger(WALK, sensors, sign=-1).messages
    for push in pushes:
        del push["payload"][1]  # so that the first sample has no gravity before it
    on_time = Listener().send(pushes, every=1)
    later = wire.sensor_logger(simulate([("walk", 60)], rate=RATE), sensors, sign=-1).messages
    live = [push | {"sessionId": "next"} for push in later[-10:]]
    mixed = [push for pair in zip(live, pushes[:1:-1], strict=True) for push in pair]
    heard = Listener().send([*pushes[:2], *mixed], every=0.5)
    heard.wait(3)
    assert len(heard.t) == len(on_time.t) + 10 * RATE
    earlier = np.argsort(heard.t)[: len(on_time.t)]
    np.testing.assert_array_equal(heard.xyz[earlier], on_time.xyz)
    assert not heard.complaints


@pytest.mark.parametrize(
    ("gravity_ms", "expected"),
    [((0, 10, 20), [9, 10, 11]), ((20, 0, 10), [10, 11, 9]), ((-5, 5, 15), [9.5, 10.5, 11])],
    ids=["same stamps", "in disorder", "in between"],
)
def test_gravity_is_added_as_it_was_at_each_sample_s_time(gravity_ms, expected):
    def entry(name, ms, z):
        return {"name": name, "time": 10**12 + ms * 10**6, "values": {"x": 0, "y": 0, "z": z}}

    linear = [entry("accelerometer", ms, 1) for ms in (0, 10, 20)]
    gravity = [entry("gravity", ms, z) for ms, z in zip(gravity_ms, (8, 9, 10), strict=True)]
    with_none = [entry("accelerometer", 30, 2)]
    heard = Listener().send([{"payload": linear + gravity}, {"payload": with_none}])
    assert heard.xyz[:, 2].tolist() == pytest.approx([*expected, 12])
