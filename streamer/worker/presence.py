"""Says whether a worker is online, and keeps two workers from sharing one name."""

import time
from contextlib import closing

import msgspec

from streamer.mqtt.address import Address
from streamer.mqtt.client import Session
from streamer.mqtt.connection import POLL_S, Connection
from streamer.mqtt.topics import Topics
from streamer.worker.withdrawal_relay import WithdrawalRelay

STATE = "state"  # the last level of the topic that has one of these
ONLINE = b"online"
OFFLINE = b"offline"
RETAINED_S = 0.25  # of quiet, after which the retained messages have all come
PING_S = 3.0


class NameTaken(Exception):
    """The error that another worker has this name.

    It is not a StreamerError, which reconnecting would outlast.
    """


class _Owned(msgspec.Struct):
    device: str
    worker: str


class Presence:
    """A worker's name on the broker: its session, and the topics that show it is alive."""

    def __init__(self, address: Address, topics: Topics, name: str, salt: str = "") -> None:
        """`salt` is a secret, where other clients must not be able to guess the session's id."""
        self.state = topics.of_worker(name, STATE)
        self.ping = topics.of_worker(name, "ping")
        self.pong = topics.of_worker(name, "pong")
        self.session = Session.named_after(f"{topics.prefix}/{name}/{salt}", self.state, OFFLINE)
        self._address = address
        self._topics = topics
        self._name = name

    def look_around(self, for_orphans: bool, relay: WithdrawalRelay | None = None) -> list[str]:
        """Raise if a worker of this name answers. It blocks, and any thread may call it.

        Returns the orphans: the devices whose statuses an earlier worker of this name left.
        A `relay` is given the retained withdrawals, so they hold before the session's queue comes.
        """
        topics = [self.state, self.pong]
        if for_orphans:
            topics.append(self._topics.every("status"))
        if relay:
            topics.append(relay.topic)
        with closing(Connection(self._address, topics)) as probe:
            probe.connect()
            return self._listen(probe, relay)

    def _listen(self, probe: Connection, relay: WithdrawalRelay | None) -> list[str]:
        orphans = []
        deadline = time.monotonic() + RETAINED_S
        while time.monotonic() < deadline:
            for message in probe.receive(POLL_S):
                if relay and relay.take(message):
                    continue
                if message.topic == self.pong:
                    raise NameTaken(
                        f"another `streamer run` named {self._name!r} is serving {self._address}: "
                        "stop it, or give this one its own --name and topics"
                    )
                if message.topic == self.state and message.payload == ONLINE:
                    # Only an answer counts, since a worker whose broker node died leaves no will.
                    probe.publish(self.ping, b"?")
                    deadline = time.monotonic() + PING_S
                elif message.retain:
                    deadline = max(deadline, time.monotonic() + RETAINED_S)
                    device = self._own_device(message.payload)
                    if device is not None:
                        orphans.append(device)
        return orphans

    def _own_device(self, payload: bytes) -> str | None:
        """The device of a status, if a worker of this name published it."""
        try:
            status = msgspec.json.decode(payload, type=_Owned)
        except msgspec.DecodeError, UnicodeError, RecursionError:
            return None
        return status.device if status.worker == self._name else None
