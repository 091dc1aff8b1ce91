"""One connection to a broker, driven from the caller's own thread."""

import select
import socket
import ssl
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, Self

from paho.mqtt.client import MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from streamer.errors import StreamerError
from streamer.mqtt.address import Address
from streamer.mqtt.buffered import BufferedClient, BufferedSocket
from streamer.mqtt.subscriptions import Subscriptions

ANSWER_S = 5.0
KEEPALIVE_S = 10  # a broker that goes silent is given up after twice this
SESSION_EXPIRY_S = 86_400
MAX_BATCH = 512
MAX_BATCH_BYTES = 2**23
MAX_UNSENT_BYTES = 2**22
MAX_UNCONFIRMED = 60_000


class Message(Protocol):
    topic: str
    payload: bytes
    qos: int
    retain: bool
    mid: int


class Unreachable(StreamerError):
    """The broker may yet come up, whereas a refused login or certificate will not mend itself."""


class Session(NamedTuple):
    """Kept by the broker while its client is away. The client acknowledges messages itself."""

    client_id: str
    will_topic: str
    will: bytes


class Connection:
    """Entering it connects and subscribes, or raises."""

    def __init__(
        self,
        address: Address,
        topics: Sequence[str] = (),
        qos: int = 0,
        session: Session | None = None,
    ) -> None:
        self.address, self._session = address, session
        self.batch_was_full = self.resumed = False  # resumed: the broker had kept the session
        self.reading_s = 0.0  # what the last batch took to read, apart from waiting
        self._inbox: list[Message] = []
        self._inbox_bytes = self._node = 0
        self._answer: Any = None
        self._unconfirmed: deque[MQTTMessageInfo] = deque(maxlen=MAX_UNCONFIRMED)
        self._woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        self._client = client = _new_client(address, session)
        client.on_connect, client.take = self._on_connect, self._take
        self.subscriptions = Subscriptions(client, topics, qos)
        self.publish, self.publish_and_forget, self.acknowledge = (
            client.publish,
            client.publish_and_forget,
            client.ack,
        )

    def __enter__(self) -> Self:
        self.connect()
        if refused := self.subscriptions.refused:
            self.close()
            raise StreamerError(
                f"{self.address} refused the subscription to {refused[0]}: check its access rules"
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def connected(self) -> bool:
        return self._client.socket() is not None

    def connect(self) -> None:
        """To the first of the nodes that answers."""
        for remaining in reversed(range(len(self.address.nodes))):
            try:
                return self._connect(*self.address.nodes[self._node])
            except Unreachable:
                self._node = (self._node + 1) % len(self.address.nodes)
                if not remaining:
                    raise

    def close(self) -> None:
        deadline = time.monotonic() + ANSWER_S
        while (
            self.connected
            and (self.flush() or self._awaits_confirmation())
            and time.monotonic() < deadline
        ):
            self._inbox, self._inbox_bytes = [], 0
            self._turn(0.05)
        self._hang_up()
        self._woken.close()
        self._waker.close()

    def wake(self) -> None:
        """Make `receive` return now. Any thread may call this."""
        with suppress(OSError):  # it is awake already, or closed
            self._waker.send(b".")

    def receive(self, timeout: float) -> list[Message]:
        """Send what was published, then take the waiting messages; wait only for the first."""
        deadline = time.monotonic() + ANSWER_S
        # Waiting on a slow broker, in place of reading more, keeps memory bounded.
        while self.flush() > MAX_UNSENT_BYTES and time.monotonic() < deadline:
            select.select([], [self._client.socket()], [], 0.1)  # type: ignore[type-var]
        self._turn(0 if self._inbox else timeout)
        self.batch_was_full = len(self._inbox) >= MAX_BATCH or self._inbox_bytes >= MAX_BATCH_BYTES
        if self.batch_was_full and isinstance(connection := self._client.socket(), BufferedSocket):
            connection.read_ahead()
        messages, self._inbox, self._inbox_bytes = self._inbox, [], 0
        return messages

    def publish_surely(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """At QoS 1, and waited for on the way out."""
        self._awaits_confirmation()
        self._unconfirmed.append(self.publish(topic, payload, 1, retain))

    def flush(self) -> int:
        """Write without waiting. Returns roughly the bytes that are left."""
        self._client.loop_write()
        connection = self._client.socket()
        if not isinstance(connection, BufferedSocket):
            return MAX_UNSENT_BYTES + 1 if connection and self._client.want_write() else 0
        try:
            connection.flush()
        except OSError:  # the next read tells paho
            connection.outgoing.clear()
        return len(connection.outgoing)

    def _awaits_confirmation(self) -> bool:
        while self._unconfirmed and (
            self._unconfirmed[0].rc or self._unconfirmed[0].is_published()
        ):
            self._unconfirmed.popleft()
        return bool(self._unconfirmed)

    def _turn(self, timeout: float) -> None:
        client, unsent = self._client, self.flush()
        connection: Any = client.socket()
        if connection is None or not connection.pending():
            readers = [self._woken, connection] if connection else [self._woken]
            if (
                self._woken
                in select.select(readers, [connection] if unsent else [], [], timeout)[0]
            ):
                self._woken.recv(4096)
        if connection is None:
            return
        began = time.monotonic()
        while len(self._inbox) < MAX_BATCH and self._inbox_bytes < MAX_BATCH_BYTES:
            before = len(self._inbox)
            if client.loop_read() or (len(self._inbox) == before and not connection.pending()):
                break
        self.reading_s = time.monotonic() - began
        client.loop_misc()
        self.subscriptions.retry()

    def _connect(self, host: str, port: int) -> None:
        self._answer = None
        try:
            self._client.connect(
                host, port, KEEPALIVE_S, **_connect_options(self.address, self._session)
            )
        except ssl.SSLCertVerificationError as error:
            raise StreamerError(
                f"cannot trust {self.address} ({error.verify_message}): give --ca-file"
            ) from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            fix = "check the address, and that the broker or `streamer run` has been started"
            raise Unreachable(f"cannot reach a broker at {self.address} ({cause}): {fix}") from None
        deadline = time.monotonic() + ANSWER_S
        while (
            self.connected
            and (self._answer is None or self.subscriptions.awaited)
            and time.monotonic() < deadline
        ):
            self._turn(0.1)
        if self._answer is not None and not self._answer.is_failure and self.connected:
            return
        self._hang_up()
        if self._answer in ("Not authorized", "Bad user name or password"):
            raise StreamerError(
                f"the broker at {self.address} refused the login: check the user and the password"
            )
        if self._answer is not None and self._answer.is_failure:
            raise Unreachable(
                f"the broker at {self.address} refused the connection: {self._answer}"
            )
        raise Unreachable(
            f"no MQTT answer from {self.address}: check the port, the scheme and any client certificate"
        )

    def _hang_up(self) -> None:
        self._client.disconnect()
        self._client.loop_write()

    def _on_connect(
        self, _client: Any, _data: Any, flags: Any, answer: Any, _properties: Any
    ) -> None:
        self._answer, self.resumed = answer, flags.session_present
        if not answer.is_failure:
            self.subscriptions.request_all()

    def _take(self, message: Any) -> None:
        # The embedded broker greets a new client with whatever is retained for any other's subscriptions.
        if message.retain and not self._session and not self.subscriptions.cover(message.topic):
            return
        self._inbox.append(message)
        self._inbox_bytes += len(message.payload)


def _new_client(address: Address, session: Session | None) -> BufferedClient:
    websockets, v5 = address.scheme in ("ws", "wss"), address.version == 5
    client = BufferedClient(
        CallbackAPIVersion.VERSION2,
        session.client_id if session else "",
        clean_session=None if v5 else not session,
        protocol=MQTTProtocolVersion.MQTTv5 if v5 else MQTTProtocolVersion.MQTTv311,
        transport="websockets" if websockets else "tcp",
        reconnect_on_failure=False,
        manual_ack=bool(session),
    )
    if websockets and address.path:
        client.ws_set_options(address.path)
    if context := address.tls():
        client.tls_set_context(context)
    if address.user:
        client.username_pw_set(address.user, address.password)
    if session:
        client.will_set(session.will_topic, session.will, qos=1, retain=True)
    client.connect_timeout = ANSWER_S
    client.max_queued_messages_set(MAX_UNCONFIRMED)
    client.on_socket_register_write = lambda *_: None  # makes paho leave the writing to `flush`
    return client


def _connect_options(address: Address, session: Session | None) -> dict[str, Any]:
    if address.version != 5 or not session:
        return {}
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.SessionExpiryInterval, properties.ReceiveMaximum = SESSION_EXPIRY_S, 2 * MAX_BATCH
    return {"clean_start": False, "properties": properties}
