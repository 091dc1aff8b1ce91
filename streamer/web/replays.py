"""Recordings that were dropped on the page.

They are no devices: nothing of them reaches the broker, a worker, a sink or the history.
"""

import asyncio
import itertools
import os
import re
import secrets
import tempfile
import time
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from streamer.core.limits import MAX_RATE_HZ
from streamer.core.samples import Samples
from streamer.errors import StreamerError
from streamer.formats.files.confined import confined
from streamer.formats.hints import Hints
from streamer.web import uploads, views
from streamer.web.dropped import (
    MAX_RECORDINGS,
    MAX_SAMPLES,
    USE_THE_COMMAND,
    Classified,
    classify_upload,
)
from streamer.web.feed import Feed
from streamer.web.requests import flag, json_reply, limited_body, number

SPEEDS = 0.1, 1000
MAX_KEPT_SAMPLES = 2 * MAX_SAMPLES
MAX_SPANS = 600
# What the page calls each option of the commands.
FIELDS = {
    "--day-first or --month-first": "Dates",
    "--columns": "Columns",
    "--rate": "Rate",
    "--time-unit": "Unit of time",
    "--unit": "Unit",
}
_OPTION = re.compile("|".join(FIELDS))


class Replay:
    """A classified recording, whose predictions are shown as time passes."""

    def __init__(self, name: str, recording: Classified, speed: float) -> None:
        self.id = secrets.token_hex(8)
        self.name = name
        self.recording = recording
        self._speed = speed
        self._began = time.monotonic()

    def frame(self, modes: list[str]) -> dict[str, Any]:
        """What changes as it plays. Gaps in the recording take no time."""
        recording = self.recording
        count = len(recording.ends)
        due = (time.monotonic() - self._began) * self._speed / recording.hop
        place = min(int(due), count - 1)
        so_far = recording.modes[: place + 1]
        step = count // MAX_SPANS + 1
        changes = step * np.flatnonzero(np.diff(so_far[::step], prepend=-1))
        shares = recording.probabilities[place].tolist()
        end = recording.ends[place]
        recent = slice(max(end - int(views.TRACE_S * MAX_RATE_HZ), 0), end)
        t, xyz = recording.samples
        return {
            "playing": place < count - 1,
            "played": (place + 1) * recording.hop,
            "seconds": count * recording.hop,
            "mode": modes[so_far[-1]],
            "confidence": round(shares[so_far[-1]], 4),
            "probabilities": dict(zip(modes, shares, strict=True)),
            "ribbon": [(int(at) * recording.hop, modes[so_far[at]]) for at in changes],
            "trace": views.trace([Samples(t[recent], xyz[recent])]),
        }


class ReplayRoutes:
    """The handlers under /api/replays. The newest replays are kept, in memory only."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._replays: dict[str, Replay] = {}
        self._reading = asyncio.Lock()  # one at a time bounds the memory

    async def add(self, request: Request) -> Response:
        query = request.query_params
        speed = number(request, "speed", *SPEEDS) or 1
        members = uploads.members_of(query.getlist("name"), query.getlist("size"))
        async with self._reading:
            with tempfile.TemporaryDirectory() as folder:
                body = limited_body(request, uploads.MAX_UPLOAD_BYTES)
                try:
                    path = await uploads.save(members, body, Path(folder))
                    work = partial(classify_upload, self._feed.model_file, _hints(request))
                    outcome = await asyncio.to_thread(confined, work, path, USE_THE_COMMAND)
                except StreamerError as error:
                    raise StreamerError(_for_the_page(str(error), folder)) from None
        failures = [_for_the_page(text, folder) for text in outcome.failures]
        if not outcome.recordings:
            raise StreamerError("\n".join(failures))
        added = [self._keep(recording, speed).id for recording in outcome.recordings]
        return json_reply({"added": added, "failures": failures})

    async def replays(self, request: Request) -> Response:
        listed = [{"id": one.id, "name": one.name} for one in self._replays.values()]
        return json_reply({"replays": listed, "modes": views.modes(self._feed.families)})

    async def detail(self, request: Request) -> Response:
        replay = self._named_by(request)
        recording = replay.recording
        results = {"name": replay.name, "legs": recording.legs(), "warnings": recording.warnings}
        return json_reply(results | replay.frame(list(self._feed.families)))

    async def legs(self, request: Request) -> Response:
        replay = self._named_by(request)
        file = quote(f"{replay.name}-legs.csv", safe="")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{file}"}
        return Response(replay.recording.diary, headers=headers, media_type="text/csv")

    async def remove(self, request: Request) -> Response:
        self._replays.pop(request.path_params["replay"], None)
        return Response(status_code=HTTPStatus.NO_CONTENT)

    def _named_by(self, request: Request) -> Replay:
        if replay := self._replays.get(request.path_params["replay"]):
            return replay
        raise HTTPException(HTTPStatus.NOT_FOUND, "this replay is gone: drop its file again")

    def _keep(self, recording: Classified, speed: float) -> Replay:
        used = {one.name for one in self._replays.values()}
        numbered = (f"{recording.name} ({copy})" for copy in itertools.count(2))
        name = next(one for one in itertools.chain([recording.name], numbered) if one not in used)
        replay = Replay(name, recording, speed)
        self._replays[replay.id] = replay
        while len(self._replays) > MAX_RECORDINGS or self._kept_samples() > MAX_KEPT_SAMPLES:
            del self._replays[next(iter(self._replays))]
        return replay

    def _kept_samples(self) -> int:
        return sum(len(one.recording.samples.t) for one in self._replays.values())


def _hints(request: Request) -> Hints:
    query = request.query_params
    return Hints.parse(
        unit=query.get("unit"),
        time_unit=query.get("time_unit"),
        rate=query.get("rate") or None,
        columns=query.get("columns") or None,
        day_first=flag(request, "day_first") if query.get("day_first") else None,
    )


def _for_the_page(error: str, folder: str) -> str:
    """With the page's fields in place of options, and no path of this machine."""
    error = error.replace(folder + os.sep, "").replace(": check the path", "")
    return _OPTION.sub(lambda option: f"“{FIELDS[option[0]]}”", error)
