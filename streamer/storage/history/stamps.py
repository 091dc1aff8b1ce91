"""Stamps, which put changes in order however they arrive."""

import threading
import time

from streamer.timeline.changes import Change

PER_SECOND = 10**6

Stamped = tuple[int, Change]

_lock = threading.Lock()
_last = 0


def next_stamp() -> int:
    """Microseconds since 1970, and always above the last, even if the clock is set back."""
    global _last
    with _lock:
        _last = max(_last + 1, int(time.time() * PER_SECOND))
        return _last
