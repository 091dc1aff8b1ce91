"""The messages in which changes travel to a dashboard's history.

{"format": 1, "source": "<the sender's file>", "changes": [[<stamp>, <change>], ...]}
"""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from streamer.core.limits import LATEST_UTC
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device
from streamer.formats.payloads.labels import MAX_MODE_LENGTH
from streamer.formats.wallclock import DAY_S
from streamer.storage.history.stamps import PER_SECOND, Stamped, next_stamp
from streamer.timeline.changes import Change, Checkpoint, Classified, Labelled, Revised
from streamer.timeline.entries import DiaryLeg
from streamer.timeline.spans import Span, Spanned
from streamer.versioned import decode_versioned

KIND = "history"  # the last level of the topic
FORMAT = 1
MAX_BYTES = 120_000  # AWS IoT takes 128 kB
ENTRIES_IN_A_PIECE = 100
_ROOM = MAX_BYTES - 200  # for the changes
_FIX = "only `streamer run` should publish there"

_encode = msgspec.json.Encoder().encode
_decode_stamped = msgspec.json.Decoder(Stamped).decode


class _Message(msgspec.Struct):
    format: int
    source: str
    changes: list[msgspec.Raw]


class Received(NamedTuple):
    """The sound changes of a message, and what was wrong with the others."""

    source: str
    changes: list[Stamped]
    faults: list[str]


def encode_changes(changes: Iterable[Change], source: str = "") -> Iterator[bytes]:
    """As few messages as hold them. `source` names the file in which they are already."""
    batch: list[msgspec.Raw] = []
    size = 0
    for text in _stamped(changes):
        if batch and size + len(text) > _ROOM:
            yield _encode(_Message(FORMAT, source, batch))
            batch = []
            size = 0
        batch.append(msgspec.Raw(text))
        size += len(text) + 1
    if batch:
        yield _encode(_Message(FORMAT, source, batch))


def decode_changes(payload: bytes) -> Received:
    try:
        message = decode_versioned(payload, _Message, FORMAT, "the message", _FIX)
    except StreamerError as error:
        return Received("", [], [str(error)])
    received = Received(message.source, [], [])
    for text in message.changes:
        try:
            stamp, change = _decode_stamped(text)
            _check_stamp(stamp)
            received.changes.append((stamp, _checked(change)))
        except (StreamerError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            received.faults.append(str(error))
    return received


def _stamped(changes: Iterable[Change]) -> Iterator[bytes]:
    for change in changes:
        text = _encode((next_stamp(), change))
        if len(text) <= _ROOM:
            yield text
        else:
            yield from (_encode((next_stamp(), piece)) for piece in _pieces(change))


def _pieces(change: Change) -> Iterator[Change]:
    """Smaller changes that together do the same."""
    device = change.device
    if isinstance(change, Classified):
        yield from (Classified(device, legs=legs) for legs in _chunks(change.legs))
        yield from (Classified(device, holes=holes) for holes in _chunks(change.holes))
    elif isinstance(change, Revised):  # the samples go first, since they clear their time of legs
        yield from (Revised(device, [], samples) for samples in _chunks(change.samples))
        yield from (Revised(device, legs, []) for legs in _chunks(change.legs))
    else:
        yield change


def _chunks(entries: list[Spanned]) -> Iterator[list[Spanned]]:
    for first in range(0, len(entries), ENTRIES_IN_A_PIECE):
        yield entries[first : first + ENTRIES_IN_A_PIECE]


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


def _unless_empty(span: Spanned | None) -> Spanned | None:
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
