"""However a day is batched, delayed, reordered and repeated, its diary is the same."""

from functools import cache

import numpy as np
import pytest

from streamer.replay.simulation import simulate
from tests.service.days import (
    CLOCKS,
    DEVICE,
    Message,
    assert_nothing_overlaps_or_goes_back,
    batches,
    modes_by_second,
    play,
)

PLAN = [("still", 90), ("walk", 120), ("train", 330), ("walk", 90), ("car", 330), ("walk", 120)]
XYZ = simulate(PLAN, seed=3).xyz
SECONDS = len(XYZ) // 100
BATCHINGS = [(1,), (0.5, 2.37), (15,), (5, 60, 1), (150,)]


@cache
def in_order():
    timeline = play(batches(XYZ, CLOCKS["utc"], (5,))).timeline(DEVICE)
    assert [leg.mode for leg in timeline.legs] == [mode for mode, _ in PLAN]
    return modes_by_second(timeline, SECONDS)


def through_tunnels(messages, random):
    """What falls in a tunnel comes out of it in order, or after live samples in some order."""
    for _ in range(2):
        start = random.uniform(20, SECONDS - 300)
        end = start + random.uniform(10, 400)
        held = [one for one in messages if start <= one.due < end]
        messages = [one for one in messages if not start <= one.due < end]
        order = random.choice(["first", "in order", "newest first", "shuffled"])
        if order == "newest first":
            held.reverse()
        elif order == "shuffled":
            held = [held[place] for place in random.permutation(len(held))]
        begins = end - 0.001 if order == "first" else end + random.choice([0, 20, 3000])
        apart = 0 if order == "first" else random.choice([0.001, 0.2])
        messages += [Message(begins + apart * place, one.payload) for place, one in enumerate(held)]
    return messages


def jittered(messages, random):
    most = random.choice([2, 10, 40])
    return [Message(one.due + random.uniform(0, most), one.payload) for one in messages]


def repeated(messages, random):
    again = []
    for first in random.integers(0, len(messages), 4):
        when = messages[first].due + random.choice([1, 30, 700])
        again += [Message(max(when, one.due), one.payload) for one in messages[first : first + 20]]
    return messages + again


def disorder(seed, clock):
    """The messages of one day, and when the service is stopped and killed."""
    random = np.random.default_rng(seed)
    messages = batches(XYZ, CLOCKS[clock], BATCHINGS[seed % len(BATCHINGS)])
    messages = through_tunnels(messages, random)
    if random.random() < 0.4:
        messages = jittered(messages, random)
    stops = random.uniform(0, SECONDS, 2)
    kills = random.uniform(30, SECONDS, random.integers(0, 3))
    return repeated(messages, random), stops, kills


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("seed", [*range(9), 24, 51])
def test_any_disorder_and_any_kill_leave_nearly_the_same_diary(seed, clock):
    bench = play(*disorder(seed, clock))
    timeline = bench.timeline(DEVICE)
    assert_nothing_overlaps_or_goes_back(bench, timeline)
    assert np.mean(modes_by_second(timeline, SECONDS) == in_order()) >= 0.95
    if clock == "utc":  # a counter's old repeats can look just like a restart
        assert (np.diff([one.t for one in bench.said]) > 0).all()


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("seed", range(len(BATCHINGS)))
def test_in_order_with_no_kill_the_diary_is_the_very_same(seed, clock):
    random = np.random.default_rng(seed)
    messages = batches(XYZ, CLOCKS[clock], BATCHINGS[seed])
    # Two silences, of which one outlasts the device's place in memory.
    for start, seconds in zip(random.uniform(0, SECONDS, 2), (200, 1500), strict=True):
        messages = [
            Message(max(one.due, start + seconds), one.payload) if one.due > start else one
            for one in messages
        ]
    bench = play(repeated(messages, random), stops=random.uniform(0, SECONDS, 3))
    timeline = bench.timeline(DEVICE)
    assert_nothing_overlaps_or_goes_back(bench, timeline)
    assert modes_by_second(timeline, SECONDS).tolist() == in_order().tolist()
    assert len(bench.said) == SECONDS - 4
    assert not timeline.holes
