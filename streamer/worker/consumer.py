"""Joins the service to a broker, and runs it on one thread."""

import gc
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from streamer.errors import StreamerError
from streamer.mqtt.connection import Connection, Message, Unreachable
from streamer.mqtt.reconnect import Reconnector
from streamer.service.service import FLUSH_S, Service
from streamer.service.shedding import Shedder
from streamer.worker.presence import OFFLINE, ONLINE, NameTaken, Presence
from streamer.worker.routes import Routes

# Under load, batches are this far apart, which spreads their fixed cost. A lone message waits for nothing.
BATCH_INTERVAL_S = 0.007
BUSY_INTERVAL_S, BUSY_RATE = (
    0.02,
    2000,
)  # messages a second, above which CPU is worth more than the milliseconds
IDLE_S = 0.2
# A broker that waits for acknowledgements sends only about 20 messages ahead, so a pause would starve it.
ACKNOWLEDGED_BATCH = 10
FORGET, RESET = b"forget", b"reset"

Result = TypeVar("Result")
log = logging.getLogger(__name__)


class Consumer:
    def __init__(
        self, link: Connection, presence: Presence, routes: Routes, service: Service
    ) -> None:
        self.link, self.service = link, service
        self.shedder = Shedder(service.registry, time.monotonic())
        self.on_batch: Callable[[float], object] = float  # is told each batch's seconds
        self.turned_at = time.monotonic()
        self._presence, self._routes = presence, routes
        self._calls: deque[tuple[Callable[[float], Any], Future[Any]]] = deque()

    def connect(self, patience: float) -> None:
        """Waits for a broker that is not up yet."""
        deadline, pause = time.monotonic() + patience, 0.1
        while True:
            try:
                orphans = self._presence.look_around(for_orphans=True)
                self.link.connect()
                return self._resume(orphans)
            except NameTaken as error:
                raise StreamerError(str(error)) from None
            except Unreachable as error:
                if time.monotonic() + pause > deadline:
                    raise
                if pause == 0.1:
                    log.warning("Waiting up to %g s: %s", patience, error)
                time.sleep(pause)
                pause = min(2 * pause, 2)

    def call(self, work: Callable[[float], Result]) -> Future[Result]:
        """From any thread: have `work(now)` done on the service's. The result is set after its batch."""
        future: Future[Result] = Future()
        self._calls.append((work, future))
        self.link.wake()
        return future

    def serve(self, stop: threading.Event) -> None:
        reconnector = Reconnector(self.link, lambda: self._presence.look_around(False))
        gc.freeze()  # the search for cycles need not visit what start-up made
        try:
            while not stop.is_set():
                if reconnector.keep_up():
                    self._resume([])
                self._turn()
        except NameTaken as error:
            raise StreamerError(str(error)) from None
        finally:
            self.service.close(time.monotonic())
            if self.link.connected:
                self.link.publish_surely(self._presence.state, OFFLINE, retain=True)
            self.link.close()

    def _resume(self, orphans: list[str]) -> None:
        now = time.monotonic()
        if self.link.resumed:
            self.shedder.expect_a_queue(now)
        for (
            topic
        ) in self._routes.dropped:  # the session may be from before the partitions were dealt anew
            self.link.subscriptions.remove(topic)
        self.link.publish_surely(self._presence.state, ONLINE, retain=True)
        for name in orphans:
            if device := self.service.admit(name, now):
                self.service.end_track(device, now)
        # The broker may have lost what was retained.
        self.service.registry.report_all()
        self.service.sinks.reconnected()

    def _turn(self) -> None:
        link, service, route = self.link, self.service, self._routes.route
        messages = link.receive(
            0
            if self._calls or service.registry.unreported
            else FLUSH_S
            if service.waiting
            else IDLE_S
        )
        now = self.turned_at = time.monotonic()
        acknowledged = []
        for message in messages:
            if message.qos:
                acknowledged.append(message.mid)
            # A retained message is an old one, sent again at every subscription; an empty one clears that.
            if message.payload and not message.retain:
                kind, device = route(message.topic)
                if kind == "accel":
                    service.offer(device, message.payload, now)
                else:
                    self._other(kind, device, message, now)
        done = [_attempt(*self._calls.popleft(), now) for _ in range(len(self._calls))]
        service.step(now)
        for finish in done:
            finish()
        for number in acknowledged:
            link.acknowledge(number, 1)
        link.flush()
        ended = time.monotonic()
        self.shedder.note(len(messages), link.batch_was_full, link.reading_s, ended - now, ended)
        if messages or done:
            self.on_batch(ended - now)
        pause = (
            now + (BUSY_INTERVAL_S if self.shedder.rate > BUSY_RATE else BATCH_INTERVAL_S) - ended
        )
        if (
            messages
            and pause > 0
            and len(acknowledged) < ACKNOWLEDGED_BATCH
            and not link.batch_was_full
        ):
            time.sleep(pause)

    def _other(self, kind: str, device: str | None, message: Message, now: float) -> None:
        if message.topic == self._presence.ping:
            self.link.publish(self._presence.pong, b"!")
        elif kind == "label" and device is not None:
            self.service.offer_label(device, message.payload, now)
        elif kind == "control" and device is not None and message.payload in (FORGET, RESET):
            self.service.engine.reset_learner(device)
            if message.payload == FORGET:
                self.service.forget(device, now, erase=True)


def _attempt(work: Callable[[float], Any], future: Future[Any], now: float) -> Callable[[], None]:
    if not future.set_running_or_notify_cancel():
        return lambda: None
    try:
        result = work(now)
    except StreamerError as error:
        return lambda error=error: future.set_exception(error)  # type: ignore[misc]
    return lambda: future.set_result(result)
