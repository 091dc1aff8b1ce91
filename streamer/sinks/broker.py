"""Publishes the service's results to the broker."""

import msgspec

from streamer.engine.results import Leg, Prediction, Status
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.sinks.sink import Sink

_encode = msgspec.json.Encoder().encode


class BrokerSink(Sink):
    def __init__(self, link: Connection, topics: Topics, worker: str) -> None:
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

    def forgotten(self, device: str) -> None:
        # At QoS 1 it waits out a lost connection, and so leaves nothing behind.
        self._link.publish(
            self._topics.of(device, "status"), b"", qos=not self._link.connected, retain=True
        )
