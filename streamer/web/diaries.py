"""The diaries of one device and of all, as CSV or JSON, and one day as the pages show it."""

import re
import time
from collections.abc import Iterator
from itertools import chain

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from streamer.core.limits import STAY_MINUTES
from streamer.diaries.sheet import DaySheet, day_sheet
from streamer.diaries.stored import stored_timelines
from streamer.diaries.table import MAX_STAY_MINUTES, Query, make_table
from streamer.diaries.times import CALENDAR, Zone, date_at, parse_date, parse_zone
from streamer.storage.history.reader import History
from streamer.web.recent import last_sampled
from streamer.web.requests import device_of, flag, json_reply, number

FILES = [f"{rows}.{form}" for rows in ("legs", "trips", "days") for form in ("csv", "json")]
# A + that was not escaped in an address arrives as a space.
_LOST_PLUS = re.compile(r"(^|(?<=\d:\d\d)|(?<=\.\d{3})|(?<=\.\d{6})) (?=\d\d:?\d\d$)")


class DiaryRoutes:
    """The handlers of FILES and of a day. A long diary is sent as it is made, off the loop."""

    def __init__(self, history: History) -> None:
        self._history = history

    async def diary(self, request: Request) -> Response:
        _, _, name = request.url.path.rpartition("/")
        rows, _, form = name.partition(".")
        query = _query(request, by=rows.removesuffix("s"))
        timelines = stored_timelines(self._history, query)
        table = await run_in_threadpool(make_table, timelines, query)
        if form == "json":
            return await _streamed(table.as_json(), "application/json")
        response = await _streamed(table.as_csv(), "text/csv")
        response.headers["Content-Disposition"] = f"attachment; filename={name}"
        return response

    async def day(self, request: Request) -> Response:
        zone = parse_zone(_time_text(request, "tz") or "UTC")
        date = request.query_params.get("date")
        return json_reply(await run_in_threadpool(self._day, device_of(request), date, zone))

    def _day(self, device: str, date: str | None, zone: Zone) -> DaySheet:
        """With no date, the device's latest day."""
        now = time.time()
        latest = date_at(min(last_sampled(self._history, device) or now, CALENDAR.end), zone)
        day = parse_date(date) if date else latest
        query = Query.parse("day", [device], day, day, zone)
        (stored,) = stored_timelines(self._history, query)
        return day_sheet(stored.timeline, query, latest, now)


async def _streamed(pieces: Iterator[str | bytes], media_type: str) -> Response:
    """The first piece is made before the reply begins, so that a failure can still be told."""
    first = await run_in_threadpool(pieces.__next__)
    return StreamingResponse(chain([first], pieces), media_type=media_type)


def _query(request: Request, by: str) -> Query:
    devices = request.query_params.getlist("device")
    if "device" in request.path_params:
        devices = [device_of(request)]
    stay = number(request, "stay", 0, MAX_STAY_MINUTES)
    return Query.parse(
        by=by,
        devices=devices,
        start=_time_text(request, "from"),
        end=_time_text(request, "to"),
        tz=_time_text(request, "tz") or "UTC",
        stay=STAY_MINUTES if stay is None else stay,
        holes=flag(request, "holes"),
    )


def _time_text(request: Request, name: str) -> str | None:
    return _LOST_PLUS.sub("+", request.query_params.get(name, "")) or None
