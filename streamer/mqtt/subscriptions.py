"""The topics that a connection wants, asked for again until the broker grants them."""

import logging
import time
from collections.abc import Sequence
from itertools import batched
from typing import Any

from paho.mqtt.client import Client, topic_matches_sub

RETRY_S = 2.0
MAX_TOPICS = 8  # in one request; AWS IoT Core takes no more

log = logging.getLogger(__name__)


class Subscriptions:
    """The topics that one connection wants, and the broker's answers to them."""

    def __init__(self, client: Client, topics: Sequence[str], qos: int) -> None:
        self.refused: list[str] = []
        self._client = client
        self._wanted = dict.fromkeys(topics)  # a set that keeps its order
        self._qos = qos
        self._requests: dict[int | None, list[str]] = {}
        self._retry_at = 0.0
        client.on_subscribe = self._on_answer

    @property
    def awaited(self) -> bool:
        return bool(self._requests)

    def problems(self) -> list[str]:
        """Any thread may ask."""
        return [f"the broker refuses the subscription to {topic}" for topic in list(self.refused)]

    def cover(self, topic: str) -> bool:
        return any(topic_matches_sub(wanted, topic) for wanted in self._wanted)

    def request_all(self) -> None:
        self._requests.clear()
        self._request(list(self._wanted))

    def add(self, topic: str) -> None:
        self._wanted[topic] = None
        self._request([topic])

    def remove(self, topic: str) -> None:
        self._wanted.pop(topic, None)
        self._client.unsubscribe(topic)

    def retry(self) -> None:
        if self.refused and not self._requests and time.monotonic() >= self._retry_at:
            self.refused = [topic for topic in self.refused if topic in self._wanted]
            self._request(self.refused)

    def _request(self, topics: list[str]) -> None:
        if not self._client.socket():
            return
        for some in batched(topics, MAX_TOPICS, strict=False):
            _, request = self._client.subscribe([(topic, self._qos) for topic in some])
            self._requests[request] = list(some)

    def _on_answer(self, _client: Any, _data: Any, request: int, answers: Any, _more: Any) -> None:
        for topic, answer in zip(self._requests.pop(request, []), answers, strict=False):
            if answer.is_failure and topic not in self.refused:
                log.warning(
                    "The broker refused the subscription to %s; check its access rules. "
                    "Trying again.",
                    topic,
                )
                self.refused.append(topic)
            elif not answer.is_failure and topic in self.refused:
                log.info("The broker has now granted the subscription to %s.", topic)
                self.refused.remove(topic)
        if any(answer.is_failure for answer in answers):
            self._retry_at = time.monotonic() + RETRY_S
