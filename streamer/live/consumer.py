"""Joins the service to a broker."""

import threading
import time
from collections.abc import Sequence

import msgspec
from paho.mqtt.client import topic_matches_sub

from streamer.engine.engine import warm_up
from streamer.engine.results import Leg, Prediction, Status
from streamer.live.address import Address
from streamer.live.link import Link
from streamer.live.service import Service
from streamer.live.topics import Topics, device_level
from streamer.model.model import Model

# Under load, batches are this far apart, which spreads their fixed cost. A lone message waits for nothing.
BATCH_INTERVAL_S = 0.004
IDLE_S = 0.2
# A broker that waits for acknowledgements sends only about 20 messages ahead, so a pause would starve it.
ACKNOWLEDGED_BATCH = 10

_encode = msgspec.json.Encoder().encode


class Publisher:
    def __init__(self, link: Link, topics: Topics) -> None:
        self._link, self._topics = link, topics

    def predictions(self, predictions: list[Prediction]) -> None:
        publish, topic = self._link.publish, self._topics.of
        for prediction in predictions:
            publish(topic(prediction.device, "mode"), _encode(prediction))

    def leg(self, leg: Leg) -> None:
        self._link.publish_surely(self._topics.of(leg.device, "leg"), _encode(leg))

    def status(self, status: Status) -> None:
        self._link.publish(self._topics.of(status.device, "status"), _encode(status), retain=True)

    def forgotten(self, device: str) -> None:
        self._link.publish(self._topics.of(device, "status"), b"", retain=True)


class Consumer:
    def __init__(
        self,
        address: Address,
        model: Model,
        topics: Topics,
        max_devices: int,
        subscriptions: Sequence[str] = (),
    ) -> None:
        self._levels = {topic: device_level(topic) for topic in subscriptions or [topics.every("accel")]}
        self._only_level = min(self._levels.values()) if len(set(self._levels.values())) == 1 else None
        self.link = Link(address, list(self._levels), qos=1)
        self.service = Service(model, Publisher(self.link, topics), max_devices)
        warm_up(model)

    def serve(self, stop: threading.Event) -> None:
        """Serve until `stop` is set. The link must be open."""
        link, service = self.link, self.service
        while not stop.is_set():
            messages = link.receive(IDLE_S)
            now = time.monotonic()
            for message in messages:
                # A retained batch is an old one, sent again at every subscription.
                if not message.retain:
                    service.offer(self._device_of(message.topic), bytes(message.payload), now)
            service.step(now)
            link.flush()
            if messages and not (messages[-1].qos and len(messages) >= ACKNOWLEDGED_BATCH):
                time.sleep(max(now + BATCH_INTERVAL_S - time.monotonic(), 0))
        service.close(time.monotonic())

    def _device_of(self, topic: str) -> str:
        level = self._only_level
        if level is None:
            level = next(level for wanted, level in self._levels.items() if topic_matches_sub(wanted, topic))
        return topic.split("/")[level]
