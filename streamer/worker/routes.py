"""What a worker subscribes to, and what each topic then means."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from paho.mqtt.client import topic_matches_sub

from streamer.core.limits import MAX_DEVICES
from streamer.errors import StreamerError
from streamer.formats.payloads.table import shared_topics
from streamer.mqtt.topics import Topics, device_level


class Kind(Enum):
    """What a topic carries."""

    SAMPLES = auto()
    LABEL = auto()
    CONTROL = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Share:
    """One worker's part of a cluster that maps topics to `part/<partition>/<device>/<kind>`."""

    worker: int
    workers: int
    partitions: int

    def __post_init__(self) -> None:
        if not 0 <= self.worker < self.workers <= self.partitions:
            raise StreamerError(
                "--worker counts from 0 to below --workers, which may not exceed --partitions"
            )

    def topics(self, kind: str, own: bool = True) -> list[str]:
        """Of this worker's partitions, or of the others'."""
        return [
            f"part/{number}/+/{kind}"
            for number in range(self.partitions)
            if (number % self.workers == self.worker) == own
        ]


class _Filter(NamedTuple):
    topic: str
    kind: Kind
    device_level: int | None


class Routes:
    """A worker's subscriptions. `route(topic)` gives a message's kind, and its device if named."""

    def __init__(
        self,
        topics: Topics,
        samples: Sequence[str] = (),
        share: Share | None = None,
        sticky: bool = False,
    ) -> None:
        if not sticky and any(topic != _unshared(topic) for topic in samples):
            raise StreamerError(
                "most brokers deal a shared subscription's messages out in turn, which breaks "
                "every window: give --sticky-share only if yours keeps each device on one "
                "subscriber"
            )
        self.partitioned = share is not None
        if share:
            usual = share.topics("accel")
            labels = share.topics("label")
            self.of_others = share.topics("accel", own=False) + share.topics("label", own=False)
        else:
            usual = [topics.every("accel"), *shared_topics()]
            labels = [topics.every("label")]
            self.of_others = []
        self.samples = list(samples or usual)
        self.subscriptions: list[str] = []
        self._filters: list[_Filter] = []
        self._add(Kind.SAMPLES, self.samples)
        self._add(Kind.LABEL, labels)
        self._add(Kind.CONTROL, [topics.every("control")])
        self.route = lru_cache(maxsize=2 * MAX_DEVICES)(self._route)

    def _add(self, kind: Kind, subscriptions: list[str]) -> None:
        self.subscriptions += subscriptions
        for topic in map(_unshared, subscriptions):
            self._filters.append(_Filter(topic, kind, device_level(topic)))

    def _route(self, topic: str) -> tuple[Kind, str | None]:
        levels = topic.split("/")
        for wanted, kind, level in self._filters:
            might_match = wanted.endswith(("#", "+", levels[-1]))  # far quicker to tell
            if might_match and topic_matches_sub(wanted, topic):
                device = None if level is None else levels[level]
                return kind, device
        return Kind.OTHER, None


def _unshared(topic: str) -> str:
    if topic.startswith("$share/"):
        return topic.split("/", 2)[-1]
    return topic.removeprefix("$queue/")
