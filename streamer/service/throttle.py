"""Keeps a stream of bad input from flooding the log."""

import logging
import math

INTERVAL_S = 10.0

log = logging.getLogger(__name__)


class ThrottledLog:
    """Logs one warning of each kind every ten seconds, with the number that it left out."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[float, int]] = {}

    def warn(self, kind: str, now: float, message: str) -> None:
        said_at, unsaid = self._last.get(kind, (-math.inf, 0))
        if now - said_at < INTERVAL_S:
            self._last[kind] = said_at, unsaid + 1
        else:
            self._last[kind] = now, 0
            log.warning("%s%s", message, f" (and {unsaid:,} more like it)" if unsaid else "")
