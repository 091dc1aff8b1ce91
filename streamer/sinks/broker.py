"""Publishes the service's results to the broker."""

from functools import lru_cache

import msgspec

from streamer.core.limits import MAX_DEVICES
from streamer.engine.results import Leg, ModeChange, Prediction, Revision, Status
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.sinks.sink import Sink

_encode = msgspec.json.Encoder().encode


class BrokerSink(Sink):
    """The sink for the `mode`, `change`, `leg`, `diary` and `status` topics."""

    def __init__(self, connection: Connection, topics: Topics, worker: str) -> None:
        self._connection = connection
        self._topics = topics
        self._worker = worker
        self._mode_topic = lru_cache(2 * MAX_DEVICES)(lambda one: topics.of(one, "mode").encode())

    def predictions(self, predictions: list[Prediction]) -> None:
        topic = self._mode_topic
        messages = [(topic(one.device), _encode(one)) for one in predictions]
        self._connection.publish_and_forget(messages)

    def settled(self, change: ModeChange) -> None:
        if change.mode != change.previous:
            topic = self._topics.of(change.device, "change")
            self._connection.publish_surely(topic, _encode(change))

    def leg(self, leg: Leg) -> None:
        self._connection.publish_surely(self._topics.of(leg.device, "leg"), _encode(leg))

    def revision(self, revision: Revision) -> None:
        topic = self._topics.of(revision.device, "diary")
        self._connection.publish_surely(topic, _encode(revision))

    def status(self, status: Status) -> None:
        status.worker = self._worker
        topic = self._topics.of(status.device, "status")
        self._connection.publish(topic, _encode(status), retain=True)

    def forgotten(self, device: str) -> None:
        topic = self._topics.of(device, "status")
        if self._connection.connected:
            self._connection.publish(topic, b"", retain=True)
        else:  # this waits for the broker's return, and so leaves nothing behind
            self._connection.publish_surely(topic, b"", retain=True)
