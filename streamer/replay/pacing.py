"""Follows what the consumer answers to a replay, so that the replay never runs far ahead."""

import time
from collections import Counter, deque
from collections.abc import Collection

import msgspec

from streamer.engine.results import Status
from streamer.errors import StreamerError
from streamer.formats.wallclock import is_utc
from streamer.mqtt.connection import Connection
from streamer.mqtt.packets import Message
from streamer.replay.playlist import Cue

# Mosquitto drops what is more than 1,000 messages ahead of a client, in either direction.
MAX_AHEAD = 300
BARREN_S = 2.0  # the wait for an answer to samples that may hold no whole window
FIRST_ANSWER_S = 10.0
STALL_S = 60.0
LISTEN_S = 0.1
CLIPS_FOR_AN_ANSWER = 15  # more than this many without a gap hold a window
SLACK_S = 1.0  # a prediction this near to a clip's samples answers that clip
REFUSAL_S = 5.0  # a recording may begin badly and then recover


class _Timed(msgspec.Struct):
    t: float


class Answers:
    """The consumer's answers to a replay, and the cues that still lack one.

    The consumer takes messages in order, so an answer to one accounts for all those before it.
    Samples from before a device's newest get no prediction: only its status shows that they came.
    """

    def __init__(self, connection: Connection, devices: Collection[str]) -> None:
        self.predictions: Counter[str] = Counter()
        self.heard = False
        self.backdated: set[str] = set()  # the devices that have had such samples
        self._connection = connection
        self._devices = set(devices)
        self._reasons: dict[str, str] = {}  # why a device last gave no predictions
        self._refused: dict[str, float] = {}  # since when
        self._sent_in_utc: Counter[str] = Counter()  # samples
        self._passed_over: Counter[str] = Counter()  # samples, by each device's last status
        self._in_the_past: set[str] = set()  # backdated, and with no prediction since
        self._ahead: deque[Cue] = deque(maxlen=4 * MAX_AHEAD)

    def sent(self, cue: Cue) -> None:
        self._ahead.append(cue)
        if is_utc(cue.clip.first):
            self._sent_in_utc[cue.device] += cue.clip.samples
        refused_at = self._refused.get(cue.device)
        if refused_at and time.monotonic() - refused_at > REFUSAL_S:
            self.expect_predictions(cue.device)

    def expect_predictions(self, device: str) -> None:
        if not self.predictions[device] and device not in self.backdated:
            reason = self._reasons.get(device, "it is shorter than one window")
            raise StreamerError(f"{device} got no predictions: {reason}")

    def listen(self, timeout: float) -> bool:
        """Take in the answers that come within `timeout`. True if any did."""
        answered = False
        for message in self._connection.receive(timeout):
            answered |= self._take(message)
        self.heard |= answered
        return answered

    def wait(self, ahead: int = MAX_AHEAD) -> None:
        """Until no more than `ahead` messages are unanswered."""
        quiet_since = time.monotonic()
        while len(self._ahead) > ahead:
            if self.listen(LISTEN_S):
                quiet_since = time.monotonic()
            quiet = time.monotonic() - quiet_since
            patience = STALL_S if self.heard else FIRST_ANSWER_S
            if quiet > patience:
                raise StreamerError(
                    f"no predictions come back from {self._connection.address}: "
                    "start `streamer run` on that broker"
                )
            if self.heard and quiet > BARREN_S and not self._answer_is_due():
                self._ahead.clear()

    def _answer_is_due(self) -> bool:
        unbroken: Counter[str] = Counter()
        for cue in self._ahead:
            is_answered = cue.device not in self._refused and cue.device not in self._in_the_past
            if cue.clip.unbroken and is_answered:
                unbroken[cue.device] += 1
            else:
                unbroken[cue.device] = 0
            if unbroken[cue.device] > CLIPS_FOR_AN_ANSWER:
                return True
        return False

    def _take(self, answer: Message) -> bool:
        *_, device, kind = answer.topic.split("/")
        if answer.retain or device not in self._devices:
            return False
        try:
            if kind == "mode":
                self._predicted(device, msgspec.json.decode(answer.payload, type=_Timed).t)
            else:
                self._reported(device, msgspec.json.decode(answer.payload, type=Status))
        except msgspec.DecodeError, UnicodeError:
            return False
        return True

    def _predicted(self, device: str, t: float) -> None:
        self.predictions[device] += 1
        self._refused.pop(device, None)
        self._in_the_past.discard(device)
        for place, cue in enumerate(self._ahead):
            if cue.device == device and cue.clip.first - SLACK_S <= t <= cue.clip.last + SLACK_S:
                self._account(place)
                return

    def _reported(self, device: str, status: Status) -> None:
        self._note_backdating(device, status)
        if status.state in ("refused", "warming up"):
            self._reasons[device] = status.reason
        if status.state == "refused":
            self._refused.setdefault(device, time.monotonic())
        elif status.state == "stale":
            for place, cue in enumerate(self._ahead):
                if cue.device == device and cue.clip.ends_track:
                    self._account(place + 1)
                    return

    def _note_backdating(self, device: str, status: Status) -> None:
        """Only UTC can place a replay among the samples that a device has sent before."""
        sent = self._sent_in_utc[device]
        passed_over = status.dropped.get("duplicate", 0) + status.dropped.get("late", 0)
        has_sent_before = status.samples > sent and not self.predictions[device]
        is_behind = has_sent_before or passed_over > self._passed_over[device]
        self._passed_over[device] = passed_over
        if sent and is_behind and status.state != "refused":
            self.backdated.add(device)
            self._in_the_past.add(device)

    def _account(self, cues: int) -> None:
        for _ in range(cues):
            self._ahead.popleft()
