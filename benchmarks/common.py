"""Samples, timers and rows of results, for every suite."""

import time
from typing import NamedTuple

import numpy as np
import polars as pl

import streamer
from streamer.engine.table import on_grid
from streamer.replay.simulation import PROFILES, simulate
from tests.processes import streamer as command

RATE = 100
WARM_UP_S = 4  # a device's first seconds, which give no prediction


class Row(NamedTuple):
    """One line of the table of results."""

    work: str
    measured: str
    beside: str = ""
    ratio: str = ""


def load_samples(recordings):
    """At least ten minutes at 100 Hz."""
    if not recordings:
        return simulate([(mode, 120) for mode in PROFILES]).xyz
    xyz = np.concatenate([on_grid(streamer.read(path).samples) for path in recordings])
    return repeated(xyz, 600 * RATE)


def repeated(xyz, count):
    """Whole copies, with more than `count` samples in all."""
    return np.tile(xyz, (count // len(xyz) + 1, 1))


def lasting(xyz, seconds):
    count = round(RATE * seconds)
    return streamer.Recording(np.arange(count) / RATE, repeated(xyz, count)[:count])


def write_csv(path, xyz, seconds):
    trip = lasting(xyz, seconds)
    x, y, z = trip.xyz.T
    pl.DataFrame({"t": trip.t, "x": x, "y": y, "z": z}).write_csv(path, float_precision=6)
    return path


def cpu_time(work, *arguments, times=3, clock=time.process_time, **options):
    """The fastest of several calls, which is the least disturbed."""
    spent = []
    for _ in range(times):
        began = clock()
        work(*arguments, **options)
        spent.append(clock() - began)
    return min(spent)


def wall_time(work, *arguments, **options):
    return cpu_time(work, *arguments, clock=time.perf_counter, **options)


def command_time(*arguments, **options):
    return wall_time(command, *arguments, **options)


def shown(seconds):
    if seconds < 1e-3:
        return f"{1e6 * seconds:.3g} µs"
    if seconds < 1:
        return f"{1e3 * seconds:.3g} ms"
    return f"{seconds:.3g} s"


def beside(work, ours, peer, theirs):
    """A row whose ratio is our time over the peer's."""
    return Row(work, shown(ours), f"{peer}: {shown(theirs)}", f"{ours / theirs:.2f} times")


def faster(work, ours, peer, theirs):
    """A row whose ratio is the peer's time over ours."""
    return beside(work, ours, peer, theirs)._replace(ratio=f"{theirs / ours:.0f} times faster")
