"""The routes."""

import io
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import segno
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from streamer.access.pairing import Endpoints, guides
from streamer.core.limits import MAX_MESSAGE_BYTES
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device, plain_name
from streamer.output.palette import colour
from streamer.output.tables import LegCsv
from streamer.sinks.fleet import Traveller
from streamer.web import views
from streamer.web.feed import Feed
from streamer.web.guard import COOKIE, Guard
from streamer.web.uploads import MAX_UPLOAD_BYTES, Player

HERE = Path(__file__).parent
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
SHOWN_IN_SENSOR_LOGGER = 499

Handler = Callable[[Request], Awaitable[Response]]


def _json(content: Any) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")


async def _limited(request: Request, limit: int) -> AsyncIterator[bytes]:
    refusal, size = HTTPException(413, f"it is larger than {limit // 2**20} MiB"), 0
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    async for data in request.stream():
        if (size := size + len(data)) > limit:
            raise refusal
        yield data


def _number(request: Request, name: str, low: float, high: float) -> float | None:
    try:
        if name not in request.query_params or low <= float(request.query_params[name]) <= high:
            return float(request.query_params[name]) if name in request.query_params else None
    except ValueError:
        pass
    raise StreamerError(f"{name} must be a number from {low:g} to {high:g}")


class Site:
    def __init__(
        self,
        feed: Feed,
        guard: Guard,
        endpoints: Endpoints,
        registry: CollectorRegistry,
        notice: str,
    ) -> None:
        self._feed, self._guard, self._endpoints, self._registry, self._notice = (
            feed,
            guard,
            endpoints,
            registry,
            notice,
        )
        self._player = Player(feed)
        self._experiment = jinja2.Template(
            (HERE / "phyphox.xml").read_text("utf-8"), autoescape=True
        )

    def application(self) -> Starlette:
        def route(method: str, path: str, handler: Handler, who: str = "researcher") -> Route:
            async def guarded(request: Request) -> Response:
                self._guard.check_origin(request)
                if who != "anyone":
                    self._guard.check_login(
                        request, request.path_params["device"] if who == "device" else None
                    )
                try:
                    response = await handler(request)
                except (StreamerError, ClientDisconnect) as error:
                    response = PlainTextResponse(str(error), 400)
                response.headers.update(HEADERS)
                return response

            return Route(path, guarded, methods=[method])

        return Starlette(
            routes=[
                route("POST", "/ingest/{device}", self.ingest, "device"),
                route("GET", "/", self.dashboard),
                route("GET", "/api/devices", self.devices),
                route("GET", "/api/overview", self.overview),
                route("GET", "/api/devices/{device}", self.detail),
                route("GET", "/api/devices/{device}/legs.csv", self.legs),
                route("GET", "/api/devices/{device}/mode", self.mode, "device"),
                route("POST", "/api/devices/{device}/label", self.label, "device"),
                route("POST", "/api/devices/{device}/pair", self.pair),
                route("POST", "/api/devices/{device}/replay", self.replay),
                route("DELETE", "/api/devices/{device}/replay", self.stop_replay),
                route("GET", "/device/{device}", self.own_page, "device"),
                route("GET", "/phyphox/{device}.phyphox", self.experiment, "device"),
                route("GET", "/metrics", self.metrics),
                route("GET", "/healthz", self.health, "anyone"),
                Mount("/static", StaticFiles(directory=HERE / "static")),
            ]
        )

    async def ingest(self, request: Request) -> Response:
        device, body = checked_device(request.path_params["device"]), await _whole(request)
        problem, now = await self._feed.send(device, "accel", body), self._now(device)
        refused = now["state"] == "refused"
        if (problem or refused) and b'"messageId"' in body:
            return PlainTextResponse(problem or now["reason"], SHOWN_IN_SENSOR_LOGGER)
        if problem:
            raise HTTPException(
                503 if "overloaded" in problem or "broker" in problem else 400, problem
            )
        # phyphox reads only numbers.
        modes = list(self._feed.families)
        code = -1 if refused else modes.index(now["mode"]) + 1 if now["mode"] in modes else 0
        return _json({"confidence": 0} | now | {"code": code})

    async def label(self, request: Request) -> Response:
        if problem := await self._feed.send(
            checked_device(request.path_params["device"]), "label", await _whole(request)
        ):
            raise StreamerError(problem)
        return Response(status_code=204)

    async def dashboard(self, request: Request) -> Response:
        if token := request.query_params.get(
            "token"
        ):  # moved out of the address bar and the history
            response = RedirectResponse("/", 303)
            response.set_cookie(
                COOKIE,
                token,
                httponly=True,
                samesite="lax",
                secure=self._endpoints.web.startswith("https"),
            )
            return response
        return FileResponse(HERE / "static" / "index.html")

    async def own_page(self, request: Request) -> Response:
        return FileResponse(HERE / "static" / "device.html")

    async def devices(self, request: Request) -> Response:
        return _json(self._listed(request)[0])

    async def overview(self, request: Request) -> Response:
        listed, matching = self._listed(request)
        found = {
            "devices": listed,
            "matching": matching,
            "totals": views.totals(self._feed.fleet),
            "modes": self._modes(),
        }
        return _json(found | {"problems": self._feed.problems(), "notice": self._notice})

    async def detail(self, request: Request) -> Response:
        device = checked_device(request.path_params["device"])
        traveller, closeup = self._traveller(device), self._feed.view(device)
        found = views.detail(device, traveller, await self._feed.status(device), closeup)
        return _json(
            found
            | {
                "playing": device in self._player.playing,
                "modes": self._modes(),
                "notice": self._notice,
            }
        )

    async def mode(self, request: Request) -> Response:
        return _json(self._now(request.path_params["device"]) | {"modes": self._modes()})

    async def legs(self, request: Request) -> Response:
        LegCsv(out := io.StringIO()).write(
            self._traveller(request.path_params["device"]).legs, header_anyway=True
        )
        return Response(
            out.getvalue(),
            media_type="text/csv",
            headers={"Content-Disposition": "attachment; filename=legs.csv"},
        )

    async def pair(self, request: Request) -> Response:
        device = plain_name(request.path_params["device"])
        if self._guard.keyring:
            self._guard.keyring.pair([device])
        found = [
            msgspec.structs.asdict(guide)
            | {
                "qr": guide.scan
                and segno.make(guide.scan).svg_data_uri(light="#fff", omitsize=True)
            }
            for guide in guides(self._endpoints, device, self._secret(device))
        ]
        return _json({"reachable": bool(self._guard.keyring), "guides": found})

    async def replay(self, request: Request) -> Response:
        device, name = (
            checked_device(request.path_params["device"]),
            request.query_params.get("name", ""),
        )
        await self._player.start(
            device,
            name,
            _limited(request, MAX_UPLOAD_BYTES),
            _number(request, "speed", 0.1, 1000) or 1,
        )
        return Response(status_code=204)

    async def stop_replay(self, request: Request) -> Response:
        await self._player.stop(request.path_params["device"])
        return Response(status_code=204)

    async def experiment(self, request: Request) -> Response:
        device = checked_device(request.path_params["device"])
        if self._guard.keyring and not self._secret(device):
            raise HTTPException(404, "that device is not paired: run `streamer pair` for it")
        # The address at which the phone found this file is one that it can reach.
        here = (
            self._endpoints
            if self._endpoints.web.startswith("https")
            else self._endpoints._replace(web=f"http://{request.headers.get('host')}")
        )
        address = here.url("ingest", device, self._secret(device))
        text = self._experiment.render(
            device=device, host=here.web, address=address, modes=self._feed.families
        )
        return Response(text, media_type="application/xml")

    async def metrics(self, request: Request) -> Response:
        return Response(
            await run_in_threadpool(generate_latest, self._registry), media_type=CONTENT_TYPE_LATEST
        )

    async def health(self, request: Request) -> Response:
        problems = self._feed.problems()
        return PlainTextResponse("\n".join(problems or ["ok"]) + "\n", 503 if problems else 200)

    def _traveller(self, device: str) -> Traveller:
        return self._feed.fleet.travellers.get(device) or Traveller()

    def _now(self, device: str) -> dict[str, Any]:
        found = views.summary(device, self._traveller(device))
        return {key: value for key, value in found.items() if key != "ribbon"}

    def _listed(self, request: Request) -> tuple[list[dict[str, Any]], int]:
        limit = _number(request, "limit", 0, 10**7)
        return views.devices(
            self._feed.fleet,
            request.query_params.get("search", ""),
            None if limit is None else int(limit),
        )

    def _modes(self) -> list[dict[str, str]]:
        families = self._feed.families.items()
        return [
            {"name": mode, "family": family, "colour": colour(mode)} for mode, family in families
        ]

    def _secret(self, device: str) -> str | None:
        return self._guard.keyring.secrets.devices.get(device) if self._guard.keyring else None


async def _whole(request: Request) -> bytes:
    return b"".join([data async for data in _limited(request, MAX_MESSAGE_BYTES)])
