"""The one feed that the page reads: from a service in this process, or from a broker's topics."""

import asyncio
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable

from streamer.core.samples import Samples
from streamer.engine.results import Status
from streamer.errors import StreamerError
from streamer.formats.hints import NO_HINTS
from streamer.formats.payloads.decoder import Decoder, parse
from streamer.formats.payloads.labels import parse_label
from streamer.mqtt.connection import Connection
from streamer.mqtt.reconnect import Reconnector
from streamer.mqtt.topics import Topics
from streamer.sinks.fleet import Closeup, Fleet
from streamer.worker.consumer import Consumer
from streamer.worker.routes import SENSOR_LOGGER

VIEW_S = 10.0  # a closeup outlasts its last viewer by this
MAX_CLOSEUPS = 50
MAX_OUTBOX = 1000
STUCK_S = 60.0


class Feed(ABC):
    def __init__(self, fleet: Fleet, link: Connection, families: dict[str, str]) -> None:
        self.fleet, self.link, self.families = fleet, link, families

    @abstractmethod
    async def send(self, device: str, kind: str, payload: bytes) -> str:
        """Pass on samples or a label. Returns why that failed, if it did."""

    async def status(self, device: str) -> Status | None:
        traveller = self.fleet.travellers.get(device)
        return traveller.status if traveller else None

    def problems(self) -> list[str]:
        return [] if self.link.connected else ["the broker cannot be reached"]

    def view(self, device: str) -> Closeup:
        closeups = self.fleet.closeups
        closeup = closeups.get(device) or Closeup()
        closeup.viewed_at = time.monotonic()
        if len(closeups) < MAX_CLOSEUPS:
            closeups[device] = closeup
        return closeup

    def drop_unviewed(self) -> None:
        for device, closeup in list(self.fleet.closeups.items()):
            if time.monotonic() - closeup.viewed_at > VIEW_S:
                self.fleet.closeups.pop(device, None)


class LocalFeed(Feed):
    def __init__(
        self, fleet: Fleet, consumer: Consumer, recording_problem: Callable[[], str] = str
    ) -> None:
        super().__init__(fleet, consumer.link, consumer.service.engine.model.description.families)
        self._consumer, self._service, self._recording_problem = (
            consumer,
            consumer.service,
            recording_problem,
        )

    async def send(self, device: str, kind: str, payload: bytes) -> str:
        offer = self._service.offer if kind == "accel" else self._service.offer_label
        return await asyncio.wrap_future(
            self._consumer.call(lambda now: offer(device, payload, now))
        )

    async def status(self, device: str) -> Status | None:
        """With counts that are fresher than the published ones."""
        registry = self._service.registry
        return await asyncio.wrap_future(
            self._consumer.call(
                lambda now: registry.status(registry[device], now) if device in registry else None
            )
        )

    def problems(self) -> list[str]:
        found = [
            self._recording_problem(),
            "the consumer is stuck"
            if time.monotonic() - self._consumer.turned_at > STUCK_S
            else "",
            *(
                f"the broker refuses the subscription to {topic}"
                for topic in self.link.subscriptions.refused
            ),
        ]
        return super().problems() + list(filter(None, found))


class BrokerFeed(Feed):
    def __init__(
        self, link: Connection, topics: Topics, families: dict[str, str], partitioned: bool
    ) -> None:
        super().__init__(Fleet(), link, families)
        self._topics, self._partitioned = topics, partitioned
        self._outbox: deque[tuple[str, bytes]] = deque()
        self._decoders: dict[str, Decoder] = {}
        self._tracing: set[str] = set()

    async def send(self, device: str, kind: str, payload: bytes) -> str:
        try:
            parse(payload) if kind == "accel" else parse_label(payload)
        except StreamerError as error:
            return str(error)
        while len(self._outbox) >= MAX_OUTBOX:
            await asyncio.sleep(0.01)
        if not self.link.connected:
            return "the broker cannot be reached"
        self._outbox.append((self._topics.of(device, kind), payload))
        self.link.wake()
        return ""

    def follow(self, stop: threading.Event) -> None:
        reconnector = Reconnector(self.link)
        while not stop.is_set():
            reconnector.keep_up()
            self._follow_viewers()
            while self._outbox:
                self.link.publish_surely(*self._outbox.popleft())
            for message in self.link.receive(0.1):
                if message.topic.endswith(("/accel", SENSOR_LOGGER)):
                    self._trace(message.topic, message.payload)
                else:
                    self.fleet.take(message.topic, message.payload)

    def _follow_viewers(self) -> None:
        self._decoders = {
            name: self._decoders.get(name) or Decoder(NO_HINTS)
            for name in list(self.fleet.closeups)
        }
        wanted = {
            f"part/+/{name}/accel" if self._partitioned else self._topics.of(name, "accel")
            for name in self._decoders
        }
        wanted |= {SENSOR_LOGGER} if wanted and not self._partitioned else set()
        for topic in wanted - self._tracing:
            self.link.subscriptions.add(topic)
        for topic in self._tracing - wanted:
            self.link.subscriptions.remove(topic)
        self._tracing = wanted

    def _trace(self, topic: str, payload: bytes) -> None:
        try:
            message, now = parse(payload), time.monotonic()
            device = (
                getattr(message, "device_id", "")
                if topic == SENSOR_LOGGER
                else topic.split("/")[-2]
            )
            if message is not None and (decoder := self._decoders.get(device)):
                found = (
                    [message]
                    if isinstance(message, Samples)
                    else decoder.feed(message, now) + decoder.flush(now)
                )
                for samples in found:
                    self.fleet.samples(device, samples, 0, 0.0)
        except StreamerError:
            pass  # the worker that serves the device reports it
