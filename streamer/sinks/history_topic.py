"""Publishes what is written to the history, so that a dashboard can keep one of its own."""

from collections.abc import Sequence

from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.sinks.sink import Sink
from streamer.storage.history.messages import KIND, encode_changes
from streamer.timeline.changes import Change


class HistoryTopic(Sink):
    """The sink for a worker's `history` topic. `source` names the worker's own file."""

    def __init__(self, connection: Connection, topics: Topics, worker: str, source: str) -> None:
        self._connection = connection
        self._topic = topics.of_worker(worker, KIND)
        self._source = source

    def changes(self, changes: Sequence[Change]) -> None:
        """Nothing is held back for a fuller message, since a kill would lose it."""
        for payload in encode_changes(changes, self._source):
            self._connection.publish_surely(self._topic, payload)
