"""The list of devices, and the study at a glance."""

import time
from collections import Counter
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from streamer.access.keyring import Keyring
from streamer.web import views
from streamer.web.feed import Feed
from streamer.web.requests import json_reply, number
from streamer.web.roster import Roster
from streamer.web.study import Period, study_of

MAX_LIMIT = 10**7


class ListRoutes:
    """The handlers for many devices at once. The `notice` is shown at the top of the page."""

    def __init__(self, feed: Feed, keyring: Keyring | None, notice: str) -> None:
        self._feed = feed
        self._keyring = keyring
        self._notice = notice
        self._modes = views.modes(feed.families)

    async def devices(self, request: Request) -> Response:
        listed = await run_in_threadpool(self._listed, request)
        return json_reply(listed["devices"])

    async def overview(self, request: Request) -> Response:
        return self._for_page(await run_in_threadpool(self._listed, request))

    async def study(self, request: Request) -> Response:
        return self._for_page(await run_in_threadpool(self._studied, request))

    def _for_page(self, content: dict[str, Any]) -> Response:
        common = {
            "modes": self._modes,
            **self._feed.condition(),
            "notice": self._notice,
            "now": time.time(),
        }
        return json_reply(content | common)

    def _listed(self, request: Request) -> dict[str, Any]:
        roster = Roster(self._feed, self._keyring)
        names = _matching(roster, request)
        return {
            "devices": roster.rows(names[_page(request)]),
            "matching": len(names),
            "totals": Counter(roster.kinds.values()),
            "live": len(roster.live),
        }

    def _studied(self, request: Request) -> dict[str, Any]:
        asked = request.query_params
        period = Period.parse(asked.get("from"), asked.get("to"), asked.get("tz") or "UTC")
        roster = Roster(self._feed, self._keyring)
        names = _matching(roster, request)
        order = asked.get("order") or "device"
        return study_of(self._feed.history, roster, names, period, order, _page(request))


def _matching(roster: Roster, request: Request) -> list[str]:
    asked = request.query_params
    return roster.matching(asked.get("search", ""), asked.get("only", ""))


def _page(request: Request) -> slice:
    offset = int(number(request, "offset", 0, MAX_LIMIT) or 0)
    limit = number(request, "limit", 0, MAX_LIMIT)
    return slice(offset, None if limit is None else offset + int(limit))
