"""How far a live service is behind, told from the devices' own clocks."""

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array

CLOCK_DRIFT = 1e-3  # seconds a batch, so that a slow device clock does not pass for lag
CHANGE_S = 0.1  # less is jitter
VALID_S, LOSING_S = 2.0, 5.0
GAINERS_TO_A_LOSER = 10

LAG = np.dtype(
    [
        ("track", "i8"),
        *((name, "f8") for name in ("newest", "delay", "least", "seen", "gained", "lost")),
    ]
)


class Lags:
    """A device's lag is how much later its samples are taken in than they have been at best, on this track."""

    def __init__(self, clocks: Array) -> None:
        self._clocks, self._state = clocks, np.zeros(len(clocks), LAG)
        self._median = self._noted_at = 0.0
        self.note(np.empty(0, np.int64), 0.0)  # so that no live message waits for the kernel

    def note(self, rows: Array, now: float) -> None:
        """These have just been through the engine."""
        lags = np.empty(len(rows))
        if count := _note(self._state, self._clocks, rows, now, lags):
            lags[:count].sort()
            self._median, self._noted_at = lags.item(count // 2), now

    def seconds(self, now: float) -> float:
        """The median of the last batch, if that was just now."""
        return self._median if now - self._noted_at < VALID_S else 0.0

    def catching_up(self, since: float) -> bool:
        """In a queue that is being worked off, clocks gain on real time. In a flood, only the flooders' do."""
        state = self._state
        gained = (state["gained"] > since).sum()
        # Between a flooder's messages, another device's come seconds apart.
        losing = (state["lost"] > np.maximum(state["gained"], since - LOSING_S)).sum()
        return bool(
            2 * gained > (state["seen"] > since).sum() and gained > GAINERS_TO_A_LOSER * losing
        )


@kernel
def _note(state: Array, clocks: Array, rows: Array, now: float, lags: Array) -> int:
    count = 0
    for row in rows:
        own, clock = state[row], clocks[row]
        if own.newest == clock.last:  # samples that are held or dropped tell nothing
            continue
        delay = now - clock.last
        if own.track != clock.track:
            own.track, own.delay, own.least = clock.track, delay, delay
        if delay < own.delay - CHANGE_S:
            own.gained, own.delay = now, delay
        elif delay > own.delay + CHANGE_S:
            own.lost, own.delay = now, delay
        own.newest, own.least, own.seen = clock.last, min(delay, own.least + CLOCK_DRIFT), now
        lags[count] = delay - own.least
        count += 1
    return count
