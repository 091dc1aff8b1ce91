"""Keeps a stream of bad input from flooding the log."""

import logging
import math
from collections import Counter

INTERVAL_S = 10.0

log = logging.getLogger(__name__)


class ThrottledLog:
    """A log that takes one warning of each kind every ten seconds, and counts the rest."""

    def __init__(self) -> None:
        self._logged_at: dict[str, float] = {}
        self._left_out: Counter[str] = Counter()

    def warn(self, kind: str, now: float, text: str) -> None:
        if now - self._logged_at.get(kind, -math.inf) < INTERVAL_S:
            self._left_out[kind] += 1
            return
        self._logged_at[kind] = now
        if left_out := self._left_out.pop(kind, 0):
            text += f" (and {left_out:,} more like it)"
        log.warning("%s", text)
