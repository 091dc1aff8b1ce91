"""What a worker subscribes to, and what each topic then means."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from paho.mqtt.client import topic_matches_sub

from streamer.core.limits import MAX_DEVICES
from streamer.errors import StreamerError
from streamer.mqtt.topics import Topics, device_level

SENSOR_LOGGER = "sensor-logger"
Kind = Literal["accel", "label", "control", "other"]


@dataclass(frozen=True)
class Share:
    """One worker's part of a cluster that maps each device's topics to `part/<partition>/<device>/...`."""

    worker: int
    workers: int
    partitions: int

    def __post_init__(self) -> None:
        if not 0 <= self.worker < self.workers <= self.partitions:
            raise StreamerError(
                "--worker counts from 0 to below --workers, which may not exceed --partitions"
            )

    def topics(self, kind: str, own: bool = True) -> list[str]:
        numbers = (
            number
            for number in range(self.partitions)
            if (number % self.workers == self.worker) == own
        )
        return [f"part/{number}/+/{kind}" for number in numbers]


class Routes:
    def __init__(
        self,
        topics: Topics,
        samples: Sequence[str] = (),
        share: Share | None = None,
        sticky: bool = False,
    ) -> None:
        if not sticky and any(topic.startswith(("$share/", "$queue/")) for topic in samples):
            raise StreamerError(
                "most brokers deal a shared subscription's messages out in turn, which breaks every window: "
                "give --sticky-share only if yours keeps each device on one subscriber"
            )
        self.partitioned = share is not None
        self.dropped = (
            [*share.topics("accel", False), *share.topics("label", False)] if share else []
        )
        usual = share.topics("accel") if share else [topics.every("accel"), SENSOR_LOGGER]
        self.samples = list(samples or usual)
        labels = share.topics("label") if share else [topics.every("label")]
        wanted: list[tuple[Kind, list[str]]] = [
            ("accel", self.samples),
            ("label", labels),
            ("control", [topics.every("control")]),
        ]
        self.subscriptions = [topic for _, some in wanted for topic in some]
        self._filters = [
            (_unshared(topic), kind, device_level(_unshared(topic)))
            for kind, some in wanted
            for topic in some
        ]
        self.route = lru_cache(maxsize=2 * MAX_DEVICES)(self._route)

    def _route(self, topic: str) -> tuple[Kind, str | None]:
        """The kind of message, and its device if the topic names one."""
        levels = topic.split("/")
        for wanted, kind, level in self._filters:
            if wanted.endswith(("#", "+", levels[-1])) and topic_matches_sub(wanted, topic):
                return kind, None if level is None else levels[level]
        return "other", None


def _unshared(topic: str) -> str:
    return topic.split("/", 2)[-1] if topic.startswith("$share/") else topic.removeprefix("$queue/")
