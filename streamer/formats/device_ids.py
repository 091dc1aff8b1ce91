"""Which texts may name a device. An id becomes one level of a topic."""

import re

from streamer.errors import StreamerError

MAX_DEVICE_ID = 128
ROOM_FOR_A_SUFFIX = 16  # such as the number of a copy
NOT_IN_A_LEVEL = re.compile(
    r"[/+#\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff\U0001fffe\U0001ffff]"
)


def checked_device(device: str) -> str:
    if not 0 < len(device) <= MAX_DEVICE_ID or NOT_IN_A_LEVEL.search(device):
        raise StreamerError(
            f"{device[:40]!r} cannot be a device id: "
            f"use 1 to {MAX_DEVICE_ID} characters, with no /, + or #"
        )
    return device


def plain_name(name: str) -> str:
    """For a name that goes into an access list, a URL or a NATS subject."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise StreamerError(
            f"{name[:40]!r} will not do as a name: use up to 64 letters, digits, _ and -"
        )
    return name


def device_named_after(text: str) -> str:
    return NOT_IN_A_LEVEL.sub("_", text)[: MAX_DEVICE_ID - ROOM_FOR_A_SUFFIX] or "device"
