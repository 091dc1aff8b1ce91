"""Makes sense of a message's stamps: those that are text, and those that count from 1970."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from streamer.core.limits import EARLIEST_UTC
from streamer.errors import StreamerError
from streamer.formats.payloads.readings import Stated
from streamer.formats.units.timebase import TICKS
from streamer.formats.wallclock import is_utc

# A time with no zone counts from here, so that it is not taken for UTC.
LOCAL_ORIGIN = datetime(2020, 1, 1)
LOCAL_ORIGIN_S = LOCAL_ORIGIN.replace(tzinfo=UTC).timestamp()
MAX_STAMP_CHARACTERS = 40
FINER_UNITS = {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


def from_text(text: str, stated: Stated) -> tuple[float, Stated]:
    """The stamp as a number, and what its form says of its unit.

    >>> from_text("2024-03-14T10:15:20.5+01:00", Stated())[0], from_text("5020", Stated())[0]
    (1710407720.5, 5020.0)
    """
    with suppress(ValueError, OverflowError):
        if ":" not in text:
            return float(text), stated
        moment = _moment(text.strip())
        if moment.tzinfo:
            return moment.timestamp(), Stated("s", stated.unit, stated.rate, stated.linear)
        seconds = (moment - LOCAL_ORIGIN).total_seconds()
        return seconds, Stated("s", stated.unit, stated.rate, stated.linear, local=True)
    raise StreamerError(
        f"its time is {text[:MAX_STAMP_CHARACTERS]!r}: "
        "send a number, or text such as 2024-01-31T08:00:00.25Z"
    )


def from_texts(stamps: list[Any], stated: Stated) -> tuple[list[Any], Stated]:
    numbers = []
    restated = stated
    for stamp in stamps:
        if type(stamp) is str:
            stamp, restated = from_text(stamp, stated)
        numbers.append(stamp)
    return numbers, restated


def unit_since_1970(stamp: float) -> str | None:
    """The unit in which the stamp is a likely UTC, if there is one.

    >>> unit_since_1970(1.7e12), unit_since_1970(5020)
    ('ms', None)
    """
    if stamp < EARLIEST_UTC:
        return None
    for unit in "s", "ms", "us", "ns":
        if is_utc(stamp / TICKS[unit]):
            return unit
    return None


def _moment(text: str) -> datetime:
    if text[2:3] == ":":  # only the time of day
        text = f"{LOCAL_ORIGIN:%Y-%m-%d} {text}"
    return datetime.fromisoformat(text.replace("/", "-"))
