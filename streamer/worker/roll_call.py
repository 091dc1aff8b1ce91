"""Finds out, from the far side of a broker, which workers are alive."""

from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from streamer.engine.results import State
from streamer.errors import StreamerError
from streamer.formats.device_ids import plain_name
from streamer.mqtt.connection import Connection
from streamer.mqtt.packets import Message
from streamer.mqtt.pulse import Pulse
from streamer.mqtt.topics import Topics
from streamer.service.rejection import NO_BROKER
from streamer.sinks.fleet import Fleet
from streamer.sinks.outages import WORKER_AWAITED, WORKER_LOST
from streamer.worker.presence import ONLINE

PING_S = 3.0
SILENT_S = 12.0
MISSED_S = 600.0  # after this, a lost worker is taken to have been stopped for good
JUDGE_S = 0.5
MAX_WORKERS = 10_000


@dataclass
class _Worker:
    heard_at: float  # or when the wait for it began
    pinged_at: float = -PING_S
    has_answered: bool = False
    is_offline: bool = False  # by its own word or its last will
    is_retired: bool = False
    lost_at: float | None = None
    problems: list[str] = field(default_factory=list)  # as it told them


class RollCall:
    """The keeper of a fleet's outages. Give it every message, and call `check` between batches.

    A last will tells of a kill at once. Only pings tell of a frozen worker, or of one whose broker
    node has died.
    """

    def __init__(self, connection: Connection, topics: Topics, fleet: Fleet) -> None:
        self._connection = connection
        self._topics = topics
        self._fleet = fleet
        self._prefix = topics.of_worker("", "").removesuffix("/")
        self._pulse = Pulse(connection, topics.of_worker("+", "pong"))
        self._workers: dict[str, _Worker] = {}
        self._problems: list[str] = []
        self._may_ping = False  # known once a ping comes back, since a login may be read-only
        self._judged_at = 0.0
        fleet.outages.has_broker = lambda: self._pulse.beats
        for kind in "pong", "ping", "state":
            connection.subscriptions.add(topics.of_worker("+", kind))

    def problems(self) -> list[str]:
        """Any thread may ask."""
        return self._problems if self._pulse.beats else [NO_BROKER.text]

    def take(self, message: Message, now: float) -> bool:
        """True if the message was about a worker."""
        if not message.topic.startswith(self._prefix):
            return False
        name, _, kind = message.topic.removeprefix(self._prefix).partition("/")
        if kind == "ping":
            self._may_ping = True
        elif kind == "pong" and (worker := self._worker(name, now)):
            self._note_answer(worker, now)
            worker.is_offline = False
            worker.problems = _told_problems(message.payload)
        elif kind == "state" and (worker := self._worker(name, now)):
            worker.is_offline = message.payload != ONLINE
            worker.is_retired = not message.payload
            if not (worker.is_offline or message.retain):
                self._note_answer(worker, now)
            self._judged_at = 0.0
        return bool(kind)  # with none, it is of a device that is named "workers"

    def note_result(self, device: str, is_fresh: bool, now: float) -> None:
        """A busy worker answers pings late, but its results show that it is alive."""
        view = self._fleet.views.get(device)
        if view and view.worker and (worker := self._worker(view.worker, now)) and is_fresh:
            self._note_answer(worker, now)

    def check(self, now: float) -> None:
        self._pulse.check(now)
        if now - self._judged_at < JUDGE_S:
            return
        self._judged_at = now
        if self._pulse.beats:
            self._ping(now)
            self._judge(now)
            return
        self._fleet.outages.by_worker = dict.fromkeys(self._workers, WORKER_AWAITED)
        for worker in self._workers.values():  # each must show itself again
            worker.heard_at = now
            worker.has_answered = False

    def _worker(self, name: str, now: float) -> _Worker | None:
        if name not in self._workers and len(self._workers) < MAX_WORKERS:
            with suppress(StreamerError):
                self._workers[plain_name(name)] = _Worker(now)
                outages = self._fleet.outages
                outages.by_worker = {**outages.by_worker, name: WORKER_AWAITED}
                self._judged_at = 0.0
        return self._workers.get(name)

    def _note_answer(self, worker: _Worker, now: float) -> None:
        if not worker.has_answered:
            self._judged_at = 0.0
        worker.has_answered = True
        worker.heard_at = now

    def _ping(self, now: float) -> None:
        for name, worker in self._workers.items():
            # A last will can come after the worker is back, as its results then show.
            may_answer = not worker.is_offline or now - worker.heard_at < SILENT_S
            if may_answer and now - worker.pinged_at >= PING_S:
                worker.pinged_at = now
                self._connection.publish(self._topics.of_worker(name, "ping"), b"?")

    def _judge(self, now: float) -> None:
        reasons: dict[str | None, str] = {}
        for name, worker in self._workers.items():
            is_overdue = now - worker.heard_at >= SILENT_S
            if worker.is_offline or (is_overdue and self._may_ping):
                worker.lost_at = worker.lost_at or now
                reasons[name] = WORKER_LOST
            elif worker.has_answered or is_overdue:
                worker.lost_at = None
            else:
                reasons[name] = WORKER_AWAITED
        lost = [name for name in self._workers if reasons.get(name) == WORKER_LOST]
        are_all_lost = 0 < len(lost) == len(self._workers)
        self._fleet.outages.by_worker = reasons
        self._fleet.outages.has_no_worker = are_all_lost
        missed = [self._describe(name) for name in self._missed(lost, are_all_lost, now)]
        self._problems = missed + [
            f"the worker {name} says: {problem}"
            for name, worker in self._workers.items()
            if name not in reasons
            for problem in worker.problems
        ]

    def _missed(self, lost: list[str], are_all_lost: bool, now: float) -> list[str]:
        """One that was stopped in good order is missed only if it was the last."""
        recent = [
            name
            for name in lost
            if now - (self._workers[name].lost_at or now) < MISSED_S
            and not self._workers[name].is_retired
        ]
        if are_all_lost or not recent:
            return recent
        views = self._fleet.views.values()
        cut_short = {v.worker for v in views if v.status and v.status.state is not State.STALE}
        return [name for name in recent if name in cut_short]

    def _describe(self, name: str) -> str:
        if self._workers[name].is_offline:
            return f"the worker {name} has stopped"
        return f"the worker {name} does not answer"


def _told_problems(pong: bytes) -> list[str]:
    try:
        return msgspec.json.decode(pong, type=list[str])
    except msgspec.DecodeError, UnicodeError, RecursionError:
        return []
