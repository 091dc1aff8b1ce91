"""Brings a lost connection back, with growing pauses between the attempts."""

import logging
import random
import time
from collections.abc import Callable, Iterator

from streamer.errors import StreamerError
from streamer.mqtt.background import in_background
from streamer.mqtt.connection import Connection

FIRST_PAUSE_S = 0.1
LONGEST_PAUSE_S = 5.0
# So that a broker which accepts and then drops the connection at once is not hammered.
PAUSE_AFTER_SUCCESS_S = 1.0

log = logging.getLogger(__name__)


class Reconnector:
    """The keeper of one connection, which restores it a step at a time and never waits.

    `before` runs ahead of each attempt, on another thread. A StreamerError from it fails that
    attempt, and any other exception comes out of `keep_up`.
    """

    def __init__(self, connection: Connection, before: Callable[[], object] | None = None) -> None:
        self._connection = connection
        self._before = before
        self._attempt: Iterator[None] | None = None
        self._pause_s = 0.0
        self._next_attempt_at = 0.0
        self._last_error = ""

    def keep_up(self) -> bool:
        """Call this between calls of `receive`. It is true once after each reconnection."""
        if self._attempt is None:
            if self._connection.connected or time.monotonic() < self._next_attempt_at:
                return False
            self._attempt = self._steps()
        attempt = self._attempt
        self._attempt = None  # an exception ends it
        try:
            next(attempt)
        except StopIteration:
            self._note_success()
            return True
        except StreamerError as error:
            self._note_failure(str(error))
        else:
            self._attempt = attempt
        return False

    def _steps(self) -> Iterator[None]:
        if not self._pause_s:
            log.warning("Lost the broker at %s; reconnecting.", self._connection.address)
        if self._before:
            yield from in_background(self._before, self._connection.wake)
        yield from self._connection.connect_in_steps()

    def _note_success(self) -> None:
        log.info("Connected to %s again.", self._connection.address)
        self._last_error = ""
        self._pause_s = 0.0
        self._next_attempt_at = time.monotonic() + PAUSE_AFTER_SUCCESS_S

    def _note_failure(self, error: str) -> None:
        if error != self._last_error:
            log.warning("Still trying: %s", error)
        self._last_error = error
        self._pause_s = min(max(2 * self._pause_s, FIRST_PAUSE_S), LONGEST_PAUSE_S)
        self._next_attempt_at = time.monotonic() + self._pause_s * random.uniform(0.7, 1)
