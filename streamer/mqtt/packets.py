"""The plainest PUBLISH packets, read and written without paho's bookkeeping.

They are nearly all of the traffic. Whatever is not plain is left to paho.
"""

from collections.abc import Callable
from functools import lru_cache

import msgspec
from paho.mqtt.client import PUBLISH

MOST_AT_ONCE = 64
SHORT = 2**21  # a length below this takes at most three bytes
_RETAIN = 0x01
_QOS_1 = 0x02
_REPEATED = 0x08
_MORE = 0x80  # in a length's byte: another follows


class Message(msgspec.Struct, gc=False):
    """An MQTT message that was received."""

    topic: str
    payload: bytes
    qos: int
    retain: bool
    mid: int


def read_publishes(
    data: bytes, start: int, is_v5: bool, with_qos_1: bool, take: Callable[[Message], None]
) -> int:
    """Give `take` the whole, short ones that lie in a row from `start`. Returns where they end."""
    free_flags = _RETAIN | _REPEATED | (_QOS_1 if with_qos_1 else 0)
    try:
        for _ in range(MOST_AT_ONCE):
            flags = data[start]
            length = data[start + 1]
            body = start + 2
            if length & _MORE:
                length += (data[body] << 7) - _MORE
                body += 1
                if data[body - 1] & _MORE:
                    length += (data[body] - 1) << 14
                    body += 1
            end = body + length
            if flags & ~free_flags != PUBLISH or length >= SHORT or end > len(data):
                break
            place = body + 2 + (data[body] << 8 | data[body + 1])
            topic = data[body + 2 : place].decode()
            qos = flags >> 1 & 1
            mid = data[place] << 8 | data[place + 1] if qos else 0
            place += 2 * qos + is_v5
            if place > end or not topic or (is_v5 and data[place - 1]):  # it has properties
                break
            take(Message(topic, data[place:end], qos, flags & _RETAIN > 0, mid))
            start = end
    except IndexError, UnicodeError:
        pass  # the data ends inside this packet, or the packet is malformed
    return start


def publish_packet(topic: bytes, payload: bytes, is_v5: bool) -> bytes:
    """At QoS 0, and not retained."""
    no_properties = b"\0" * is_v5
    length = 2 + len(topic) + is_v5 + len(payload)
    return b"".join((_head(length, len(topic)), topic, no_properties, payload))


@lru_cache(maxsize=4096)
def _head(length: int, topic_length: int) -> bytes:
    head = bytearray([PUBLISH])
    while length >= _MORE:
        length, low = divmod(length, _MORE)
        head.append(low | _MORE)
    return bytes([*head, length]) + topic_length.to_bytes(2)
