"""The file in which the service's own Mosquitto keeps its messages from one run to the next."""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from streamer.formats.payloads.table import shared_topics
from streamer.storage.state import changing_state, write_private
from streamer.storage.withdrawals import Withdrawal, Withdrawals

FOLDER = "mosquitto"
SUFFIX = ".db"
_MAGIC = b"\x00\xb5\x00mosquitto db"
_HEADER = struct.Struct(">15sII")  # the magic, a checksum and the version
_CHUNK = struct.Struct(">II")  # its kind and its length
_VERSIONS = {_HEADER.pack(_MAGIC, 0, version): version for version in (5, 6)}

# The kinds of chunk. Each opens with the lengths of the texts that follow, among other numbers.
_MESSAGE = 2
_DELIVERY = 3
_SUBSCRIPTION = 5
_SESSION = 6
_MESSAGE_HEAD = struct.Struct(">22xHHH4x")  # the sender's client id, its user, and the topic
_DELIVERY_HEAD = struct.Struct(">10xH4x")  # the client id
_SUBSCRIPTION_HEAD = struct.Struct(">4xHH4x")  # the client id and the topic filter
_SESSION_HEADS = {
    5: struct.Struct(">14xH"),  # the client id
    6: struct.Struct(">14xH2xH4x"),  # the client id and the user
}
_INNER_LEVEL = re.compile(rb"/([^/]+)(?=/)")  # of a topic
_NAMED_IN_PAYLOAD = re.compile(rb'"deviceId"\s*:\s*"([^"]*)"')  # on Sensor Logger's topic


class _Chunk(NamedTuple):
    kind: int
    content: bytes
    client: bytes | None  # the id of the session that it is a part of
    devices: set[bytes]  # the texts in it that may be a device's id


class _Unreadable(Exception):
    """The file is damaged, or of an unknown version."""


def queue_file(state: Path, worker: str) -> Path:
    return (state / FOLDER / f"{worker}{SUFFIX}").resolve()


def erase_from_queues(state: Path, device: str) -> bool:
    """Remove the device's messages and sessions. False if there were none."""
    had_any = False
    for path in (state / FOLDER).glob(f"*{SUFFIX}"):
        with changing_state(state):
            try:
                had_any |= _erase(path, lambda name: name == device)
            except _Unreadable:
                if device.encode() in path.read_bytes():
                    path.unlink()
                    had_any = True
    return had_any


def erase_forgotten(state: Path, queue: Path) -> None:
    """A Mosquitto that ran during a `forget` saves what it still held of that device."""
    withdrawn = Withdrawals(state).current
    if not any(one.devices for one in withdrawn.lists):
        return
    with changing_state(state), suppress(FileNotFoundError, _Unreadable):
        _erase(queue, lambda name: withdrawn.of(name) is Withdrawal.FORGOTTEN)


def _erase(path: Path, is_erased: Callable[[str], bool]) -> bool:
    """Mosquitto takes a message whose chunk is gone to have expired."""
    content = path.read_bytes()
    try:
        chunks = list(_chunks(content))
    except struct.error:
        raise _Unreadable from None
    names = {name for chunk in chunks for name in chunk.devices}
    erased = {name for name in names if is_erased(name.decode(errors="replace"))}
    if not erased:
        return False
    sessions = {
        chunk.client for chunk in chunks if chunk.kind == _SESSION and erased & chunk.devices
    }
    kept = [
        chunk.content
        for chunk in chunks
        if not erased & chunk.devices and chunk.client not in sessions
    ]
    write_private(path, content[: _HEADER.size] + b"".join(kept))
    return True


def _chunks(content: bytes) -> Iterator[_Chunk]:
    version = _VERSIONS.get(content[: _HEADER.size])
    if version is None:
        raise _Unreadable
    start = _HEADER.size
    while start < len(content):
        kind, length = _CHUNK.unpack_from(content, start)
        end = start + _CHUNK.size + length
        yield _read_chunk(kind, content[start:end], version)
        start = end


def _read_chunk(kind: int, content: bytes, version: int) -> _Chunk:
    if kind == _MESSAGE:
        _, _, topic = _texts(content, _MESSAGE_HEAD)
        devices = set(_INNER_LEVEL.findall(topic))
        if topic.decode(errors="replace") in shared_topics():
            devices.update(_NAMED_IN_PAYLOAD.findall(content))
        elif topic.startswith(b"homeassistant/"):  # an entity's settings name its topics
            devices.update(_INNER_LEVEL.findall(content))
        return _Chunk(kind, content, None, devices)
    if kind == _DELIVERY:
        (client,) = _texts(content, _DELIVERY_HEAD)
        return _Chunk(kind, content, client, set())
    if kind == _SUBSCRIPTION:
        client, topic = _texts(content, _SUBSCRIPTION_HEAD)
        return _Chunk(kind, content, client, set(_INNER_LEVEL.findall(topic)))
    if kind == _SESSION:
        client, *user = _texts(content, _SESSION_HEADS[version])
        return _Chunk(kind, content, client, {client, *user})
    return _Chunk(kind, content, None, set())


def _texts(content: bytes, head: struct.Struct) -> list[bytes]:
    texts = []
    start = _CHUNK.size + head.size
    for length in head.unpack_from(content, _CHUNK.size):
        texts.append(content[start : start + length])
        start += length
    return texts
