"""Takes samples and labels over HTTP."""

from http import HTTPStatus
from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from streamer.engine.results import State
from streamer.formats.payloads.table import format_of
from streamer.service.rejection import Reason, Rejection
from streamer.web import views
from streamer.web.feed import Feed
from streamer.web.requests import device_of, json_reply, message_body

RETRY_AFTER_S = 10
# For phyphox, which reads only numbers. The modes count from 1.
REFUSED_CODE = -1
NO_MODE_CODE = 0


class IngestRoutes:
    """The handlers that devices post to."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    async def samples(self, request: Request) -> Response:
        device = device_of(request)
        payload = await message_body(request)
        answer = await self._feed.send_samples(device, payload)
        if isinstance(answer, Rejection):
            return rejected(answer, format_of(payload).refusal_status)
        now = views.current(device, self._feed.view(device))
        if now["state"] == State.REFUSED and (status := format_of(payload).refusal_status):
            return PlainTextResponse(now["reason"], status)
        counts = answer._asdict() if answer else {}
        return json_reply({"confidence": 0} | now | {"code": self._code(now)} | counts)

    async def label(self, request: Request) -> Response:
        rejection = await self._feed.send_label(device_of(request), await message_body(request))
        return rejected(rejection) if rejection else Response(status_code=HTTPStatus.NO_CONTENT)

    def _code(self, now: dict[str, Any]) -> int:
        modes = list(self._feed.families)
        if now["state"] == State.REFUSED:
            return REFUSED_CODE
        return modes.index(now["mode"]) + 1 if now["mode"] in modes else NO_MODE_CODE


def rejected(rejection: Rejection, apps_own_status: int | None = None) -> Response:
    if apps_own_status:
        return PlainTextResponse(rejection.text, apps_own_status)
    if rejection.reason is Reason.WITHDRAWN:
        return PlainTextResponse(rejection.text, HTTPStatus.GONE)
    if rejection.reason.is_temporary:
        headers = {"Retry-After": str(RETRY_AFTER_S)}
        return PlainTextResponse(rejection.text, HTTPStatus.SERVICE_UNAVAILABLE, headers)
    return PlainTextResponse(rejection.text, HTTPStatus.BAD_REQUEST)
