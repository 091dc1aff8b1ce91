"""When each device was heard, and when its next samples are due."""

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array

BURST_S = 0.5  # messages that are closer than this are one batch
LONGEST_BURST_S = 10.0
SHORTEST_INTERVAL_S = 5.0  # a shorter one needs no allowance
LONGEST_INTERVAL_S = 3600.0
TELLING_SPAN_S = 30.0  # a longer message is more often a file than a first batch
SLACK = 1.25

CADENCE = np.dtype(
    [
        ("arrived", "f8"),
        ("due", "f8"),  # silence counts from here
        ("interval", "f8"),  # between its last two batches
        ("burst_began", "f8"),
        ("newest", "f8"),  # its clock's time
        ("advanced", "f8"),  # when that last changed
    ]
)


@kernel
def hear(state: Array, rows: Array, sizes: Array, t: Array, newest: Array, now: float) -> None:
    """Note a batch's messages, which have brought their devices' clocks to `newest`."""
    end = 0
    for message in range(len(rows)):
        own = state[rows[message]]
        end += sizes[message]
        wait = now - own.arrived
        if wait > BURST_S:
            own.interval = wait if wait <= LONGEST_INTERVAL_S else 0.0
            own.burst_began = now
        elif now - own.burst_began > LONGEST_BURST_S:
            own.interval = 0.0
        span = t[end - 1] - t[end - sizes[message]]
        if own.interval < span <= TELLING_SPAN_S:
            own.interval = span
        own.arrived = now
        own.due = now + SLACK * own.interval if own.interval > SHORTEST_INTERVAL_S else now
        if own.newest != newest[message]:
            own.newest = newest[message]
            own.advanced = now
