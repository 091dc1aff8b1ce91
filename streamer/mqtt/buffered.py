"""A paho client that reads and writes its socket in bulk, and never waits on it.

paho makes three or four system calls to read a packet and one to write it, and keeps records of
messages that nobody waits on. benchmarks/paho_overrides.py measures what is saved here.
"""

import socket
import ssl
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from paho.mqtt.client import PUBACK, Client, MQTTMessage, MQTTMessageInfo, MQTTv5
from paho.mqtt.enums import MessageState, MQTTErrorCode

from streamer.mqtt.packets import Message, publish_packet, read_publishes

CHUNK_BYTES = 2**18  # of one read or write
MAX_AHEAD_BYTES = 2**27
MAX_AHEAD_S = 3.0
MAX_IN_FLIGHT = 20  # of our own messages at QoS 1, as in paho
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
        self.position = 0
        self._raw = raw
        self._chunk = b""
        self._ahead: deque[_Chunk] = deque()
        self._ahead_bytes = 0

    def recv(self, size: int) -> bytes:
        chunk = self.current_chunk()
        data = chunk[self.position : self.position + size]
        self.position += len(data)
        return data

    def current_chunk(self) -> bytes:
        """It is unread from `position` on, or empty at the connection's end."""
        if self.position == len(self._chunk):
            if self._ahead:
                self._chunk = self._ahead.popleft().data
                self._ahead_bytes -= len(self._chunk)
            else:
                self._chunk = self._raw.recv(CHUNK_BYTES)
            self.position = 0
        return self._chunk

    def pending(self) -> bool:
        return self.position < len(self._chunk) or bool(self._ahead)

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

    take: Callable[[Message], None]  # in place of `on_message`
    _opened: Any = None
    _queued_bytes = 0  # given to paho's own queue since that was last empty

    @property
    def unconfirmed(self) -> int:
        return len(self._out_messages)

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

    def keep_to(self, receive_maximum: int | None) -> None:
        """Have no more messages in flight than an MQTT 5 broker allows. Call it in `on_connect`.

        paho ignores that limit, and is about to send its whole backlog at once.
        """
        self._max_inflight_messages = min(receive_maximum or MAX_IN_FLIGHT, MAX_IN_FLIGHT)
        if receive_maximum:
            for message in islice(self._out_messages.values(), self._max_inflight_messages, None):
                message.state = MessageState.MQTT_MS_QUEUED

    def drop_socket(self) -> None:
        self._sock_close()

    def publish_and_forget(self, messages: Iterable[tuple[bytes, bytes]]) -> None:
        """Publish topics and payloads at QoS 0. The topics are known to be sound."""
        opened: Any = self._sock
        if self.transport == "websockets":
            for topic, payload in messages:
                self.publish(topic.decode(), payload)
        elif opened and self.is_connected():
            is_v5 = self._protocol == MQTTv5
            packets = [publish_packet(topic, payload, is_v5) for topic, payload in messages]
            self._append(opened, b"".join(packets))

    def flush(self) -> int:
        """Write without waiting. Returns roughly the bytes that are left."""
        if self._out_packet:
            self.loop_write()
        opened: Any = self._sock
        if opened is None or not self._out_packet:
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
        if command == PUBACK and type(opened) is BufferedSocket:  # it needs no record
            self._append(opened, packet)
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        self._queued_bytes += len(packet)
        return super()._packet_queue(command, packet, mid, qos, info)

    def _append(self, opened: BufferedSocket, packets: bytes | bytearray) -> None:
        if self._out_packet:  # they go first
            self.loop_write()
        opened.outgoing += packets

    def _packet_read(self) -> MQTTErrorCode:
        opened: Any = self._sock
        if type(opened) is not BufferedSocket or self._in_packet["command"]:
            return super()._packet_read()
        try:
            chunk = opened.current_chunk()
        except _WOULD_BLOCK:
            return MQTTErrorCode.MQTT_ERR_AGAIN
        except OSError:
            return MQTTErrorCode.MQTT_ERR_CONN_LOST
        start = opened.position
        is_v5 = self._protocol == MQTTv5
        opened.position = read_publishes(chunk, start, is_v5, self._manual_ack, self.take)
        if opened.position == start:
            return super()._packet_read()
        self._last_bytes_received = time.monotonic()
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _handle_on_message(self, message: MQTTMessage) -> None:
        with suppress(UnicodeError):  # no topic that was subscribed to is like that
            payload = bytes(message.payload)
            self.take(Message(message.topic, payload, message.qos, message.retain, message.mid))
