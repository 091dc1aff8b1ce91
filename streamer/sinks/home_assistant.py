"""Announces each device to Home Assistant as an enum sensor, through MQTT discovery."""

from collections.abc import Sequence

import msgspec

from streamer.engine.results import Prediction
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.sinks.sink import Sink
from streamer.storage.names import safe_name

STATE = "state"
_IS_SENDING = (
    "{{ 'online' if value and value_json.state in ('live', 'warming up') else 'offline' }}"
)


def object_id(topics: Topics, device: str) -> str:
    return f"{safe_name(topics.prefix)}_{safe_name(device)}"


def discovery_topic(topics: Topics, device: str) -> str:
    return f"homeassistant/sensor/{object_id(topics, device)}/config"


class HomeAssistant(Sink):
    """The sink for Home Assistant. An idle device's entity stays, so that automations keep it."""

    def __init__(
        self, connection: Connection, topics: Topics, modes: Sequence[str], worker_state: str
    ) -> None:
        self._connection = connection
        self._topics = topics
        self._modes = modes
        self._worker_state = worker_state
        self._published: dict[str, str] = {}  # each device's mode

    def predictions(self, predictions: list[Prediction]) -> None:
        for prediction in predictions:
            device = prediction.device
            published = self._published.get(device)
            if published is None:
                self._announce(device)
            if published != prediction.mode:
                self._published[device] = prediction.mode
                self._publish_state(device, prediction.mode)

    def reconnected(self) -> None:
        self._published.clear()

    def forgotten(self, device: str) -> None:
        if self._published.pop(device, None):
            self._publish_state(device, "")

    def _publish_state(self, device: str, mode: str) -> None:
        self._connection.publish(self._topics.of(device, STATE), mode.encode(), retain=True)

    def _announce(self, device: str) -> None:
        identity = object_id(self._topics, device)
        config = {
            "name": "Transport mode",
            "unique_id": identity,
            "device_class": "enum",
            "options": list(self._modes),
            "state_topic": self._topics.of(device, STATE),
            "availability": [
                {"topic": self._worker_state},
                {"topic": self._topics.of(device, "status"), "value_template": _IS_SENDING},
            ],
            "availability_mode": "all",
            "device": {"identifiers": [identity], "name": device},
            "origin": {"name": "streamer"},
        }
        topic = discovery_topic(self._topics, device)
        self._connection.publish(topic, msgspec.json.encode(config), retain=True)
