"""Announces each device to Home Assistant as an enum sensor, through MQTT discovery."""

from collections.abc import Sequence

import msgspec

from streamer.engine.results import Prediction
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.sinks.sink import Sink
from streamer.storage.names import safe_name

STATE = "state"


def object_id(topics: Topics, device: str) -> str:
    return f"{safe_name(topics.prefix)}_{safe_name(device)}"


def discovery_topic(topics: Topics, device: str) -> str:
    return f"homeassistant/sensor/{object_id(topics, device)}/config"


class HomeAssistant(Sink):
    """An announcement stays while its device is idle, so that automations keep their entity."""

    def __init__(
        self, link: Connection, topics: Topics, modes: Sequence[str], worker_state: str
    ) -> None:
        self._link, self._topics, self._modes, self._worker_state = (
            link,
            topics,
            modes,
            worker_state,
        )
        self._said: dict[str, str] = {}

    def predictions(self, predictions: list[Prediction]) -> None:
        for prediction in predictions:
            if (said := self._said.get(prediction.device)) != prediction.mode:
                if said is None:
                    self._announce(prediction.device)
                self._said[prediction.device] = prediction.mode
                self._link.publish(
                    self._topics.of(prediction.device, STATE), prediction.mode, retain=True
                )

    def reconnected(self) -> None:
        self._said.clear()

    def forgotten(self, device: str) -> None:
        if self._said.pop(device, None):
            self._link.publish(self._topics.of(device, STATE), b"", retain=True)

    def _announce(self, device: str) -> None:
        identity = object_id(self._topics, device)
        sending = (
            "{{ 'online' if value and value_json.state in ('live', 'warming up') else 'offline' }}"
        )
        config = {
            "name": "Transport mode",
            "unique_id": identity,
            "device_class": "enum",
            "options": list(self._modes),
            "state_topic": self._topics.of(device, STATE),
            "availability": [
                {"topic": self._worker_state},
                {"topic": self._topics.of(device, "status"), "value_template": sending},
            ],
            "availability_mode": "all",
            "device": {"identifiers": [identity], "name": device},
            "origin": {"name": "streamer"},
        }
        self._link.publish(
            discovery_topic(self._topics, device), msgspec.json.encode(config), retain=True
        )
