"""Tunnels, restarts, silences and faulty sensors, as the history and the topics show them."""

from itertools import pairwise

import numpy as np
import pytest

from streamer.core.samples import Samples
from streamer.formats.payloads import native
from streamer.model.model import Model
from streamer.replay.simulation import simulate
from tests.service.days import (
    CLOCKS,
    UTC,
    Message,
    assert_nothing_overlaps_or_goes_back,
    batches,
    play,
)
from tests.service_bench import Bench
from tests.storage.test_released import RELEASED

RIDE = simulate([("train", 300)], seed=1).xyz
WALK = simulate([("walk", 120)], seed=2).xyz
JOURNEY = np.concatenate([WALK, RIDE, WALK])

each_clock = pytest.mark.parametrize("start", CLOCKS.values(), ids=CLOCKS)


def summary(legs):
    return [(leg.mode, pytest.approx(leg.end - leg.start, abs=8)) for leg in legs]


def as_a_subscriber_has_it(bench):
    """A revision replaces its span. Those that follow a leg are announced after it."""
    legs = list(bench.legs)
    for revision in bench.revisions:
        start = revision.from_utc
        end = revision.to_utc
        legs = [one for one in legs if one.end_utc <= start or one.start_utc >= end]
        legs += revision.legs
    return sorted(legs, key=lambda leg: leg.start_utc)


def delayed(messages, start, end, until):
    return [Message(until, one.payload) if start < one.due <= end else one for one in messages]


@each_clock
def test_a_backlog_in_order_continues_the_leg_and_its_utc(start):
    bench = play(delayed(batches(RIDE, start, [1]), 60, 240, until=240))
    (leg,) = bench.timeline("p").legs
    assert (leg.start, leg.end, leg.coverage) == pytest.approx((UTC, UTC + 300, 1), abs=0.02)
    bench.wait(120)
    assert summary(bench.legs) == [("train", 60), ("train", 240)]
    assert summary(as_a_subscriber_has_it(bench)) == [("train", 300)]


@each_clock
@pytest.mark.parametrize("order", ["in order", "newest first", "interleaved"])
def test_a_ride_that_is_sent_late_fills_its_hole(start, order):
    messages = batches(JOURNEY, start, [1])
    ride = messages[120:420]
    if order == "newest first":
        ride.reverse()
    apart = 0.3 if order == "interleaved" else 0.0
    late = [Message(440.5 + apart * place, one.payload) for place, one in enumerate(ride)]
    bench = play([*messages[:120], *late, *messages[420:]])
    bench.wait(130)
    timeline = bench.timeline("p")
    expected = [("walk", 120), ("train", 300), ("walk", 120)]
    assert summary(timeline.legs) == expected
    assert summary(as_a_subscriber_has_it(bench)) == expected
    assert not timeline.holes
    assert_nothing_overlaps_or_goes_back(bench, timeline)
    assert bench.stats.clock_restarts == 0
    assert bench.stats.samples_used == bench.stats.samples_received == len(JOURNEY)


@each_clock
def test_a_hole_is_filled_a_day_later_and_after_a_kill(start):
    messages = batches(JOURNEY, start, [10])
    bench = play([*messages[:12], *messages[42:]])
    assert [hole.reason for hole in bench.timeline("p").holes] == ["no samples"]
    bench.restart(kill=True)
    bench.now += 86_400
    bench.send("p", [one.payload for one in messages[12:42]])
    assert summary(bench.timeline("p").legs) == [("walk", 120), ("train", 300), ("walk", 120)]


def test_a_leg_that_a_kill_cut_short_is_stored_and_then_published():
    bench = play(batches(RIDE, UTC, [1]))
    bench.restart(kill=True)
    (leg,) = bench.history.timeline("p").legs
    assert UTC + 290 <= leg.end <= UTC + 300
    bench.wait(12)
    assert [(one.mode, one.end_utc) for one in bench.legs] == [("train", leg.end)]


def test_after_a_change_of_model_the_clock_and_the_leg_go_on():
    messages = batches(WALK, 500, [1])
    bench = play(messages[:60])
    bench.model = Model.load(RELEASED / "model.onnx")
    bench.restart()
    bench.send("p", [one.payload for one in messages[60:]], every=1)
    assert summary(bench.timeline("p").legs) == [("walk", 120)]
    assert np.ptp([one.utc - one.t for one in bench.said]) < 0.002


@pytest.mark.parametrize("seconds", [15, 150, 900])
def test_a_device_is_not_stale_between_its_usual_batches(seconds):
    xyz = np.tile(RIDE, (9, 1))[: 300 * seconds]
    messages = batches(xyz, UTC, [seconds])
    bench = play(messages[:2])
    bench.statuses.clear()
    bench.wait(seconds)
    bench.send("p", [messages[2].payload])
    assert "stale" not in bench.states("p")
    assert summary(bench.timeline("p").legs) == [("train", 3 * seconds)]
    bench.wait(round(1.25 * seconds) + 2)
    assert bench.states("p")[-1] == "stale"


def test_a_device_with_no_clock_may_upload_rarely():
    bench = Bench()
    for part in np.split(RIDE, 2):
        bench.wait(150)
        bench.send("p", [dict(zip("xyz", part.T.tolist(), strict=True))])
    assert summary(bench.timeline("p").legs) == [("train", 300)]


FAULTS = {
    "rate too slow": Samples(120 + np.arange(3600) / 5, np.tile(WALK[::20], (6, 1))),
    "no gravity": Samples(120 + np.arange(72_000) / 100, np.zeros((72_000, 3))),
    "frozen sensor": Samples(120 + np.arange(72_000) / 100, np.tile(WALK[-1], (72_000, 1))),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_time_with_no_usable_window_is_a_hole_with_its_reason(reason):
    bench = play(batches(WALK, 0, [5]))
    bench.send("p", map(native.encode_json, FAULTS[reason].chunks(600)), every=0.1)
    timeline = bench.timeline("p")
    assert summary(timeline.legs) == summary(bench.legs) == [("walk", 120)]
    assert [(one.reason, one.seconds) for one in timeline.holes] == [
        (reason, pytest.approx(720, abs=5))
    ]
    assert bench.current("p").state == "refused"


def test_a_coarse_sensor_on_a_desk_is_not_frozen():
    desk = np.tile([0.1, 0.2, 9.8], (6000, 1))
    bench = play(batches(np.concatenate([WALK.round(1), desk]), UTC, [5]))
    assert summary(bench.timeline("p").legs) == [("walk", 120), ("still", 60)]


@pytest.mark.parametrize(
    ("opened", "again", "seconds"),
    [
        *[(3, 4, 1), (8, 2, 1), (5000, 2, 1), (5000, 2, 60), (5000, 1000, 1), (UTC, 2, 1)],
        *[(3, 200, 1), (3, 200, 5), (3, 200, 60)],  # at times that the clock has forgotten
    ],
)
def test_a_device_that_reboots_is_not_taken_for_a_late_one(opened, again, seconds):
    before = batches(np.tile(RIDE, (3, 1)), opened, [5])
    after = [Message(905 + one.due, one.payload) for one in batches(WALK, again, [seconds])]
    bench = play([*before, *after])
    timeline = bench.timeline("p")
    assert summary(timeline.legs) == [("train", 900), ("walk", 120)]
    assert timeline.legs[1].end - timeline.legs[0].end == pytest.approx(125, abs=6)
    assert bench.stats.clock_restarts == 1
    assert_nothing_overlaps_or_goes_back(bench, timeline)


@pytest.mark.parametrize("seconds", [1, 5, 60])
def test_a_new_clock_that_has_run_longer_than_the_old_is_dated_from_its_first_sample(seconds):
    after = [Message(7200 + one.due, one.payload) for one in batches(WALK, 700, [seconds])]
    bench = play([*batches(RIDE, 0, [5]), *after])
    assert bench.said[-1].utc == pytest.approx(bench.utc_of(bench.now), abs=1)
    legs = bench.timeline("p").legs
    assert [leg.mode for leg in legs] == ["train", "walk"]
    assert (legs[1].start, legs[1].end) == pytest.approx((UTC + 7200, UTC + 7320), abs=1)
    assert bench.stats.samples_used == len(RIDE) + len(WALK)


@pytest.mark.parametrize(("seconds", "pace"), [(1, 50), (1, 0.4), (120, 1)])
def test_a_backlog_after_a_gap_keeps_its_clock(seconds, pace):
    after = [Message(7200 + one.due / pace, one.payload) for one in batches(WALK, 700, [seconds])]
    bench = play([*batches(RIDE, 0, [5]), *after])
    bench.wait(160)
    legs = bench.timeline("p").legs
    assert (legs[1].start, legs[1].end) == pytest.approx((UTC + 700, UTC + 820), abs=1)
    assert len(bench.said) == 296 + 116


def test_a_clock_in_utc_that_was_an_hour_fast_is_followed_once_it_is_right():
    after = [Message(300 + one.due, one.payload) for one in batches(WALK, UTC + 300, [1])]
    bench = play([*batches(RIDE, UTC + 3600, [5]), *after])
    assert bench.said[-1].utc == UTC + 420
    assert summary(bench.timeline("p").legs) == [("walk", 120), ("train", 300)]


def test_a_clock_in_utc_that_is_put_right_loses_nothing_where_it_has_samples_already():
    after = [Message(900 + one.due, one.payload) for one in batches(WALK, UTC + 900, [1])]
    bench = play([*batches(np.tile(RIDE, (3, 1)), UTC + 600, [5]), *after])
    assert bench.stats.samples_used == 3 * len(RIDE) + len(WALK)


@pytest.mark.parametrize("offline_s", [0, 5000])
def test_a_counter_that_has_wrapped_goes_on_after_a_restart(offline_s):
    def message(second, later_s):
        ticks = 1e4 * np.arange(100) + 1e6 * (4280 + second + later_s)
        x, y, z = WALK[100 * second : 100 * second + 100].T.tolist()
        return {"t": (ticks % 2**32).tolist(), "x": x, "y": y, "z": z}

    bench = Bench()
    bench.send("p", [message(second, 0) for second in range(60)], every=1)
    bench.restart()
    bench.now += offline_s + 30
    bench.send("p", [message(second, offline_s) for second in range(60, 90)])
    assert bench.said[-1].t == pytest.approx(4280 + offline_s + 90, abs=1.1)
    assert bench.stats.samples_used == 3000
    assert bench.stats.clock_restarts == 0


def test_a_backlog_takes_turns_with_the_others_and_outlasts_a_kill():
    day = np.tile(JOURNEY, (12, 1))
    bench = Bench(utc=UTC + 7000)
    for message in batches(day, UTC, [3000]):
        bench.service.offer("p", message.payload, bench.now)
    bench.service.offer("other", native.encode_frame(0, 100, WALK[:500]), bench.now)
    bench.service.step(bench.now)
    assert [one.device for one in bench.said].count("other") == 1
    assert len(bench.said) < 200
    bench.background.flush()
    bench.restart(kill=True)
    legs = bench.timeline("p").legs
    assert sum(leg.seconds for leg in legs) == pytest.approx(len(day) / 100, abs=1)
    assert all(one.mode != later.mode for one, later in pairwise(legs))


def test_an_id_that_never_gave_a_prediction_leaves_no_row():
    bench = Bench()
    frames = [one.payload for one in batches(WALK[:300], UTC, [1])]
    bench.send_label("stray", "walk", utc=UTC)
    bench.send("stray", [frames[2], frames[0], native.END_OF_TRACK])
    bench.wait(601)
    bench.restart()
    rows = bench.history.database.connection.iterdump()
    assert not [row for row in rows if "stray" in row]


def test_a_receipt_counts_what_was_used_and_dropped():
    def receipt(payload):
        replies = []
        bench.service.offer_for_receipt("p", payload, bench.now, replies.append)
        bench.send("p", [b'{"name": "test"}'])
        return tuple(*replies)

    bench = Bench(utc=UTC)
    frames = [one.payload for one in batches(RIDE, UTC, [10])]
    assert receipt(frames[0]) == (1000, 0, 0)
    assert receipt(frames[0]) == (0, 1000, 0)
    assert receipt(frames[2]) == (1000, 0, 0)
    assert receipt(frames[1]) == (1000, 0, 0)
    assert receipt(native.encode_frame(UTC + 40, 100, RIDE[:100])) == (0, 0, 100)
    assert receipt(native.encode_frame(UTC + 41, 100, RIDE)) == (30_100, 0, 0)
    assert receipt(native.encode_frame(0, 100, np.full((9, 3), np.nan)))[0] == "non-finite"


@pytest.mark.parametrize("t0", [-1e300, -1e19, 1e19, 1e300])
def test_a_wild_message_costs_only_itself(t0):
    messages = batches(WALK, UTC, [1])
    wild = Message(60.5, native.encode_frame(t0, 100, WALK[:100]))
    bench = play([*messages, wild])
    assert summary(bench.timeline("p").legs) == [("walk", 120)]


@each_clock
@pytest.mark.parametrize("killed_at", range(125, 160, 5))
def test_what_is_sent_again_after_a_kill_is_not_published_again(start, killed_at):
    messages = batches(JOURNEY[:20_000], start, [1])
    bench = play(messages[:killed_at])
    bench.restart(kill=True)
    bench.send("p", [one.payload for one in messages[killed_at - 20 :]], every=0.1)
    bench.restart()
    assert_nothing_overlaps_or_goes_back(bench, bench.timeline("p"))


@pytest.mark.parametrize("burst_s", [1, 20])
def test_old_repeats_in_utc_are_no_new_clock_even_at_the_pace_of_one(burst_s):
    messages = batches(np.tile(RIDE, (3, 1)), UTC, [1])
    again = [
        Message(910 + second // burst_s * burst_s, one.payload)
        for second, one in enumerate(messages[100:160])
    ]
    bench = play([*messages, *again])
    assert_nothing_overlaps_or_goes_back(bench, bench.timeline("p"))
    assert len(bench.said) == 896
    assert bench.stats.samples_used == 3 * len(RIDE)


def test_an_export_in_utc_that_is_sent_in_real_time_only_fills_its_hole():
    messages = batches(np.tile(RIDE, (3, 1)), UTC, [1])
    export = [Message(810 + one.due, one.payload) for one in messages[100:200]]
    bench = play([*messages[:100], *messages[160:], *export])
    timeline = bench.timeline("p")
    assert_nothing_overlaps_or_goes_back(bench, timeline)
    assert not timeline.holes
    assert bench.stats.samples_used == pytest.approx(3 * len(RIDE), abs=1)


def test_a_clock_in_utc_that_falls_back_to_an_old_date_is_followed():
    after = [Message(300 + one.due, one.payload) for one in batches(WALK, UTC - 1e8, [1])]
    bench = play([*batches(RIDE, UTC, [5]), *after])
    assert bench.said[-1].utc == UTC - 1e8 + 120


def test_an_old_upload_that_is_sent_again_after_a_silence_adds_nothing():
    messages = batches(np.tile(JOURNEY, (2, 1)), 0, [60])
    bench = play([*messages, *(Message(1400, one.payload) for one in messages[1:3])])
    assert sum(leg.seconds for leg in bench.timeline("p").legs) == pytest.approx(1080, abs=1)


def test_older_samples_in_utc_are_late_also_after_an_end():
    messages = [one.payload for one in batches(JOURNEY, UTC, [10])]
    bench = Bench(utc=UTC + 600)
    bench.send("p", [*messages[42:], native.END_OF_TRACK, *messages[12:42]])
    timeline = bench.timeline("p")
    assert summary(timeline.legs) == [("train", 300), ("walk", 120)]
    assert_nothing_overlaps_or_goes_back(bench, timeline)


def test_late_samples_may_come_one_to_a_message():
    bench = play([*batches(WALK[:3000], UTC, [5]), *batches(WALK, UTC, [5], first=4000)])
    places = reversed(range(3000, 4000, 4))
    bench.send("p", [native.encode_frame(UTC + i / 100, 25, WALK[i : i + 1]) for i in places])
    assert not bench.timeline("p").holes


def test_samples_that_were_judged_late_do_not_restart_the_clock_afterwards():
    early, _, *messages = batches(RIDE, 100, [30])
    bench = play([*messages[:4], Message(181, early.payload)])
    bench.wait(700)
    bench.send("p", [one.payload for one in messages[4:]])
    assert bench.stats.clock_restarts == 0
    assert np.ptp([one.utc - one.t for one in bench.said]) < 0.002


def test_a_new_clock_is_not_doubted_for_the_old_one():
    bench = play(batches(RIDE, 5000, [5]))
    bench.wait(70)
    t = np.arange(6000) / 100
    t[2000:] += 2
    bench.send("p", [native.encode_json(Samples(t, WALK[:6000]))])
    assert bench.said[-1].t == pytest.approx(62, abs=1)
    assert bench.said[-1].utc == pytest.approx(bench.utc_of(bench.now), abs=1)
