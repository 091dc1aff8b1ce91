"""The messages in which changes travel to a dashboard's history.

{"format": 1, "changes": [[<stamp>, <change>], ...], "erasures": [[<stamp>, <digest>], ...],
 "place": {"source": <the sender's file>, "salt": <its salt>, "numbers": [<after>, <until>],
           "part": 0, "parts": 1}}
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, NamedTuple

import msgspec

from streamer.core.limits import LATEST_UTC
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device
from streamer.formats.payloads.labels import MAX_MODE_LENGTH
from streamer.formats.wallclock import DAY_S
from streamer.storage.history.database import Database
from streamer.storage.history.pages import Erasure, Page
from streamer.storage.history.stamps import PER_SECOND, Stamped, next_stamp
from streamer.timeline.changes import Change, Checkpoint, Classified, Labelled, Revised
from streamer.timeline.entries import DiaryLeg
from streamer.timeline.spans import Span
from streamer.versioned import decode_versioned

KIND = "history"  # the last level of the topic
FORMAT = 1
MAX_BYTES = 120_000  # AWS IoT takes 128 kB
ERASURES_IN_A_MESSAGE = 1000
_ROOM = MAX_BYTES - 400  # for the changes
_FIX = "only `streamer run` should publish there"

_encode = msgspec.json.Encoder().encode
_decode_stamped = msgspec.json.Decoder(Stamped).decode


Number = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class Place(msgspec.Struct):
    """Which part of which page a message is."""

    source: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16}\Z")]
    salt: str
    numbers: tuple[Number, Number]
    part: int
    parts: int

    def __post_init__(self) -> None:
        after, until = self.numbers
        if after > until:
            raise ValueError("its numbers run backwards")


class _Message(msgspec.Struct, omit_defaults=True):
    format: int
    changes: list[msgspec.Raw]
    erasures: list[Erasure] = []
    place: Place | None = None


class Received(NamedTuple):
    """The sound content of a message, and what was wrong with the rest."""

    place: Place | None
    changes: list[Stamped]
    erasures: list[Erasure]
    faults: list[str]


def encode_changes(changes: Iterable[Change]) -> bytes:
    """One message, for a few changes that are in no file."""
    texts = [msgspec.Raw(_encode((next_stamp(), change))) for change in changes]
    return _encode(_Message(FORMAT, texts))


def encode_page(page: Page, database: Database) -> Iterator[bytes]:
    """At least one message, and none over `MAX_BYTES`."""
    messages = [
        _Message(FORMAT, [], page.erasures[first : first + ERASURES_IN_A_MESSAGE])
        for first in range(0, len(page.erasures), ERASURES_IN_A_MESSAGE)
    ]
    messages += [_Message(FORMAT, batch) for batch in _batches(page.changes)]
    messages = messages or [_Message(FORMAT, [])]
    for part, message in enumerate(messages):
        message.place = Place(database.identity, database.salt, page.numbers, part, len(messages))
        yield _encode(message)


def decode_changes(payload: bytes) -> Received:
    try:
        message = decode_versioned(payload, _Message, FORMAT, "the message", _FIX)
    except StreamerError as error:
        return Received(None, [], [], [str(error)])
    received = Received(message.place, [], [], [])
    for text in message.changes:
        with _noting(received.faults):
            stamp, change = _decode_stamped(text)
            _check_stamp(stamp)
            received.changes.append((stamp, _checked(change)))
    for erasure in message.erasures:
        with _noting(received.faults):
            _check_stamp(erasure.stamp)
            received.erasures.append(erasure)
    return received


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except (StreamerError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        faults.append(str(error))


def _batches(changes: Iterable[Stamped]) -> Iterator[list[msgspec.Raw]]:
    batch: list[msgspec.Raw] = []
    size = 0
    for text in map(_encode, changes):
        if batch and size + len(text) > _ROOM:
            yield batch
            batch = []
            size = 0
        batch.append(msgspec.Raw(text))
        size += len(text) + 1
    if batch:
        yield batch


def _check_stamp(stamp: int) -> None:
    """One far ahead would keep every later change out."""
    if not 0 < stamp < (time.time() + DAY_S) * PER_SECOND:
        raise StreamerError("its time is over a day ahead, or before 1970: check the clocks")


def _checked(change: Change) -> Change:
    checked_device(change.device)
    match change:
        case Checkpoint():
            _check_times(change.heard)
            _check_entries(filter(None, [change.leg, change.hole]))
            change.leg = _unless_empty(change.leg)
            change.hole = _unless_empty(change.hole)
        case Classified():
            _check_entries([*change.legs, *change.holes])
        case Revised():
            _check_entries([*change.legs, *change.samples])
        case Labelled(label=label):
            _check_times(label.start, label.until or label.start)
            if len(label.mode) > MAX_MODE_LENGTH or not label.mode.isprintable():
                raise StreamerError(f"a label is too long, or is not printable: {_FIX}")
    return change


def _unless_empty[Spanned: Span](span: Spanned | None) -> Spanned | None:
    return span if span and span.seconds > 0 else None


def _check_entries(entries: Iterable[Span]) -> None:
    for entry in entries:
        _check_times(entry.start, entry.end)
        if isinstance(entry, DiaryLeg):
            _check_times(entry.start - entry.offset, limit=2.0**64)
            if not 0 <= round(entry.confidence, 3) <= 1 or not 0 <= round(entry.coverage, 3) <= 1:
                raise StreamerError(f"a leg's confidence or coverage is not a share: {_FIX}")


def _check_times(*times: float, limit: float = 2 * LATEST_UTC) -> None:
    if not all(abs(one) <= limit for one in times):
        raise StreamerError(f"a time is out of range: {_FIX}")
