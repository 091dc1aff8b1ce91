"""Publishes a worker's history for the dashboards: what is new, and whatever one of them lacks."""

import logging
import time
from contextlib import closing, suppress

from filelock import Timeout

from streamer.errors import StreamerError
from streamer.mqtt.address import Address
from streamer.mqtt.client import ANSWER_S
from streamer.mqtt.connection import POLL_S, Connection
from streamer.mqtt.packets import Message
from streamer.mqtt.reconnect import Reconnector
from streamer.mqtt.topics import Topics
from streamer.sinks.sink import Sink
from streamer.storage.history.database import Database
from streamer.storage.history.messages import KIND, encode_page
from streamer.storage.history.numbers import Range, last_number
from streamer.storage.history.pages import Page, read_page
from streamer.threaded import Threaded
from streamer.worker.history_requests import EVERY_SOURCE, RESENT, WANTED, decode_request
from streamer.worker.role_lock import role_lock

TURN_S = 0.25
MAX_UNCONFIRMED = 10  # messages; the rest waits in the file
RESEND_SHARE = 0.05  # of a core, so that it never takes much from those who serve

log = logging.getLogger(__name__)


class HistoryPublisher(Threaded, Sink):
    """Inside a `with` block, a thread that follows the history's file, on its own connection.

    Of several on one folder and one broker, one publishes and the others stand by. It is a sink
    only to report its problems.
    """

    def __init__(self, address: Address, topics: Topics, worker: str, database: Database) -> None:
        super().__init__("history-publisher")
        requests = [topics.of_worker(name, WANTED) for name in (database.identity, EVERY_SOURCE)]
        self._connection = Connection(address, requests)
        self._topics = topics
        self._topic = topics.of_worker(worker, KIND)
        self._database = database
        self._lock = role_lock(database.path.parent, "publisher", f"{address}/{topics.prefix}")
        with database.explaining():
            self._published = last_number(database.connection)
        self._has_announced = False
        self._wanted: dict[str, Range] = {}  # by dashboard, in their turn
        self._resend_at = 0.0
        self._problem = ""

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._lock.release()

    def problems(self) -> list[str]:
        problems = [self._problem] if self._problem else []
        return problems + self._connection.subscriptions.problems()

    def _wake(self) -> None:
        self._connection.wake()

    def _run(self) -> None:
        with closing(self._database), closing(self._connection):
            with suppress(StreamerError):  # the next attempt reports it
                self._connection.connect()
            reconnector = Reconnector(self._connection)
            is_behind = False
            while not self._stop.is_set():
                if reconnector.keep_up():
                    self._has_announced = False
                is_behind = self._turn(POLL_S if is_behind or self._wanted else TURN_S)
            self._wanted.clear()
            deadline = time.monotonic() + ANSWER_S
            while self._turn(POLL_S) and time.monotonic() < deadline:
                pass

    def _turn(self, timeout: float) -> bool:
        """Whether more is ready to be published."""
        requests = self._connection.receive(timeout)
        try:
            last = last_number(self._database.connection)
            if not self._takes_over():
                self._published = last
                return False
            if not self._connection.connected:
                return False
            self._publish_until(last)
            for request in requests:
                self._take(request)
            self._resend_if_due()
        except Exception as error:  # the thread must outlive it, and say so
            if not self._problem:
                log.error("Cannot publish %s: %r. Trying again.", self._database.path, error)
            self._problem = f"the history is not being published ({type(error).__name__})"
            return False
        self._problem = ""
        return self._published < last

    def _takes_over(self) -> bool:
        if not self._lock.is_locked:
            with suppress(Timeout):
                self._lock.acquire(timeout=0)
        return self._lock.is_locked

    def _publish_until(self, last: int) -> None:
        if not self._has_announced:  # a kill, or the broker, may have lost the last messages
            self._publish(self._position())
            self._has_announced = True
        while self._published < last and self._connection.unconfirmed < MAX_UNCONFIRMED:
            self._publish(read_page(self._database, Range(self._published, last)))

    def _position(self) -> Page:
        """An empty page, which says how far the published ones have come."""
        return Page(Range(self._published, self._published), [], [])

    def _publish(self, page: Page) -> None:
        for payload in encode_page(page, self._database):
            self._connection.publish_surely(self._topic, payload)
        self._published = page.numbers.until

    def _take(self, message: Message) -> None:
        request = decode_request(message.payload)
        if request is None or message.retain:
            return
        if request.numbers:
            self._wanted[request.dashboard] = Range(*request.numbers)
        else:
            self._answer(request.dashboard, self._position())

    def _resend_if_due(self) -> None:
        if not self._wanted or time.monotonic() < self._resend_at:
            return
        began = time.thread_time()
        dashboard = next(iter(self._wanted))
        self._answer(dashboard, read_page(self._database, self._wanted.pop(dashboard)))
        self._resend_at = time.monotonic() + (time.thread_time() - began) / RESEND_SHARE

    def _answer(self, dashboard: str, page: Page) -> None:
        """At QoS 0, since the dashboard asks again."""
        for payload in encode_page(page, self._database):
            self._connection.publish(self._topics.of_worker(dashboard, RESENT), payload)
