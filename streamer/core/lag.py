"""How far a live service is behind, told from the devices' own clocks."""

from statistics import median_high

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array

CLOCK_DRIFT = 1e-3  # seconds a batch, so that a slow device clock does not pass for lag
CHANGE_S = 0.1  # less is jitter
VALID_S = 2.0  # how long a batch's median stands for the present
LOSING_S = 5.0  # how long a device that fell behind still counts as losing
GAINERS_TO_A_LOSER = 10

LAG = np.dtype(
    [
        ("track", "i8"),
        ("newest", "f8"),  # the device's time when it was last noted
        ("delay", "f8"),  # our time less the device's, when that last changed
        ("least", "f8"),  # the smallest delay on this track
        # Our time when the device was last noted, when its delay fell, and when it rose.
        ("seen", "f8"),
        ("gained", "f8"),
        ("lost", "f8"),
    ]
)


class Lags:
    """The lag of every device: how much later its samples arrive than at best on its track."""

    def __init__(self, capacity: int) -> None:
        self._state = np.zeros(capacity, LAG)
        self._latest = np.zeros(1)  # the lags of the last batch
        self._noted_at = 0.0
        nobody = np.empty(0, np.int64)
        self.note(nobody, nobody, np.empty(0), 0.0)  # so that no live message waits for the kernel

    def note(self, rows: Array, tracks: Array, times: Array, now: float) -> None:
        """These have just been through the engine, which has now reached those times."""
        lags = np.empty(len(rows))
        count = _note(self._state, rows, tracks, times, now, lags)
        if count:
            self._latest = lags[:count]
            self._noted_at = now

    def seconds(self, now: float) -> float:
        """The median of the last batch, if that was just now."""
        if now - self._noted_at >= VALID_S:
            return 0.0
        return float(median_high(self._latest.tolist()))

    def catching_up(self, since: float) -> bool:
        """Whether a queue is being worked off, so that most clocks gain on real time.

        In a flood, only the flooders' clocks gain.
        """
        state = self._state
        gained = (state["gained"] > since).sum()
        # Between a flooder's messages, another device's come seconds apart.
        losing = (state["lost"] > np.maximum(state["gained"], since - LOSING_S)).sum()
        seen = (state["seen"] > since).sum()
        return bool(2 * gained > seen and gained > GAINERS_TO_A_LOSER * losing)


@kernel
def _note(state: Array, rows: Array, tracks: Array, times: Array, now: float, lags: Array) -> int:
    count = 0
    for i in range(len(rows)):
        own = state[rows[i]]
        if own.newest == times[i]:  # samples that are pending or dropped tell nothing
            continue
        delay = now - times[i]
        if own.track != tracks[i]:
            own.track = tracks[i]
            own.delay = delay
            own.least = delay
        if delay < own.delay - CHANGE_S:
            own.gained = now
            own.delay = delay
        elif delay > own.delay + CHANGE_S:
            own.lost = now
            own.delay = delay
        own.newest = times[i]
        own.least = min(delay, own.least + CLOCK_DRIFT)
        own.seen = now
        lags[count] = delay - own.least
        count += 1
    return count
