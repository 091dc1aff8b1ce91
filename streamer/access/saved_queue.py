"""The file in which the service's own Mosquitto keeps its messages from one run to the next."""

import struct
from pathlib import Path

from streamer.storage.state import changing_state, write_private

FOLDER = "mosquitto"
SUFFIX = ".db"
_MAGIC = b"\x00\xb5\x00mosquitto db"
_HEADER = struct.Struct(">15sII")  # the magic, a checksum and the version
_CHUNK = struct.Struct(">II")  # its kind and its length
_KNOWN_HEADERS = [_HEADER.pack(_MAGIC, 0, version) for version in (5, 6)]


def queue_file(state: Path, worker: str) -> Path:
    return (state / FOLDER / f"{worker}{SUFFIX}").resolve()


def erase_from_queues(state: Path, device: str) -> bool:
    """Remove the messages on the device's topics. False if there were none."""
    level = f"/{device}/".encode()
    had_any = False
    for path in (state / FOLDER).glob(f"*{SUFFIX}"):
        with changing_state(state):
            content = path.read_bytes()
            if level not in content:
                continue
            had_any = True
            if content[: _HEADER.size] in _KNOWN_HEADERS:
                write_private(path, _without(content, level))
            else:
                path.unlink()
    return had_any


def _without(content: bytes, text: bytes) -> bytes:
    """Mosquitto takes a message whose chunk is gone to have expired."""
    kept = [content[: _HEADER.size]]
    start = _HEADER.size
    while start + _CHUNK.size <= len(content):
        _, length = _CHUNK.unpack_from(content, start)
        chunk = content[start : start + _CHUNK.size + length]
        if text not in chunk:
            kept.append(chunk)
        start += len(chunk)
    return b"".join(kept)
