"""Follows what the consumer answers to a replay, so that the replay never runs far ahead of it."""

import time
from collections import Counter, deque
from collections.abc import Collection

import msgspec

from streamer.engine.results import Status
from streamer.errors import StreamerError
from streamer.formats.payloads.native import END_OF_TRACK
from streamer.mqtt.connection import Connection
from streamer.mqtt.connection import Message as Answer
from streamer.replay.playlist import Message

# Mosquitto drops what is more than 1,000 messages ahead of a client, in either direction.
MAX_AHEAD = 300
BARREN_S = 2.0  # the wait for an answer to samples that may hold no whole window
FIRST_ANSWER_S = 10.0
STALL_S = 60.0
REFUSAL_S = 5.0  # a recording may begin badly and then recover


class _Timed(msgspec.Struct):
    t: float


class Answers:
    """The consumer takes messages in order, so an answer to one accounts for all those before it."""

    def __init__(self, link: Connection, devices: Collection[str]) -> None:
        self.predictions: Counter[str] = Counter()
        self._reasons: dict[str, str] = {}  # why a device last gave no predictions
        self.heard = False
        self._link, self._devices = link, set(devices)
        self._refused: dict[str, float] = {}  # since when
        self._ahead: deque[tuple[str, Message]] = deque(maxlen=4 * MAX_AHEAD)

    def sent(self, device: str, message: Message) -> None:
        self._ahead.append((device, message))
        refused_at = self._refused.get(device)
        if refused_at and time.monotonic() - refused_at > REFUSAL_S:
            self.expect_predictions(device)

    def expect_predictions(self, device: str) -> None:
        if not self.predictions[device]:
            reason = self._reasons.get(device, "it is shorter than one window")
            raise StreamerError(f"{device} got no predictions: {reason}")

    def listen(self, timeout: float) -> bool:
        """Take in the answers that come within `timeout`. True if any did."""
        answers = [answer for answer in self._link.receive(timeout) if self._take(answer)]
        self.heard |= bool(answers)
        return bool(answers)

    def wait(self, ahead: int = MAX_AHEAD) -> None:
        """Until no more than `ahead` messages are unanswered."""
        quiet_since = time.monotonic()
        while len(self._ahead) > ahead:
            if self.listen(0.1):
                quiet_since = time.monotonic()
            quiet = time.monotonic() - quiet_since
            if quiet > (STALL_S if self.heard else FIRST_ANSWER_S):
                raise StreamerError(
                    f"no predictions come back from {self._link.address}: start `streamer run` on that broker"
                )
            if self.heard and quiet > BARREN_S and not self._answer_is_due():
                self._ahead.clear()

    def _answer_is_due(self) -> bool:
        unbroken: Counter[str] = Counter()
        for device, message in self._ahead:
            unbroken[device] = (
                unbroken[device] + 1 if message.unbroken and device not in self._refused else 0
            )
            if unbroken[device] > 15:
                return True
        return False

    def _take(self, answer: Answer) -> bool:
        *_, device, kind = answer.topic.split("/")
        if answer.retain or device not in self._devices:
            return False
        try:
            if kind == "mode":
                self._predicted(device, msgspec.json.decode(answer.payload, type=_Timed).t)
            else:
                self._reported(device, msgspec.json.decode(answer.payload, type=Status))
        except (msgspec.DecodeError, UnicodeError):
            return False
        return True

    def _predicted(self, device: str, t: float) -> None:
        self.predictions[device] += 1
        self._refused.pop(device, None)
        for place, (sender, message) in enumerate(self._ahead):
            if sender == device and message.first - 1 <= t <= message.last + 1:
                return self._account(place)

    def _reported(self, device: str, status: Status) -> None:
        if status.state in ("refused", "warming up"):
            self._reasons[device] = status.reason
        if status.state == "refused":
            self._refused.setdefault(device, time.monotonic())
        elif status.state == "stale":
            for place, (sender, message) in enumerate(self._ahead):
                if sender == device and message.payload is END_OF_TRACK:
                    return self._account(place + 1)

    def _account(self, messages: int) -> None:
        for _ in range(messages):
            self._ahead.popleft()
