"""Brings a lost link back, with growing pauses between the attempts."""

import logging
import random
import time
from collections.abc import Callable

from streamer.errors import StreamerError
from streamer.mqtt.connection import Connection

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 5.0

log = logging.getLogger(__name__)


class Reconnector:
    def __init__(self, link: Connection, before: Callable[[], object] | None = None) -> None:
        self._link = link
        self._before = before
        self._pause = self._next_at = 0.0
        self._said = ""

    def keep_up(self) -> bool:
        """Call this often. It makes at most one attempt, and otherwise returns at once."""
        if self._link.connected or time.monotonic() < self._next_at:
            return False
        if not self._pause:
            log.warning("Lost the broker at %s; reconnecting.", self._link.address)
        try:
            if self._before:
                self._before()
            self._link.connect()
        except StreamerError as error:
            if str(error) != self._said:
                log.warning("Still trying: %s", error)
            self._said, self._pause = (
                str(error),
                min(2 * self._pause or FIRST_PAUSE_S, LONGEST_PAUSE_S),
            )
            self._next_at = time.monotonic() + self._pause * random.uniform(0.7, 1)
        else:
            # A broker that accepts and then drops the link at once is not hammered either.
            self._said, self._pause, self._next_at = "", 0.0, time.monotonic() + 1
            log.info("Connected to %s again.", self._link.address)
        return self._link.connected
