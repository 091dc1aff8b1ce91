import time

import numpy as np

import streamer
from streamer.engine.table import on_grid
from streamer.replay.simulation import PROFILES, simulate


def load_samples(recordings):
    """At least ten minutes at 100 Hz."""
    if not recordings:
        return simulate([(mode, 120) for mode in PROFILES]).xyz
    xyz = np.concatenate([on_grid(streamer.read(path).samples) for path in recordings])
    return np.tile(xyz, (60_000 // len(xyz) + 1, 1))


def lasting(xyz, seconds):
    count = round(100 * seconds)
    return streamer.Recording(
        np.arange(count) / 100, np.tile(xyz, (count // len(xyz) + 1, 1))[:count]
    )


def best_of(work, times=3, clock=time.process_time):
    """The fastest of several runs, which is the least disturbed."""
    spent = []
    for _ in range(times):
        began = clock()
        work()
        spent.append(clock() - began)
    return min(spent)


def shown(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{scale * seconds:.3g} {unit}"


def beside(work, ours, peer, theirs):
    """A row whose ratio is our time over the peer's."""
    return work, shown(ours), f"{peer}: {shown(theirs)}", f"{ours / theirs:.2f} times"


def faster(work, ours, peer, theirs):
    return work, shown(ours), f"{peer}: {shown(theirs)}", f"{theirs / ours:.0f} times faster"
