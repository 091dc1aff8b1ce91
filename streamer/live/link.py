"""A connection to a broker, driven from the caller's own thread."""

import logging
import select
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from paho.mqtt.client import MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from streamer.errors import StreamerError
from streamer.live.address import Address
from streamer.live.buffered import BufferedClient, BufferedSocket

ANSWER_S = 5.0
KEEPALIVE_S = 30
MAX_RETRY_S = 10.0
MAX_BATCH = 512
MAX_BATCH_BYTES = 2**23
MAX_UNSENT_BYTES = 2**22

log = logging.getLogger(__name__)


class Link:
    """Entering it connects and subscribes, or raises. After that it reconnects by itself."""

    def __init__(self, address: Address, subscriptions: Sequence[str] = (), qos: int = 0) -> None:
        self.address = address
        self.connections = 0
        self._subscriptions = [(topic, qos) for topic in subscriptions]
        self._inbox: list[MQTTMessage] = []
        self._inbox_bytes = 0
        self._ready, self._refusal = False, ""
        self._retry_at, self._retry_s = 0.0, 0.0
        self._unconfirmed: list[Any] = []
        websockets = address.scheme in ("ws", "wss")
        client = self._client = BufferedClient(
            CallbackAPIVersion.VERSION2, transport="websockets" if websockets else "tcp"
        )
        if websockets and address.path:
            client.ws_set_options(address.path)
        if address.scheme in ("mqtts", "wss"):
            client.tls_set()
        if address.user:
            client.username_pw_set(address.user, address.password)
        client.connect_timeout = ANSWER_S
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message = self._on_message
        client.on_socket_register_write = lambda *_: None  # makes paho leave the writing to `flush`
        self.publish = client.publish

    def __enter__(self) -> Self:
        self._connect()
        return self

    def __exit__(self, *_: object) -> None:
        self._drain(0)
        self._client.disconnect()
        self._client.loop_write()

    def receive(self, timeout: float) -> list[MQTTMessage]:
        """Send what was published, then take all waiting messages; wait for the first only."""
        if self._client.socket() is None:
            self._reconnect(timeout)
        else:
            self._drain(MAX_UNSENT_BYTES)
            self._turn(0 if self._inbox else timeout)
        messages, self._inbox, self._inbox_bytes = self._inbox, [], 0
        return messages

    def publish_surely(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """At QoS 1, and waited for on the way out."""
        self._unconfirmed.append(self.publish(topic, payload, 1, retain))

    def flush(self) -> bool:
        """Write without waiting. True if something is left."""
        self._client.loop_write()
        connection = self._client.socket()
        if not isinstance(connection, BufferedSocket):
            return connection is not None and self._client.want_write()
        try:
            connection.flush()
        except OSError:  # the next read tells paho
            connection.outgoing.clear()
        return bool(connection.outgoing)

    def _drain(self, allowed_bytes: int) -> None:
        """Wait while the broker is slow to take what was published, so that memory stays bounded."""
        deadline = time.monotonic() + ANSWER_S
        while (connection := self._client.socket()) and time.monotonic() < deadline:
            unsent = self.flush() and len(getattr(connection, "outgoing", "?")) > allowed_bytes
            if self._unconfirmed:
                self._unconfirmed = [
                    sent for sent in self._unconfirmed if not (sent.rc or sent.is_published())
                ]
            if unsent:
                select.select([], [connection], [], 0.1)
            elif self._unconfirmed and not allowed_bytes:
                self._inbox, self._inbox_bytes = [], 0
                self._turn(0.1)
            else:
                return

    def _turn(self, timeout: float) -> None:
        client, unsent = self._client, self.flush()
        connection: Any = client.socket()
        if connection is None:
            return
        if not connection.pending():
            select.select([connection], [connection] if unsent else [], [], timeout)
        while len(self._inbox) < MAX_BATCH and self._inbox_bytes < MAX_BATCH_BYTES:
            before = len(self._inbox)
            if client.loop_read() or (len(self._inbox) == before and not connection.pending()):
                break
        client.loop_misc()

    def _connect(self) -> None:
        self._ready, self._refusal = False, ""
        try:
            self._client.connect(self.address.host, self.address.port, KEEPALIVE_S)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            fix = "check the address, or start one with `streamer run`"
            raise StreamerError(f"cannot reach a broker at {self.address} ({cause}): {fix}") from None
        if connection := self._client.socket():
            with socket.socket(fileno=socket.dup(connection.fileno())) as same:
                same.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        deadline = time.monotonic() + ANSWER_S
        while not (self._ready or self._refusal) and self._client.socket() and time.monotonic() < deadline:
            self._turn(0.1)
        if not self._ready:
            self._client.disconnect()
            self._client.loop_write()
            silent = "gave no MQTT answer: check the port and the scheme"
            raise StreamerError(f"the broker at {self.address} {self._refusal or silent}")
        self.connections += 1
        self._retry_s = 0.0

    def _reconnect(self, timeout: float) -> None:
        if not self._retry_s:
            log.warning("Lost the broker at %s; reconnecting.", self.address)
            self._retry_s = 0.1
        if (wait := self._retry_at - time.monotonic()) > 0:
            time.sleep(min(wait, timeout))
            return
        self._retry_s = min(2 * self._retry_s, MAX_RETRY_S)
        self._retry_at = time.monotonic() + self._retry_s
        with suppress(StreamerError):
            self._connect()
            log.info("Connected to %s again.", self.address)

    def _on_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._refusal = f"refused the connection ({reason}): check the user and the password"
        elif self._subscriptions:
            client.subscribe(self._subscriptions)
        else:
            self._ready = True

    def _on_subscribe(self, _client: Any, _data: Any, _id: int, reasons: Any, _properties: Any) -> None:
        refused = [
            topic for (topic, _), why in zip(self._subscriptions, reasons, strict=False) if why.is_failure
        ]
        self._ready = not refused
        if refused:
            self._refusal = f"refused the subscription to {', '.join(refused)}: check its access rules"

    def _on_message(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        self._inbox.append(message)
        self._inbox_bytes += len(message.payload)
