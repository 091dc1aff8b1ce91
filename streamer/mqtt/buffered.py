"""A paho client that reads and writes its socket in bulk, and never waits on it.

paho makes three or four system calls to read a packet and one to write it, and keeps records of
messages that nobody waits on. benchmarks/paho_overrides.py measures what is saved here.
"""

import io
import socket
import ssl
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from paho.mqtt.client import PUBACK, PUBLISH, Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import MQTTErrorCode

CHUNK_BYTES = 2**18  # of one read or write
MAX_AHEAD_BYTES = 2**27
MAX_AHEAD_S = 3.0
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class _Chunk(NamedTuple):
    read_at: float
    data: bytes


class BufferedSocket:
    """A socket that answers paho's small reads and writes from memory."""

    def __init__(self, raw: Any) -> None:
        self.outgoing = bytearray()
        self.fileno = raw.fileno
        self.setblocking = raw.setblocking
        self._raw = raw
        self._incoming = io.BytesIO()
        self._incoming_bytes = 0
        self._ahead: deque[_Chunk] = deque()
        self._ahead_bytes = 0

    def recv(self, size: int) -> bytes:
        if data := self._incoming.read(size):
            return data
        if self._ahead:
            data = self._ahead.popleft().data
            self._ahead_bytes -= len(data)
        else:
            data = self._raw.recv(CHUNK_BYTES)
        self._incoming = io.BytesIO(data)
        self._incoming_bytes = len(data)
        return self._incoming.read(size)

    def pending(self) -> bool:
        return self._incoming.tell() < self._incoming_bytes or bool(self._ahead)

    def read_ahead(self) -> None:
        """Take all that is waiting, which the broker would drop after a fraction of a second."""
        now = time.monotonic()
        if self._ahead and now - self._ahead[0].read_at > MAX_AHEAD_S:
            return
        with suppress(OSError):  # nothing is waiting, or `recv` will meet the connection's end
            while self._ahead_bytes < MAX_AHEAD_BYTES:
                data = self._raw.recv(CHUNK_BYTES)
                if not data:
                    return
                self._ahead.append(_Chunk(now, data))
                self._ahead_bytes += len(data)

    def send(self, data: bytes) -> int:
        self.outgoing += data
        return len(data)

    def flush(self) -> None:
        """Write as much as the socket takes without waiting."""
        try:
            while self.outgoing:
                sent = self._raw.send(self.outgoing[:CHUNK_BYTES])
                if not sent:
                    return
                del self.outgoing[:sent]
        except _WOULD_BLOCK:
            pass
        except OSError:  # the next read tells paho
            self.outgoing.clear()

    def close(self) -> None:
        self.flush()
        self._raw.close()


class BufferedClient(Client):
    """A paho client on a BufferedSocket, which is opened apart from connecting.

    It overrides private methods, which is why paho's minor version is pinned.
    """

    take: Callable[[MQTTMessage], None]  # in place of `on_message`
    _opened: Any = None
    _queued_bytes = 0  # given to paho's own queue since that was last empty

    @property
    def awaits_confirmation(self) -> bool:
        return bool(self._out_messages)

    def open_socket(self, host: str, port: int) -> Any:
        """Look the host up, and make the TCP, TLS and WebSocket handshakes.

        Only this method blocks. Another thread may run it while the client has no socket.
        """
        self._host = host
        self._port = port
        raw: Any = super()._create_socket()
        with socket.socket(fileno=socket.dup(raw.fileno())) as same:
            same.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.transport == "websockets":
            return raw  # paho's wrapper frames each write and keeps buffers of its own
        return BufferedSocket(raw)

    def connect_over(self, opened: Any, **options: Any) -> None:
        """Queue a CONNECT packet on what `open_socket` gave."""
        self._opened = opened
        self.connect(self._host, self._port, **options)

    def drop_socket(self) -> None:
        self._sock_close()

    def publish_and_forget(self, topic: str, payload: bytes) -> None:
        """Publish at QoS 0, to a topic that is known to be sound."""
        if self.transport == "websockets":
            self.publish(topic, payload)
        elif self.is_connected():
            super()._send_publish(0, topic.encode(), payload)

    def flush(self) -> int:
        """Write without waiting. Returns roughly the bytes that are left."""
        self.loop_write()
        opened: Any = self._sock
        if opened is None or not self.want_write():
            self._queued_bytes = 0
        if not isinstance(opened, BufferedSocket):
            return self._queued_bytes
        opened.flush()
        return len(opened.outgoing)

    def _create_socket(self) -> Any:
        return self._opened

    def _send_publish(self, *arguments: Any, **options: Any) -> MQTTErrorCode:
        # Sent before the broker's answer, a message would overtake those that wait to be resent.
        if not self.is_connected():
            return MQTTErrorCode.MQTT_ERR_NO_CONN
        return super()._send_publish(*arguments, **options)

    def _packet_queue(
        self,
        command: int,
        packet: bytes | bytearray,
        mid: int,
        qos: int,
        info: MQTTMessageInfo | None = None,
    ) -> MQTTErrorCode:
        opened: Any = self._sock
        needs_no_record = command == PUBACK or (command == PUBLISH and qos == 0 and info is None)
        if needs_no_record and type(opened) is BufferedSocket:
            if self._out_packet:  # they go first
                self.loop_write()
            opened.outgoing += packet
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        self._queued_bytes += len(packet)
        return super()._packet_queue(command, packet, mid, qos, info)

    def _handle_on_message(self, message: MQTTMessage) -> None:
        self.take(message)
