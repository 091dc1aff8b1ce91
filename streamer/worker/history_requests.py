"""A dashboard's requests for what it lacks of the workers' histories.

They go to `workers/<source>/wanted`, and the answers to `workers/<dashboard>/resent`.
"""

import logging
import math
from typing import Annotated, NamedTuple

import msgspec

from streamer.errors import StreamerError
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.storage.history.database import Database
from streamer.storage.history.messages import FORMAT, Number, Place
from streamer.storage.history.numbers import Range, first_gap
from streamer.versioned import decode_versioned

WANTED = "wanted"  # the last levels of the topics
RESENT = "resent"
EVERY_SOURCE = "all"
RETRY_S = 5.0
POSITIONS_S = 30.0  # an idle worker sends nothing that would show the loss of its last messages

log = logging.getLogger(__name__)


class Request(msgspec.Struct):
    """One for a range of numbers. With none, it asks how far the source has come."""

    format: int
    dashboard: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16}\Z")]
    numbers: tuple[Number, Number] | None = None


def decode_request(payload: bytes) -> Request | None:
    try:
        return decode_versioned(payload, Request, FORMAT, "the request", "")
    except StreamerError:
        return None


class _Asked(NamedTuple):
    after: int
    at: float


class Requester:
    """The part of a dashboard that finds the gaps in what it has received, and asks for them.

    It asks each source for one page at a time.
    """

    def __init__(
        self, connection: Connection, topics: Topics, dashboard: str, database: Database
    ) -> None:
        self._connection = connection
        self._topics = topics
        self._dashboard = dashboard
        self._database = database
        self._awaited: dict[tuple[str, str], Place] = {}  # the next part, by topic and source
        self._unchecked: set[str] = set()  # the sources that may have a gap
        self._asked: dict[str, _Asked] = {}
        self._positions_at = -math.inf

    def completed_by(self, topic: str, place: Place) -> Range:
        """The numbers that a message completes: none, unless it ends a page that came whole."""
        self._unchecked.add(place.source)
        key = topic, place.source
        is_in_turn = self._awaited.pop(key, None) == place or place.part == 0
        if is_in_turn and place.part == place.parts - 1:
            return Range(*place.numbers)
        if is_in_turn:
            self._awaited[key] = msgspec.structs.replace(place, part=place.part + 1)
        _, until = place.numbers
        return Range(until, until)

    def note_reconnection(self) -> None:
        self._positions_at = -math.inf

    def ask(self, now: float) -> None:
        """Call this when all that has come is stored."""
        if now - self._positions_at >= POSITIONS_S:
            self._positions_at = now
            self._send(EVERY_SOURCE, None)
        for source in list(self._unchecked):
            if gap := first_gap(self._database.connection, source):
                self._ask_for(source, gap, now)
            else:
                self._unchecked.remove(source)
                self._asked.pop(source, None)

    def _ask_for(self, source: str, gap: Range, now: float) -> None:
        asked = self._asked.get(source)
        if asked is None:
            log.info("Asking a worker for what the history lacks (its file is %s).", source)
        elif asked.after == gap.after and now - asked.at < RETRY_S:
            return
        self._asked[source] = _Asked(gap.after, now)
        self._send(source, gap)

    def _send(self, source: str, numbers: Range | None) -> None:
        request = msgspec.json.encode(Request(FORMAT, self._dashboard, numbers))
        self._connection.publish(self._topics.of_worker(source, WANTED), request)
