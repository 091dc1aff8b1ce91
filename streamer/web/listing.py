"""The list of devices."""

import heapq
from collections import Counter
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from streamer.sinks.fleet import Fleet
from streamer.web import views
from streamer.web.feed import Feed
from streamer.web.requests import json_reply, number

MAX_LIMIT = 10**7


class ListRoutes:
    """The handlers of the list. The `notice` is shown at the top of the page."""

    def __init__(self, feed: Feed, notice: str) -> None:
        self._feed = feed
        self._notice = notice
        self._modes = views.modes(feed.families)

    async def devices(self, request: Request) -> Response:
        listed, _ = self._listed(request)
        return json_reply(listed)

    async def overview(self, request: Request) -> Response:
        listed, matching = self._listed(request)
        overview = {
            "devices": listed,
            "matching": matching,
            "totals": totals(self._feed.fleet),
            "modes": self._modes,
            **self._feed.condition(),
            "notice": self._notice,
        }
        return json_reply(overview)

    def _listed(self, request: Request) -> tuple[list[dict[str, Any]], int]:
        search = request.query_params.get("search", "")
        limit = number(request, "limit", 0, MAX_LIMIT)
        return devices(self._feed.fleet, search, None if limit is None else int(limit))


def devices(fleet: Fleet, search: str, limit: int | None) -> tuple[list[dict[str, Any]], int]:
    """Some of the devices whose id, mode or state holds `search`, and how many there are."""
    found = fleet.views.copy()
    search = search.strip().lower()
    if search:
        found = {
            name: view
            for name, view in found.items()
            if search in name.lower() or search == views.mode_or_state(view)
        }
    names = sorted(found) if limit is None else heapq.nsmallest(limit, found)
    return [views.summary(name, found[name]) for name in names], len(found)


def totals(fleet: Fleet) -> dict[str, int]:
    """Live devices by mode, and the others by state."""
    return Counter(map(views.mode_or_state, list(fleet.views.values())))
