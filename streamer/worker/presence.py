"""Says whether a worker is online, and keeps two workers from sharing one name."""

import hashlib
import time
from contextlib import closing, suppress

import msgspec

from streamer.mqtt.address import Address
from streamer.mqtt.connection import Connection, Session
from streamer.mqtt.topics import Topics

ONLINE, OFFLINE = b"online", b"offline"
RETAINED_S = 0.25  # of quiet, after which the retained messages have all come
PING_S = 3.0


class NameTaken(Exception):
    """Not a StreamerError, which reconnecting would outlast."""


class _Owned(msgspec.Struct):
    device: str
    worker: str


class Presence:
    def __init__(self, address: Address, topics: Topics, name: str, salt: str = "") -> None:
        """`salt` is a secret, where other clients must not be able to guess the session's id."""
        self.state, self.ping, self.pong = (
            topics.of_worker(name, kind) for kind in ("state", "ping", "pong")
        )
        self._address, self._topics, self._name = address, topics, name
        digest = hashlib.sha256(f"{topics.prefix}/{name}/{salt}".encode()).hexdigest()
        self.session = Session(f"streamer{digest[:15]}", self.state, OFFLINE)

    def look_around(self, for_orphans: bool) -> list[str]:
        """Raise if a worker of this name answers. Gives the devices whose statuses an earlier one left."""
        topics = [self.state, self.pong, *([self._topics.every("status")] if for_orphans else [])]
        orphans = []
        with closing(Connection(self._address, topics)) as probe:
            probe.connect()
            deadline = time.monotonic() + RETAINED_S
            while time.monotonic() < deadline:
                for message in probe.receive(0.05):
                    if message.retain:
                        deadline = max(deadline, time.monotonic() + RETAINED_S)
                    if message.topic == self.pong:
                        raise NameTaken(
                            f"another `streamer run` named {self._name!r} is serving {self._address}: "
                            "stop it, or give this one its own --name and topics"
                        )
                    # Only an answer counts, since a worker whose broker node died leaves no will.
                    if message.topic == self.state and message.payload == ONLINE:
                        probe.publish(self.ping, b"?")
                        deadline = time.monotonic() + PING_S
                    elif message.retain:
                        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                            status = msgspec.json.decode(message.payload, type=_Owned)
                            orphans += [status.device] if status.worker == self._name else []
        return orphans
