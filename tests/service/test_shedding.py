"""The rule that tells an overload, and the choice of the devices that are shed."""

import numpy as np
import pytest

from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from streamer.service.overload import Action, Tick, choose_action, is_behind
from streamer.service.shedding import Work
from tests.service_bench import Bench
from tests.streams import frames

FRAMES = frames(simulate([("walk", 60)]))
EVERYONE = {f"p{number}": 1 for number in range(40)}
BUSY = {"reading": 0.3, "serving": 0.68, "messages": 1000}
FULL = BUSY | {"always_full": True}
MOSTLY_READING = FULL | {"reading": 0.8, "serving": 0.2}

TICKS = {
    "idle": ({}, False),
    "busy, and keeping up": (BUSY, False),
    "every batch full": (FULL, True),
    "full, but the lag falls": (FULL | {"lag_before_s": 5, "lag_s": 4}, False),
    "full, and the lag falls by jitter": (FULL | {"lag_before_s": 5, "lag_s": 4.95}, True),
    "full, but catching up": (FULL | {"catching_up": True}, False),
    "busy, and the lag rises": (BUSY | {"lag_before_s": 2, "lag_s": 3}, True),
    "busy, and a small lag rises": (BUSY | {"lag_before_s": 0.5, "lag_s": 1.5}, False),
    "busy, with a steady lag": (BUSY | {"lag_before_s": 3, "lag_s": 3}, False),
    "the lag rises with time to spare": ({"serving": 0.5, "lag_s": 9}, False),
    "busy, and the broker drops messages": (BUSY | {"new_gaps": 50}, True),
    "busy, with a few gaps": (BUSY | {"new_gaps": 10}, False),
    "gaps with time to spare": ({"serving": 0.5, "messages": 1000, "new_gaps": 500}, False),
    "mostly reading, with nobody shed": (MOSTLY_READING, True),
    "mostly reading what is shed": (MOSTLY_READING | {"shedding": True}, False),
}


@pytest.mark.parametrize("case", TICKS)
def test_which_ticks_are_behind(case):
    measured, behind = TICKS[case]
    assert is_behind(Tick(**measured)) == behind


@pytest.mark.parametrize(
    ("tick", "ticks_behind", "settled", "action"),
    [
        (Tick(**FULL), 1, True, Action.KEEP),
        (Tick(**FULL), 2, True, Action.SHED),
        (Tick(**FULL, shedding=True), 1, False, Action.SHED),
        (Tick(serving=0.5), 0, True, Action.KEEP),
        (Tick(serving=0.5, shedding=True), 0, True, Action.READMIT),
        (Tick(serving=0.5, shedding=True), 0, False, Action.KEEP),
        (Tick(serving=0.9, shedding=True), 0, True, Action.KEEP),
        (Tick(serving=0.5, shedding=True, lag_s=3), 0, True, Action.KEEP),
    ],
)
def test_what_is_done_after_a_tick(tick, ticks_behind, settled, action):
    assert choose_action(tick, ticks_behind, settled) is action


def overload(bench, loads, seconds, capacity):
    """Each second the devices send `loads` messages, of which a core can take `capacity`."""
    served = []
    for _ in range(seconds):
        frame = native.encode_frame(bench.now, 100, np.ones((1, 3)))
        names = [name for name, count in loads.items() for _ in range(count)]
        taken = sum(bench.service.offer(name, frame, bench.now) is None for name in names)
        bench.service.step(bench.now)
        bench.now += 1
        work = Work(taken, taken > capacity, reading_s=0, serving_s=min(taken / capacity, 1))
        bench.service.note_work(work, bench.now)
        served.append(taken)
    return served


def shed_of(bench, names):
    return [name for name in names if "overloaded" in bench.current(name).reason]


def test_whole_devices_are_shed_under_overload_and_come_back_after():
    bench = Bench()
    served = overload(bench, EVERYONE, 20, capacity=20)
    assert all(10 <= count <= 20 for count in served[6:])
    assert shed_of(bench, ["p0", "p39"]) == ["p39"]
    assert bench.states("p39")[-1] == "refused"
    assert bench.stats.devices_shed == 40 - served[-1]
    assert overload(bench, EVERYONE, 20, capacity=100)[-1] == 40


def test_a_flooding_device_is_shed_alone():
    bench = Bench()
    loads = {"flood": 200} | {f"p{number}": 1 for number in range(20)}
    overload(bench, loads, 10, capacity=100)
    assert shed_of(bench, loads) == ["flood"]


def test_working_off_a_queue_is_not_an_overload():
    bench = Bench()
    for second in range(6):
        for number in range(10):
            bench.send(f"p{number}", FRAMES[10 * second : 10 * second + 10], every=0.01)
        bench.now += 1e-3
        bench.service.note_work(Work(100, full=True, reading_s=0, serving_s=1), bench.now)
    assert len(bench.said) == 10 * 56


@pytest.mark.parametrize("resumed", [False, True])
def test_a_resumed_session_has_time_to_show_that_it_is_catching_up(resumed):
    bench = Bench()
    bench.service.connected([], resumed, bench.now)
    all_served = min(overload(bench, EVERYONE, 8, capacity=20)) == 40
    assert all_served == resumed
    assert overload(bench, EVERYONE, 10, capacity=20)[-1] <= 20
