"""Sends a stretch of a day to a service in any order, and compares the diaries that come of it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamer.formats.payloads import native
from tests.service_bench import Bench

UTC = 1_800_000_000.0
CLOCKS = {"utc": UTC, "uptime": 50_000.0}
DEVICE = "p"


class Message(NamedTuple):
    due: float  # seconds into the day, when it is sent
    payload: bytes


def batches(xyz, start, sizes, first=0):
    """Frames from sample `first` on, each sent as it ends. `sizes` are seconds, used in turn."""
    messages = []
    while first < len(xyz):
        end = min(first + round(100 * sizes[len(messages) % len(sizes)]), len(xyz))
        frame = native.encode_frame(start + first / 100, 100, xyz[first:end])
        messages.append(Message(end / 100, frame))
        first = end
    return messages


def play(messages, stops=(), kills=(), bench=None):
    """`stops` and `kills` are seconds into the day."""
    bench = bench or Bench(max_devices=1, utc=UTC)
    began = bench.now
    events = [*messages, *((at, "stop") for at in stops), *((at, "kill") for at in kills)]
    for due, payload in sorted(events, key=lambda event: event[0]):
        bench.wait(int(began + due - bench.now))
        bench.now = max(bench.now, began + float(due))
        if isinstance(payload, bytes):
            bench.send(DEVICE, [payload])
        else:
            bench.restart(kill=payload == "kill")
    return bench


def modes_by_second(timeline, seconds):
    """On the device's own clock, from its first leg's start, since UTC hangs on the arrival."""
    modes = np.full(seconds, "", object)
    middles = np.arange(seconds) + 0.5
    for leg in timeline.legs:
        start = leg.start - leg.offset
        origin = min(CLOCKS.values(), key=lambda clock: abs(clock - start))
        modes[(middles >= start - origin) & (middles < start - origin + leg.seconds)] = leg.mode
    return modes


def assert_nothing_overlaps_or_goes_back(bench, timeline):
    for spans in timeline:
        assert all(one.end <= later.start for one, later in pairwise(spans))
    assert all(one.end_utc <= later.start_utc for one, later in pairwise(bench.legs))
    assert all(one.utc < later.utc for one, later in pairwise(bench.said))
