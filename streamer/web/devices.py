"""What the pages and other programs ask about devices."""

import time
from http import HTTPStatus
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from streamer.access.keyring import Keyring
from streamer.access.pairing import Endpoints
from streamer.engine.results import State
from streamer.web import recent, views
from streamer.web.feed import Feed
from streamer.web.requests import device_of, json_reply


class DeviceRoutes:
    """The handlers under /api. The `notice` is shown at the top of the page."""

    def __init__(
        self, feed: Feed, endpoints: Endpoints, notice: str, keyring: Keyring | None
    ) -> None:
        self._keyring = keyring
        self._feed = feed
        self._endpoints = endpoints
        self._notice = notice
        self._modes = views.modes(feed.families)

    async def detail(self, request: Request) -> Response:
        device = device_of(request)
        status = await self._feed.status(device)
        if status is None and not await run_in_threadpool(self._is_known, device):
            reason = f"{device} has sent nothing and is not paired. It is mistyped, or forgotten.\n"
            return PlainTextResponse(reason, HTTPStatus.NOT_FOUND)
        chart = self._feed.keep_charting(device)
        detail = views.detail(device, self._feed.view(device), status, chart)
        past = await run_in_threadpool(recent.past_of, self._feed.history, device)
        if status is None and device not in self._feed.fleet.views:
            detail |= self._last_state(past)
        detail["legs"] = past.legs(is_live=detail["state"] is State.LIVE)
        detail["problems"] = self._feed.problems()
        detail["modes"] = self._modes
        detail["notice"] = self._notice
        return json_reply(detail)

    async def mode(self, request: Request) -> Response:
        device = request.path_params["device"]
        status = await self._feed.status(device)
        current = views.current(device, self._feed.view(device), status)
        if device not in self._feed.fleet.views:
            past = await run_in_threadpool(recent.past_of, self._feed.history, device)
            current |= self._last_state(past)
        page = self._endpoints.page(device, None)
        if page.startswith("https"):
            current["secure_url"] = page
        return json_reply(current | {"modes": self._modes, "now": time.time()})

    def _is_known(self, device: str) -> bool:
        if device in self._feed.fleet.views:
            return True
        if self._keyring and device in self._keyring.secrets.devices:
            return True
        with self._feed.history.database.explaining():
            return device in self._feed.history

    def _last_state(self, past: recent.Past) -> dict[str, Any]:
        """During an outage, its silence says nothing of the phone."""
        state = past.last_state()
        if outage := self._feed.fleet.outages.of_all:
            state["reason"] = outage
        return state
