"""Takes a correction: labels for spans that have passed. The reply says how to undo it."""

import asyncio
import time
from collections.abc import Sequence
from http import HTTPStatus
from typing import Annotated

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from streamer.errors import StreamerError
from streamer.formats.payloads.labels import parse_label
from streamer.storage.history.reader import History
from streamer.timeline.entries import LabelSpan
from streamer.timeline.spans import SHORTEST_S, overlaid, within
from streamer.web.feed import Feed
from streamer.web.ingest import rejected
from streamer.web.requests import device_of, json_reply, message_body

MAX_SPANS = 1000
PATIENCE_S = 5.0  # less than a page waits for its reply
LOOK_S = 0.1
_EXAMPLE = 'a correction looks like [{"mode": "bus", "utc": 1798876812, "until_utc": 1798877231}]'


class _Sent(msgspec.Struct):
    mode: str | None
    utc: float
    until_utc: float


_decode = msgspec.json.Decoder(
    Annotated[list[_Sent], msgspec.Meta(min_length=1, max_length=MAX_SPANS)]
).decode


class CorrectionRoutes:
    """The handler. It replies once the history has the labels, or says that it has not."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    async def correct(self, request: Request) -> Response:
        device = device_of(request)
        wanted = _parse(await message_body(request))
        before = await run_in_threadpool(_held, self._feed.history, device, wanted)
        for span in wanted:
            payload = msgspec.json.encode(_as_sent(span))
            if rejection := await self._feed.send_label(device, payload):
                return rejected(rejection)
        stored = await self._is_stored(device, wanted)
        return json_reply({"stored": stored, "undo": [_as_sent(span) for span in before]})

    async def _is_stored(self, device: str, wanted: Sequence[LabelSpan]) -> bool:
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            await asyncio.sleep(LOOK_S)
            if _agree(await run_in_threadpool(_held, self._feed.history, device, wanted), wanted):
                return True
        return False


def _parse(body: bytes) -> list[LabelSpan]:
    """All are checked before any is sent. The mode is empty where labels are to be removed."""
    try:
        labels = _decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StreamerError(f"{_EXAMPLE} ({error})") from None
    spans: list[LabelSpan] = []
    for sent in sorted(labels, key=lambda sent: sent.utc):
        mode = parse_label(msgspec.json.encode(sent)).mode
        span = LabelSpan(round(sent.utc, 3), round(sent.until_utc, 3), mode)
        if spans and span.start < spans[-1].end:
            raise StreamerError("the spans of a correction overlap: give each moment one mode")
        spans.append(span)
    return spans


def _held(history: History, device: str, spans: Sequence[LabelSpan]) -> list[LabelSpan]:
    """What the labels say of the spans' time. The mode is empty where they say nothing."""
    with history.database.explaining():
        if device not in history:
            raise HTTPException(HTTPStatus.NOT_FOUND, "this device has no days to correct")
        labels = history.timeline(device, spans[0].start, spans[-1].end).labels
    said = [piece for span in spans for piece in within(labels, span.start, span.end)]
    return overlaid([LabelSpan(span.start, span.end, "") for span in spans], said)


def _agree(held: Sequence[LabelSpan], wanted: Sequence[LabelSpan]) -> bool:
    return all(
        piece.mode == span.mode or piece.seconds < SHORTEST_S
        for span in wanted
        for piece in within(held, span.start, span.end)
    )


def _as_sent(span: LabelSpan) -> _Sent:
    return _Sent(span.mode or None, span.start, span.end)
