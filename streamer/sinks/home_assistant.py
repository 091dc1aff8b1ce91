"""Announces each device to Home Assistant as an enum sensor, through MQTT discovery."""

from collections.abc import Sequence

import msgspec

from streamer.engine.results import ModeChange
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.sinks.sink import Sink
from streamer.storage.names import safe_name

STATE = "state"
UNKNOWN = "None"  # Home Assistant ignores an empty payload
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
        self._announced: dict[str, str] = {}  # each device's state

    def settled(self, change: ModeChange) -> None:
        if change.device not in self._announced:
            self._announce(change.device)
        self._announced[change.device] = change.mode
        self._publish_state(change.device, change.mode)

    def unsettled(self, device: str) -> None:
        if device in self._announced:
            self._announced[device] = UNKNOWN
        self._publish_state(device, UNKNOWN)  # an earlier run may have left a mode there

    def reconnected(self) -> None:
        for device, state in self._announced.items():
            self._announce(device)
            self._publish_state(device, state)

    def forgotten(self, device: str) -> None:
        if self._announced.pop(device, None):
            self._publish_state(device, UNKNOWN)

    def erase(self, device: str) -> None:
        self._announced.pop(device, None)
        for topic in discovery_topic(self._topics, device), self._topics.of(device, STATE):
            self._connection.publish_surely(topic, b"", retain=True)

    def _publish_state(self, device: str, state: str) -> None:
        self._connection.publish(self._topics.of(device, STATE), state.encode(), retain=True)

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
