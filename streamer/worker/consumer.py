"""Joins the service to a broker, and runs it on one thread."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future

import msgspec

from streamer.errors import StreamerError
from streamer.mqtt.connection import Connection, Unreachable
from streamer.mqtt.packets import Message
from streamer.mqtt.reconnect import Reconnector
from streamer.service.service import Service
from streamer.service.shedding import Work
from streamer.worker.calls import Calls
from streamer.worker.presence import OFFLINE, ONLINE, NameTaken, Presence
from streamer.worker.routes import Kind, Routes
from streamer.worker.withdrawal_relay import WithdrawalRelay

# Under load, messages gather for a batch, which spreads its fixed cost. This is the longest that
# one then takes, waiting and being served. A lone message waits for nothing.
LATENCY_S = 0.01
READ_AGAIN_S = 0.0001  # what comes during a longer decoding still joins the batch
# A broker that waits for acknowledgements sends only about 20 messages ahead,
# so a pause would starve it.
ACKNOWLEDGED_BATCH = 10
FIRST_PAUSE_S = 0.1
LONGEST_PAUSE_S = 2.0
STUCK_S = 60.0
# A search for cycles holds up every message. So each is of few objects, and one of all is rare.
GC_THRESHOLDS = 2000, 0, 2000
# Payloads of the control topic.
FORGET = b"forget"
RESET = b"reset"

log = logging.getLogger(__name__)


class Consumer:
    """The loop that takes messages from a broker, has the service answer, and acknowledges."""

    def __init__(
        self,
        connection: Connection,
        presence: Presence,
        routes: Routes,
        service: Service,
        relay: WithdrawalRelay,
    ) -> None:
        self.connection = connection
        self.service = service
        self.on_batch: Callable[[float], object] | None = None  # is told each batch's seconds
        self._presence = presence
        self._routes = routes
        self._relay = relay
        self._calls = Calls()
        self._turned_at = time.monotonic()

    def connect(self, patience: float) -> None:
        """Waits for a broker that is not up yet."""
        deadline = time.monotonic() + patience
        pause = FIRST_PAUSE_S
        while True:
            try:
                orphans = self._presence.look_around(for_orphans=True, relay=self._relay)
                self.connection.connect()
                break
            except NameTaken as error:
                raise StreamerError(str(error)) from None
            except Unreachable as error:
                if time.monotonic() + pause > deadline:
                    raise
                if pause == FIRST_PAUSE_S:
                    log.warning("Waiting up to %g s: %s", patience, error)
                time.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE_S)
        self.service.recover(time.monotonic())
        self._resume(orphans)

    def call[Result](self, work: Callable[[float], Result]) -> Future[Result]:
        """From any thread: have `work(now)` done on the service's, in its next batch."""
        future = self._calls.add(work)
        self.connection.wake()
        return future

    def problems(self) -> list[str]:
        """Any thread may ask."""
        now = time.monotonic()
        problems = self.service.stats(now).problems
        if now - self._turned_at > STUCK_S:
            problems.append("the consumer is stuck")
        return problems + self.connection.subscriptions.problems()

    def serve(self, stop: threading.Event) -> None:
        reconnector = Reconnector(self.connection, self._check_name)
        gc.freeze()  # the search for cycles need not visit what start-up made
        gc.set_threshold(*GC_THRESHOLDS)
        try:
            while not stop.is_set():
                if reconnector.keep_up():
                    self._resume(orphans=[])
                self._turn()
        except NameTaken as error:
            raise StreamerError(str(error)) from None
        finally:
            self.service.close(time.monotonic())
            if self.connection.connected:
                self.connection.publish_surely(self._presence.state, OFFLINE, retain=True)
            self.connection.close()

    def _check_name(self) -> None:
        self._presence.look_around(for_orphans=False)

    def _resume(self, orphans: Sequence[str]) -> None:
        # The session may be from before the partitions were dealt anew.
        for topic in self._routes.of_others:
            self.connection.subscriptions.remove(topic)
        self.connection.publish_surely(self._presence.state, ONLINE, retain=True)
        self._relay.publish(self.connection)  # the broker may have lost what was retained
        self.service.connected(orphans, self.connection.resumed, time.monotonic())

    def _turn(self) -> None:
        connection = self.connection
        messages = connection.receive(0 if self._calls else self.service.idle_s)
        reading_s = connection.reading_s
        began = time.monotonic()
        self._turned_at = began
        has_work = bool(messages or self._calls)
        self._offer(messages, began)
        now = time.monotonic()
        if now - began > READ_AGAIN_S and not connection.batch_was_full:
            newest = connection.receive(0)
            self._offer(newest, now)
            messages += newest
        self._relay.publish_news(connection, now)
        self._calls.make(now)
        self.service.step(now, more_waits=connection.batch_was_full)
        self._calls.answer()
        to_acknowledge = [message.mid for message in messages if message.qos]
        for number in to_acknowledge:
            connection.acknowledge(number, 1)
        connection.flush()
        ended = time.monotonic()
        work = Work(len(messages), connection.batch_was_full, reading_s, ended - began)
        self.service.note_work(work, ended)
        if has_work and self.on_batch:
            self.on_batch(work.serving_s)
        is_unhurried = not work.full and not self.service.has_work
        if messages and is_unhurried and len(to_acknowledge) < ACKNOWLEDGED_BATCH:
            self._let_messages_gather(work, since_read_s=ended - connection.read_at)

    def _let_messages_gather(self, work: Work, since_read_s: float) -> None:
        """A message that has just missed this batch waits for the next, which takes as long."""
        spare_s = LATENCY_S - since_read_s - work.reading_s - work.serving_s
        if spare_s > 0:
            time.sleep(spare_s)

    def _offer(self, messages: list[Message], now: float) -> None:
        route = self._routes.route
        offer = self.service.offer
        samples = Kind.SAMPLES
        for message in messages:
            # A retained message is an old one, sent at every subscription. An empty one clears it.
            if message.retain or not message.payload:
                self._relay.take(message)
                continue
            kind, device = route(message.topic)
            if kind is samples and device is not None:
                offer(device, message.payload, now)
            else:
                self._offer_other(kind, device, message, now)

    def _offer_other(self, kind: Kind, device: str | None, message: Message, now: float) -> None:
        if kind is Kind.SAMPLES:
            self.service.offer_unnamed(message.payload, now)
        elif device is None:
            if message.topic == self._presence.ping:
                self.connection.publish(self._presence.pong, msgspec.json.encode(self.problems()))
            else:
                self._relay.take(message)
        elif kind is Kind.LABEL:
            self.service.offer_label(device, message.payload, now)
        elif message.payload == FORGET:
            self.service.erase(device, now)
        elif message.payload == RESET:
            self.service.reset_learner(device)
