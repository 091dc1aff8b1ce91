"""The routes, and who may use each."""

import mimetypes
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from http import HTTPStatus
from pathlib import Path

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from streamer.access.pairing import Endpoints
from streamer.errors import StreamerError
from streamer.web.corrections import CorrectionRoutes
from streamer.web.devices import DeviceRoutes
from streamer.web.diaries import FILES, DiaryRoutes
from streamer.web.feed import Feed
from streamer.web.guard import Guard
from streamer.web.ingest import IngestRoutes
from streamer.web.listing import ListRoutes
from streamer.web.pair import PairRoutes
from streamer.web.replays import ReplayRoutes
from streamer.web.session import SessionRoutes
from streamer.web.start import StartPage

STATIC = Path(__file__).with_name("static")
# Windows' registry may give others, and a browser then refuses the scripts and the styles.
MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handler = Callable[[Request], Awaitable[Response]]


class Access(Enum):
    """Who may use a route, where there are logins."""

    RESEARCHER = auto()
    DEVICE = auto()  # that the path names, and the researcher
    ANYONE = auto()


def make_app(
    feed: Feed, guard: Guard, endpoints: Endpoints, metrics: CollectorRegistry, notice: str
) -> Starlette:
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    ingest = IngestRoutes(feed)
    devices = DeviceRoutes(feed, endpoints, notice, guard.keyring)
    listing = ListRoutes(feed, guard.keyring, notice)
    replays = ReplayRoutes(feed)
    diaries = DiaryRoutes(feed.history)
    pair = PairRoutes(guard.keyring, endpoints, feed.families)
    session = SessionRoutes(guard.keyring, guard.public_url)
    site = _SiteRoutes(feed, metrics, session)
    table: list[tuple[str, str, Handler, Access]] = [
        ("POST", "/ingest/{device}", ingest.samples, Access.DEVICE),
        ("GET", "/", site.dashboard, Access.RESEARCHER),
        ("GET", "/api/session", session.describe, Access.RESEARCHER),
        ("DELETE", "/api/session", session.sign_out, Access.ANYONE),
        ("POST", "/api/secret", session.change_secret, Access.RESEARCHER),
        ("GET", "/api/devices", listing.devices, Access.RESEARCHER),
        ("GET", "/api/study", listing.study, Access.RESEARCHER),
        ("GET", "/api/overview", listing.overview, Access.RESEARCHER),
        ("GET", "/api/devices/{device}", devices.detail, Access.RESEARCHER),
        ("GET", "/api/devices/{device}/mode", devices.mode, Access.DEVICE),
        ("GET", "/api/devices/{device}/day", diaries.day, Access.DEVICE),
        ("POST", "/api/devices/{device}/correct", CorrectionRoutes(feed).correct, Access.DEVICE),
        ("POST", "/api/devices/{device}/label", ingest.label, Access.DEVICE),
        ("POST", "/api/devices/{device}/pair", pair.pair, Access.RESEARCHER),
        ("POST", "/api/replays", replays.add, Access.RESEARCHER),
        ("GET", "/api/replays", replays.replays, Access.RESEARCHER),
        ("GET", "/api/replays/{replay}", replays.detail, Access.RESEARCHER),
        ("GET", "/api/replays/{replay}/legs.csv", replays.legs, Access.RESEARCHER),
        ("DELETE", "/api/replays/{replay}", replays.remove, Access.RESEARCHER),
        ("GET", "/device/{device}", site.own_page, Access.DEVICE),
        ("GET", "/start/{device}", StartPage(endpoints).show, Access.ANYONE),
        ("GET", "/phyphox/{device}.phyphox", pair.experiment, Access.DEVICE),
        ("GET", "/metrics", site.metrics, Access.RESEARCHER),
        ("GET", "/healthz", site.health, Access.ANYONE),
    ]
    for name in FILES:
        table.append(("GET", f"/api/{name}", diaries.diary, Access.RESEARCHER))
        table.append(("GET", f"/api/devices/{{device}}/{name}", diaries.diary, Access.RESEARCHER))
    routes = [
        Route(path, _guarded(handler, guard, access), methods=[method])
        for method, path, handler, access in table
    ]
    return Starlette(routes=[*routes, Mount("/static", StaticFiles(directory=STATIC))])


def _guarded(handler: Handler, guard: Guard, access: Access) -> Handler:
    async def guarded(request: Request) -> Response:
        guard.check_origin(request)
        try:
            if access is Access.RESEARCHER:
                guard.check_researcher(request)
            elif access is Access.DEVICE:
                guard.check_device(request, request.path_params["device"])
        except HTTPException as error:
            response = _refusal(request, access, error)
            response.headers.update(HEADERS)
            return response
        try:
            response = await handler(request)
        except (StreamerError, ClientDisconnect) as error:
            response = PlainTextResponse(str(error), HTTPStatus.BAD_REQUEST)
        response.headers.update(HEADERS)
        return response

    return guarded


def _refusal(request: Request, access: Access, error: HTTPException) -> Response:
    """A page for someone who has opened a link, and a line of text for a program."""
    if "text/html" not in request.headers.get("accept", ""):
        return PlainTextResponse(error.detail, error.status_code, error.headers)
    if error.status_code == HTTPStatus.GONE:
        page = "withdrawn.html"
    elif access is Access.DEVICE:
        page = "wrong-link.html"
    else:
        page = "sign-in.html"
    return HTMLResponse((STATIC / page).read_bytes(), error.status_code, error.headers)


class _SiteRoutes:
    def __init__(self, feed: Feed, metrics: CollectorRegistry, session: SessionRoutes) -> None:
        self._feed = feed
        self._metrics = metrics
        self._session = session

    async def dashboard(self, request: Request) -> Response:
        if token := request.query_params.get("token"):
            return self._session.sign_in(token)
        return FileResponse(STATIC / "index.html")

    async def own_page(self, request: Request) -> Response:
        return FileResponse(STATIC / "device.html")

    async def metrics(self, request: Request) -> Response:
        text = await run_in_threadpool(generate_latest, self._metrics)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    async def health(self, request: Request) -> Response:
        if problems := self._feed.problems():
            return PlainTextResponse("\n".join(problems) + "\n", HTTPStatus.SERVICE_UNAVAILABLE)
        return PlainTextResponse("ok\n")
