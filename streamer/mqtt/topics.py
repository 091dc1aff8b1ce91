"""Topic names."""

from dataclasses import dataclass

from streamer.errors import StreamerError
from streamer.formats.device_ids import NOT_IN_A_LEVEL


@dataclass(frozen=True)
class Topics:
    """The names of the topics under one prefix."""

    prefix: str = "streamer"

    def __post_init__(self) -> None:
        if not self.prefix or NOT_IN_A_LEVEL.search(self.prefix.replace("/", "")):
            raise StreamerError(
                f"{self.prefix!r} cannot be a topic prefix: give some text with no + or #"
            )

    def of(self, device: str, kind: str) -> str:
        return f"{self.prefix}/{device}/{kind}"

    def of_worker(self, name: str, kind: str) -> str:
        return f"{self.prefix}/workers/{name}/{kind}"

    def every(self, kind: str) -> str:
        return self.of("+", kind)


def device_level(subscription: str) -> int | None:
    """Which level of a matching topic names the device: that of the last +.

    With no +, the payload must name it.

    >>> device_level("site/+/phones/+/accel")
    3
    """
    levels = subscription.split("/")
    names = set(levels) - {"+", "#"}
    has_bad_name = any(NOT_IN_A_LEVEL.search(name) for name in names)
    if not subscription or "#" in levels[:-1] or has_bad_name:
        raise StreamerError(
            f"{subscription!r} is not a topic: put a lone + where it names the device"
        )
    wildcards = [place for place, level in enumerate(levels) if level == "+"]
    return max(wildcards, default=None)
