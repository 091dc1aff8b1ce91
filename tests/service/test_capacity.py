"""How much is served past a core's capacity, with a simulated core behind a broker's queue."""

from collections import deque

import numpy as np
import pytest

from streamer.formats.payloads import native
from streamer.service.shedding import Work
from tests.service_bench import Bench

DEVICES = 100
TURNS = 4  # a second
READING = 0.15  # of a message's cost, which a shed one has too
ONE_SECOND = np.ones((100, 3))  # with no gravity, so that no time goes on the model


def served_each_second(loads):
    """A load is what serving everyone would take of that second's core. Also gives the last lag."""
    bench = Bench(DEVICES)
    queue = deque()
    served = []
    for load in loads:
        cost = load / DEVICES
        served.append(0)
        for turn in range(TURNS):
            frame = native.encode_frame(bench.now, 100, ONE_SECOND)
            queue += [(f"p{number}", frame) for number in range(turn, DEVICES, TURNS)]
            read = 0
            taken = 0
            while queue and cost * (READING * read + (1 - READING) * taken) < 1 / TURNS:
                read += 1
                taken += bench.service.offer(*queue.popleft(), bench.now) is None
            bench.service.step(bench.now)
            bench.now += 1 / TURNS
            work = Work(read, bool(queue), cost * READING * read, cost * (1 - READING) * taken)
            bench.service.note_work(work, bench.now)
            served[-1] += taken
    return np.array(served), len(queue) / DEVICES


@pytest.mark.parametrize("load", [1.05, 1.2, 1.5, 2, 3])
def test_past_its_capacity_it_serves_most_of_what_it_can(load):
    served, lag_s = served_each_second([load] * 90)
    most = DEVICES * (1 / load - READING) / (1 - READING)
    assert served[10:].mean() >= 0.8 * most
    assert lag_s < 2


@pytest.mark.parametrize("stall", [2, 6])
def test_after_the_machine_has_stalled_all_are_soon_served_again(stall):
    served, _ = served_each_second([0.6] * 10 + [stall] * 8 + [0.6] * 40)
    assert (served[22:] == DEVICES).all()
