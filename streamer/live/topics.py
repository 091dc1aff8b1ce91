"""Topic names."""

import re
from dataclasses import dataclass

from streamer.errors import StreamerError

MAX_DEVICE_ID = 128
_NOT_IN_A_LEVEL = re.compile(r"[/+#\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff\U0001fffe\U0001ffff]")


def checked_device(device: str) -> str:
    if not 0 < len(device) <= MAX_DEVICE_ID or _NOT_IN_A_LEVEL.search(device):
        raise StreamerError(
            f"{device[:40]!r} cannot be a device id: use 1 to {MAX_DEVICE_ID} characters, with no /, + or #"
        )
    return device


def plain_name(name: str) -> str:
    """For a name that goes into an access list, a URL or a NATS subject."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise StreamerError(f"{name[:40]!r} will not do as a name: use up to 64 letters, digits, _ and -")
    return name


def device_named_after(text: str) -> str:
    return _NOT_IN_A_LEVEL.sub("_", text)[: MAX_DEVICE_ID - 16] or "device"


@dataclass(frozen=True)
class Topics:
    prefix: str = "streamer"

    def __post_init__(self) -> None:
        if not self.prefix or _NOT_IN_A_LEVEL.search(self.prefix.replace("/", "")):
            raise StreamerError(f"{self.prefix!r} cannot be a topic prefix: give some text with no + or #")

    def of(self, device: str, kind: str) -> str:
        return f"{self.prefix}/{device}/{kind}"

    def of_worker(self, name: str, kind: str) -> str:
        return f"{self.prefix}/workers/{name}/{kind}"

    def every(self, kind: str) -> str:
        return self.of("+", kind)


def device_level(subscription: str) -> int | None:
    """Which level of a matching topic names the device: that of the last +. With none, the payload must.

    >>> device_level("site/+/phones/+/accel")
    3
    """
    levels = subscription.split("/")
    if not subscription or "#" in levels[:-1] or any(map(_NOT_IN_A_LEVEL.search, set(levels) - set("+#"))):
        raise StreamerError(f"{subscription!r} is not a topic: put a lone + where it names the device")
    return len(levels) - 1 - levels[::-1].index("+") if "+" in levels else None
