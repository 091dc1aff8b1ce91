"""A paho client that reads and writes its socket in bulk.

paho makes three or four system calls to read a packet and one to write it. They cost more than
classifying the message does, and so does its bookkeeping for a message that nobody waits on.
"""

import io
import socket
import ssl
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import PUBACK, PUBLISH, Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import MQTTErrorCode

READ_BYTES = 2**18
MAX_AHEAD_BYTES, MAX_AHEAD_S = 2**27, 3.0
_WOULD_BLOCK = BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError


class BufferedSocket:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._incoming, self._size = io.BytesIO(), 0
        self._ahead: deque[tuple[float, bytes]] = deque()
        self._ahead_bytes = 0
        self.outgoing = bytearray()
        self.fileno, self.setblocking = connection.fileno, connection.setblocking

    def recv(self, size: int) -> bytes:
        if data := self._incoming.read(size):
            return data
        data = self._ahead.popleft()[1] if self._ahead else self._connection.recv(READ_BYTES)
        self._incoming, self._size = io.BytesIO(data), len(data)
        self._ahead_bytes = max(self._ahead_bytes - len(data), 0)
        return self._incoming.read(size)

    def pending(self) -> bool:
        return self._incoming.tell() < self._size or bool(self._ahead)

    def read_ahead(self) -> None:
        """Take what is waiting off the broker's hands, since it would drop it unseen after a fraction of a second."""
        now = time.monotonic()
        if self._ahead and now - self._ahead[0][0] > MAX_AHEAD_S:
            return
        with suppress(OSError):  # nothing is waiting, or `recv` will meet the end of the connection
            while self._ahead_bytes < MAX_AHEAD_BYTES and (
                data := self._connection.recv(READ_BYTES)
            ):
                self._ahead.append((now, data))
                self._ahead_bytes += len(data)

    def send(self, data: bytes) -> int:
        self.outgoing += data
        return len(data)

    def flush(self) -> None:
        """Write as much as the socket takes without waiting."""
        try:
            while self.outgoing and (sent := self._connection.send(self.outgoing[:READ_BYTES])):
                del self.outgoing[:sent]
        except _WOULD_BLOCK:
            pass

    def close(self) -> None:
        with suppress(OSError):
            self.flush()
        self._connection.close()


class BufferedClient(Client):
    """Overrides private methods, which is why paho's minor version is pinned."""

    take: Callable[[MQTTMessage], None]  # in place of `on_message`

    def publish_and_forget(self, topic: str, payload: bytes) -> None:
        """At QoS 0, to a topic that is known to be sound."""
        if self.transport != "websockets":
            self._send_publish(0, topic.encode(), payload)
        else:
            self.publish(topic, payload)

    def _packet_queue(
        self,
        command: int,
        packet: bytes | bytearray,
        mid: int,
        qos: int,
        info: MQTTMessageInfo | None = None,
    ) -> MQTTErrorCode:
        connection: Any = self._sock
        if type(connection) is BufferedSocket and (
            command == PUBACK or (command == PUBLISH and qos == 0 and info is None)
        ):
            if self._out_packet:  # they go first
                self.loop_write()
            connection.outgoing += packet
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        return super()._packet_queue(command, packet, mid, qos, info)

    def _handle_on_message(self, message: MQTTMessage) -> None:
        self.take(message)

    def _create_socket(self) -> Any:
        connection: Any = super()._create_socket()
        with socket.socket(fileno=socket.dup(connection.fileno())) as same:
            same.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # paho's WebSocket wrapper frames each write and keeps buffers of its own.
        return connection if self.transport == "websockets" else BufferedSocket(connection)
