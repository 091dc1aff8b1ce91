"""Enough of MQTT 3.1.1 to publish at QoS 1. Unlike umqtt, it lets the sampling go on meanwhile."""

import asyncio
import struct

ANSWER_S = 10
KEEPALIVE_S = 60
CONNECT = 0x10
PUBLISH_AT_QOS_1 = 0x32
CLEAN_SESSION = 0x02
HAS_LOGIN = 0xC0


class Publisher:
    """One connection, with one message in flight. A fault raises one of FAULTS."""

    FAULTS = (OSError, EOFError, asyncio.TimeoutError)

    def __init__(self):
        self._stream = None
        self._number = 0

    async def connect(self, host, port, device, password):
        self._stream, _ = await asyncio.wait_for(asyncio.open_connection(host, port), ANSWER_S)
        flags = CLEAN_SESSION
        names = _text(device)
        if password:
            flags |= HAS_LOGIN
            names += _text(device) + _text(password)
        body = _text("MQTT") + struct.pack(">BBH", 4, flags, KEEPALIVE_S) + names
        if await self._ask(CONNECT, body) != b"\x20\x02\x00\x00":
            raise OSError("the broker refused the login: check DEVICE and PASSWORD in config.py")

    async def publish(self, topic, payload):
        """Returns once the broker has the message."""
        self._number = self._number % 0xFFFF + 1
        number = struct.pack(">H", self._number)
        answer = await self._ask(PUBLISH_AT_QOS_1, _text(topic) + number + payload)
        if answer != b"\x40\x02" + number:
            raise OSError("the broker did not acknowledge a frame")

    async def close(self):
        if self._stream:
            await self._stream.wait_closed()
            self._stream = None

    async def _ask(self, kind, body):
        self._stream.write(bytes([kind]) + _length(len(body)) + body)
        await asyncio.wait_for(self._stream.drain(), ANSWER_S)
        return await asyncio.wait_for(self._stream.readexactly(4), ANSWER_S)


def _text(text):
    encoded = text.encode()
    return struct.pack(">H", len(encoded)) + encoded


def _length(size):
    if size < 128:
        return bytes([size])
    return bytes([size % 128 + 128]) + _length(size // 128)
