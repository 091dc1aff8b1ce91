"""The service's rules, on a clock that the test turns."""

import numpy as np
import pytest

from streamer.core.samples import Samples
from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from streamer.sinks.recorder import Recorder
from tests.service_bench import MODEL, Bench
from tests.streams import assert_same, frames, push_all

WALK = simulate([("walk", 40)])
FRAMES = frames(WALK)


@pytest.fixture
def bench():
    return Bench()


def test_the_life_of_a_device(bench):
    bench.send("p", FRAMES[:20])
    bench.wait(11)
    bench.send("p", FRAMES[20:], every=1)
    bench.wait(119)
    assert bench.states("p") == ["warming up", "live", "stale", "live", "stale"]
    assert bench.legs == []
    bench.wait(2)
    (leg,) = bench.legs
    assert leg.mode == "walk"
    assert leg.start == 0
    assert leg.end == 39.99
    bench.wait(600)
    assert bench.gone == ["p"]
    assert bench.stats.devices == 0


def test_closing_publishes_the_open_legs(bench):
    bench.send("p", FRAMES)
    bench.service.close(bench.now)
    assert [leg.end for leg in bench.legs] == [39.99]
    assert bench.states("p")[-1] == "stale"


BAD = {
    "malformed": [
        b"7",
        b"ACC1",
        b"ACC1" + bytes(20),
        b"\xff\xfe",
        b"[" * 10**5,
        b'{"t":[1],"x":[1,2],"y":[1],"z":[1]}',
    ],
    "oversized": [native.encode_frame(0, 100, np.zeros((350_000, 3)))],
    "non-finite": [
        native.encode_frame(0, 100, np.full((9, 3), np.nan)),
        native.encode_frame(np.inf, 100, np.ones((9, 3))),
    ],
}


@pytest.mark.parametrize("reason", BAD)
def test_a_bad_message_is_counted_and_costs_nothing_else(bench, reason, caplog):
    for frame in FRAMES:
        for payload in BAD[reason]:
            bench.service.offer("bad", payload, bench.now)
            bench.service.offer("p", payload, bench.now)
        bench.send("p", [frame])
    assert_same(bench.said, push_all([WALK.samples]))
    from_each = len(FRAMES) * len(BAD[reason])
    assert bench.stats.rejected == {reason: 2 * from_each}
    assert bench.states("bad") == ["refused"]
    assert caplog.text.count("Skipped a message") == 1
    bench.wait(60)
    published = [status for status in bench.statuses if status.device == "p"]
    assert published[-1].bad_messages == {reason: from_each}


def test_all_three_native_payloads_agree(bench):
    columns = dict(zip("xyz", WALK.xyz.T.tolist(), strict=True))
    bench.send("frames", FRAMES)
    bench.send("times", [columns | {"t": WALK.t.tolist()}])
    bench.send("rate", [columns | {"t0": 0, "rate": 100}])
    for device in "frames", "times", "rate":
        assert_same([p for p in bench.said if p.device == device], push_all([WALK.samples]))


def test_a_redelivered_backlog_is_not_a_restart(bench):
    backlog = native.encode_frame(0, 100, simulate([("walk", 900)]).xyz)
    bench.send("p", [backlog, backlog, native.encode_frame(900, 100, WALK.xyz), backlog])
    assert [prediction.t for prediction in bench.said] == list(range(5, 941))


def test_after_its_end_a_short_track_can_be_played_again_but_not_redelivered(bench):
    track = [*FRAMES[:12], native.END_OF_TRACK]
    redelivered = FRAMES[3:12]
    bench.send("p", [*track, *redelivered, *track])
    assert [prediction.t for prediction in bench.said] == 2 * list(range(5, 13))
    bench.wait(1)
    assert len(bench.legs) == 2


def test_devices_past_the_limit_are_refused_until_one_is_forgotten():
    bench = Bench(max_devices=1)
    bench.send("first", FRAMES[:6])
    bench.send("second", FRAMES[:6])
    assert bench.stats.rejected == {"device refused": 6}
    bench.wait(601)
    bench.send("second", FRAMES[:6])
    assert [prediction.device for prediction in bench.said] == ["first"] * 2 + ["second"] * 2


def test_utc_is_the_device_clock_if_that_is_utc(bench):
    bench.send("epoch", [native.encode_json(Samples(WALK.t + 1.7e9, WALK.xyz))])
    assert [p.utc for p in bench.said] == [p.t for p in bench.said]


def test_utc_is_otherwise_a_fixed_offset_from_the_device_clock(bench):
    bench.send("uptime", [*FRAMES, native.END_OF_TRACK])
    assert bench.said[0].utc == pytest.approx(bench.utc_of(bench.now) + 4, abs=0.02)
    bench.wait(1)
    offsets = [p.utc - p.t for p in bench.said]
    offsets += [leg.start_utc - leg.start for leg in bench.legs]
    assert len(bench.legs) == 1
    assert np.ptp(offsets) < 0.002


@pytest.mark.parametrize("one_message", [True, False])
def test_a_long_gap_in_a_backlog_keeps_its_clock_s_offset(bench, one_message):
    gapped = Samples(np.append(WALK.t, WALK.t + 300), np.tile(WALK.xyz, (2, 1)))
    payloads = [native.encode_json(gapped)] if one_message else frames(gapped)
    bench.send("p", payloads)
    assert np.ptp([p.utc - p.t for p in bench.said]) < 0.002


def test_short_lived_ids_leave_nothing_behind():
    bench = Bench(max_devices=150)
    for wave in range(10):
        for number in range(150):
            bench.send(f"{wave}-{number}", FRAMES[:1])
        bench.wait(61)
    assert len(bench.gone) == 1500
    assert bench.stats.devices == 0
    assert bench.stats.rejected == {}
    assert bench.stats.samples_received == 150_000


def test_stray_ids_go_after_a_minute_while_recording_too(tmp_path):
    with Recorder(tmp_path, MODEL.description.modes) as recorder:
        bench = Bench(sinks=[recorder])
        bench.send("stray", FRAMES[:1])
        bench.send("real", FRAMES[:6])
        bench.send_label("labelled", "walk")
        bench.wait(61)
    assert bench.gone == ["stray"]


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize("wild", [np.nan, np.inf, 3e38])
def test_an_impossible_sample_is_dropped_and_counted_alone(wild, as_json):
    t, xyz = simulate([("walk", 600)]).samples
    xyz[30_000, 1] = wild
    bench = Bench()
    payload = native.encode_json(Samples(t, xyz)) if as_json else native.encode_frame(0, 100, xyz)
    bench.send("p", [payload])
    assert len(bench.said) == 596
    assert_same(bench.said, push_all([Samples(t, xyz)]))
    assert bench.current("p").samples == 60_000
    assert bench.current("p").dropped["invalid"] == 1
    assert bench.stats.rejected == {}
