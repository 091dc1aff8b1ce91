"""Keeps a dashboard's history, from the changes that the workers publish."""

import hashlib
import logging
import math
import secrets
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Self

import msgspec
from filelock import BaseFileLock, Timeout

from streamer.errors import StreamerError
from streamer.mqtt.address import Address
from streamer.mqtt.client import Session
from streamer.mqtt.connection import Connection
from streamer.mqtt.packets import Message
from streamer.mqtt.reconnect import Reconnector
from streamer.mqtt.topics import Topics
from streamer.service.withdrawal_watch import WithdrawalWatch, stored_devices
from streamer.storage.history.background import COMPLAIN_S, BackgroundWriter
from streamer.storage.history.messages import KIND, Place, Received, decode_changes
from streamer.storage.history.numbers import Range, note_received
from streamer.storage.history.reader import History
from streamer.storage.history.stamps import Stamped
from streamer.storage.state import changing_state, read_stored, write_private
from streamer.storage.withdrawals import Withdrawal, Withdrawals
from streamer.threaded import Threaded
from streamer.timeline.changes import Erased
from streamer.worker.history_requests import RESENT, Requester
from streamer.worker.role_lock import role_lock

SESSION_FILE = "dashboard.json"
SESSION_FORMAT = 1
TURN_S = 0.25
RETRY_S = 1.0

log = logging.getLogger(__name__)


class _Stored(msgspec.Struct):
    format: int
    secret: str  # so that no other client can guess the session's id


def stored_session(state: Path, topics: Topics) -> Session | None:
    """That of the dashboards of this folder, if one has run. A copy of the folder has another."""
    stored = read_stored(state / SESSION_FILE, _Stored, SESSION_FORMAT)
    if stored is None:
        return None
    return Session.named_after(f"{topics.prefix}/{state.resolve()}/{stored.secret}")


def follower_lock(state: Path, topics: Topics) -> BaseFileLock:
    """Held by the dashboard that has the session."""
    return role_lock(state, "dashboard", topics.prefix)


def _new_session(state: Path, topics: Topics) -> Session:
    with changing_state(state):
        if not (state / SESSION_FILE).exists():
            stored = _Stored(SESSION_FORMAT, secrets.token_hex(16))
            write_private(state / SESSION_FILE, msgspec.json.encode(stored))
    session = stored_session(state, topics)
    assert session is not None
    return session


class HistoryFollower(Threaded):
    """A persistent subscription, and inside a `with` block the thread that stores what it brings.

    It has a connection of its own, since a broker may queue all that a session subscribes to.
    Of several on one folder, one follows and the others stand by.
    """

    def __init__(
        self, address: Address, topics: Topics, history: History, keep_days: float | None
    ) -> None:
        super().__init__("history")
        database = history.database
        state = database.path.parent
        session = stored_session(state, topics) or _new_session(state, topics)
        name = hashlib.sha256(session.client_id.encode()).hexdigest()[:16]  # the id is a secret
        wanted = [topics.of_worker("+", KIND), topics.of_worker(name, RESENT)]
        self._connection = Connection(address, wanted, 1, session)
        self._requester = Requester(self._connection, topics, name, database)
        self._history = history
        self._database = database
        self._withdrawals = Withdrawals(state)
        self._withdrawn = WithdrawalWatch(self._withdrawals)
        self._writes = BackgroundWriter(database, keep_days)
        self._lock = follower_lock(state, topics)
        self._complained_at = -math.inf

    def __enter__(self) -> Self:
        if self._takes_over():
            self._connection.connect()
        else:
            log.info("Another dashboard keeps %s; standing by.", self._database.path)
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._lock.release()

    def problems(self) -> list[str]:
        """Any thread may ask."""
        problems = self._writes.problems()
        if not self._thread.is_alive():
            problems.append("the history is no longer kept: see the log")
        elif self._lock.is_locked and not self._connection.connected:
            problems.append("the history's subscription has no broker")
        return problems + self._connection.subscriptions.problems()

    def _takes_over(self) -> bool:
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            return False
        except OSError as error:
            raise StreamerError(
                f"cannot write in {self._database.path.parent} ({error.strerror}): "
                "choose a folder with --state"
            ) from None
        return True

    def _wake(self) -> None:
        self._connection.wake()

    def _run(self) -> None:
        with closing(self._database), closing(self._connection):
            while not self._lock.is_locked and not self._takes_over():
                if self._stop.wait(RETRY_S):
                    return
            self._follow()

    def _follow(self) -> None:
        # What is acknowledged must outlast a power cut too.
        self._database.connection.execute("PRAGMA synchronous = FULL")
        self._writes.flush()  # so that `--keep` holds from the first message on
        reconnector = Reconnector(self._connection)
        while not self._stop.is_set():
            if self._writes.is_behind:  # the broker holds the rest until the disk is back
                self._stop.wait(RETRY_S)
            else:
                if reconnector.keep_up():
                    self._requester.note_reconnection()
                with suppress(sqlite3.Error):  # the writer reports a fault of the file
                    self._requester.ask(time.monotonic())
                for message in self._connection.receive(TURN_S):
                    self._take(message)
                if self._withdrawn.has_news(time.monotonic()):
                    self._erase_forgotten()
            self._writes.flush()

    def _take(self, message: Message) -> None:
        received = decode_changes(message.payload)
        place = received.place
        faults = received.faults
        if faults and time.monotonic() - self._complained_at >= COMPLAIN_S:
            self._complained_at = time.monotonic()
            log.warning("Left out a change on %r: %s", message.topic[:200], faults[0][:200])
        acknowledge = partial(self._connection.acknowledge, message.mid, message.qos)
        if place is None:
            write = partial(self._writes.writer.merge, self._allowed(received.changes))
            self._writes.add(write, acknowledge)
        elif place.source == self._database.identity:  # its worker writes this very file
            acknowledge()
        else:
            completed = self._requester.completed_by(message.topic, place)
            self._writes.add(partial(self._store_part, received, place, completed), acknowledge)

    def _store_part(self, received: Received, place: Place, completed: Range) -> None:
        writer = self._writes.writer
        writer.merge_erasures(received.erasures, place.salt)
        writer.merge(self._allowed(received.changes))
        note_received(self._database.connection, place.source, completed)

    def _allowed(self, changes: list[Stamped]) -> list[Stamped]:
        """A worker that has not heard of a withdrawal may still tell of the device."""
        withdrawn = self._withdrawals.current
        return [
            (stamp, change)
            for stamp, change in changes
            if isinstance(change, Erased) or withdrawn.of(change.device) is not Withdrawal.FORGOTTEN
        ]

    def _erase_forgotten(self) -> None:
        self._writes.flush()  # so that the history lists all that has come
        for device in self._withdrawn.among(stored_devices(self._history), Withdrawal.FORGOTTEN):
            self._writes.add(partial(self._writes.writer.apply, [Erased(device)]))
