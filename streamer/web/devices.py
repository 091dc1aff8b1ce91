"""What the pages and other programs ask about devices."""

import time
from http import HTTPStatus

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from streamer.access.pairing import Endpoints
from streamer.engine.results import State
from streamer.web import recent, views
from streamer.web.feed import Feed
from streamer.web.requests import device_of, json_reply, limited_body, number
from streamer.web.uploads import MAX_UPLOAD_BYTES, UploadPlayer

SPEEDS = 0.1, 1000


class DeviceRoutes:
    """The handlers under /api. The `notice` is shown at the top of the page."""

    def __init__(self, feed: Feed, endpoints: Endpoints, notice: str) -> None:
        self._feed = feed
        self._endpoints = endpoints
        self._player = UploadPlayer(feed)
        self._notice = notice
        self._modes = views.modes(feed.families)

    async def detail(self, request: Request) -> Response:
        device = device_of(request)
        chart = self._feed.keep_charting(device)
        status = await self._feed.status(device)
        detail = views.detail(device, self._feed.view(device), status, chart)
        past = await run_in_threadpool(recent.past_of, self._feed.history, device)
        if status is None and device not in self._feed.fleet.views:
            detail |= past.last_state()
        detail["legs"] = past.legs(is_live=detail["state"] is State.LIVE)
        detail["playing"] = device in self._player.playing
        detail["modes"] = self._modes
        detail["notice"] = self._notice
        return json_reply(detail)

    async def mode(self, request: Request) -> Response:
        device = request.path_params["device"]
        status = await self._feed.status(device)
        current = views.current(device, self._feed.view(device), status)
        if device not in self._feed.fleet.views:
            past = await run_in_threadpool(recent.past_of, self._feed.history, device)
            current |= past.last_state()
        page = self._endpoints.page(device, None)
        if page.startswith("https"):
            current["secure_url"] = page
        return json_reply(current | {"modes": self._modes, "now": time.time()})

    async def replay(self, request: Request) -> Response:
        await self._player.start(
            device=device_of(request),
            name=request.query_params.get("name", ""),
            body=limited_body(request, MAX_UPLOAD_BYTES),
            speed=number(request, "speed", *SPEEDS) or 1,
        )
        return Response(status_code=HTTPStatus.NO_CONTENT)

    async def stop_replay(self, request: Request) -> Response:
        await self._player.stop(request.path_params["device"])
        return Response(status_code=HTTPStatus.NO_CONTENT)
