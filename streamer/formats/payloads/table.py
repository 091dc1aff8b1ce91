"""The payload formats. To add one, write its module and give it a row in FORMATS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from streamer.errors import StreamerError
from streamer.formats.payloads import loggers, native, sensor_logger
from streamer.formats.payloads.decoder import Decoder


@dataclass(frozen=True, slots=True)
class Format:
    """One kind of payload."""

    matches: Callable[[bytes], bool]
    parse: Callable[[bytes], Any]
    """Gives the content for the decoder, or None for a sound message that holds no samples."""
    decoder: type[Decoder]
    topic: str | None = None
    """A topic that all of its devices share."""
    device_of: Callable[[Any], str | None] | None = None
    """On that topic: the device that the content names, or None if it need not name one."""
    refusal_status: int | None = None
    """The HTTP status with which its app shows a reply's text to the user."""


# The first that matches is taken.
FORMATS = [
    Format(native.is_frame, native.parse_frame, native.FrameDecoder),
    Format(
        sensor_logger.is_push,
        sensor_logger.parse_push,
        sensor_logger.PushDecoder,
        topic="sensor-logger",
        device_of=sensor_logger.device_of,
        refusal_status=499,
    ),
    Format(loggers.is_anything, loggers.parse_json, loggers.JsonDecoder),
]


def shared_topics() -> list[str]:
    return [one.topic for one in FORMATS if one.topic]


def format_of(payload: bytes) -> Format:
    for one in FORMATS:
        if one.matches(payload):
            break
    return one


def parse(payload: bytes, columns: tuple[str, ...] = ()) -> tuple[Format, Any]:
    """The payload's format and content. It needs no device, and changes nothing.

    `columns` are the user's paths of time and axes, for JSON and lines of text.
    """
    found = format_of(payload)
    try:
        if columns and found.parse is loggers.parse_json:
            return found, loggers.parse_json(payload, columns)
        return found, found.parse(payload)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StreamerError(
            f"it is neither a binary frame nor JSON of a known shape ({str(error)[:100]})"
        ) from None


def device_named(found: Format, content: Any) -> str | None:
    """Whose a message on a shared topic is. None if it holds nothing, and so is nobody's."""
    if content is None:
        return None
    device = found.device_of(content) if found.device_of else ""
    if device == "":
        raise StreamerError("it names no device: publish to the device's own topic")
    return device
