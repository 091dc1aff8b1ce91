"""Publishes the service's results to the broker."""

import msgspec

from streamer.engine.results import Leg, Prediction, Status
from streamer.live.link import Link
from streamer.live.outlet import Outlet
from streamer.live.topics import Topics

_encode = msgspec.json.Encoder().encode


class Publisher(Outlet):
    def __init__(self, link: Link, topics: Topics, worker: str) -> None:
        self._link, self._topics, self._worker = link, topics, worker

    def predictions(self, predictions: list[Prediction]) -> None:
        publish, topic = self._link.publish_and_forget, self._topics.of
        for prediction in predictions:
            publish(topic(prediction.device, "mode"), _encode(prediction))

    def leg(self, leg: Leg) -> None:
        self._link.publish_surely(self._topics.of(leg.device, "leg"), _encode(leg))

    def status(self, status: Status) -> None:
        status.worker = self._worker
        self._link.publish(self._topics.of(status.device, "status"), _encode(status), retain=True)

    def forgotten(self, device: str, erased: bool) -> None:
        # At QoS 1 it waits out a lost connection, and so leaves nothing behind.
        self._link.publish(self._topics.of(device, "status"), b"", qos=not self._link.connected, retain=True)
