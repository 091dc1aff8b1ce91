"""Reads a request's parts within their limits, and writes JSON replies."""

from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from streamer.core.limits import MAX_MESSAGE_BYTES
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device


def device_of(request: Request) -> str:
    return checked_device(request.path_params["device"])


def number(request: Request, name: str, low: float, high: float) -> float | None:
    """A query parameter, if it is given."""
    if name not in request.query_params:
        return None
    mistake = StreamerError(f"{name} must be a number from {low:g} to {high:g}")
    try:
        value = float(request.query_params[name])
    except ValueError:
        raise mistake from None
    if not low <= value <= high:
        raise mistake
    return value


def flag(request: Request, name: str) -> bool:
    """A query parameter that is on or off. Its name alone turns it on."""
    value = request.query_params.get(name, "0").lower()
    if value not in ("", "1", "true", "0", "false"):
        raise StreamerError(f"{name} must be 1 or 0")
    return value in ("", "1", "true")


async def limited_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    too_large = HTTPException(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"it is larger than {limit // 2**20} MiB"
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    async for data in request.stream():
        size += len(data)
        if size > limit:
            raise too_large
        yield data


async def message_body(request: Request) -> bytes:
    return b"".join([data async for data in limited_body(request, MAX_MESSAGE_BYTES)])


def json_reply(content: Any) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")
