"""Pairs a device from the page, and serves its phyphox experiment."""

from http import HTTPStatus
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import segno
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from streamer.access.keyring import Keyring
from streamer.access.pairing import Endpoints, Guide, guides
from streamer.formats.device_ids import plain_name
from streamer.web.requests import device_of, json_reply

EXPERIMENT = Path(__file__).with_name("phyphox.xml")


class PairRoutes:
    """The handlers that tell a phone how to connect. With no keyring there are no secrets."""

    def __init__(
        self, keyring: Keyring | None, endpoints: Endpoints, families: dict[str, str]
    ) -> None:
        self._keyring = keyring
        self._endpoints = endpoints
        self._families = families
        self._experiment = jinja2.Template(EXPERIMENT.read_text("utf-8"), autoescape=True)

    async def pair(self, request: Request) -> Response:
        device = plain_name(request.path_params["device"])
        was = self._standing(device)
        if self._keyring:  # it waits for a lock and for the disk
            await run_in_threadpool(self._keyring.pair, [device])
        found = guides(self._endpoints, device, self._secret(device))
        reply = {
            "device": device,
            "was": was,
            "reachable": bool(self._keyring),
            "guides": [_with_code(one) for one in found],
        }
        return json_reply(reply)

    async def experiment(self, request: Request) -> Response:
        device = device_of(request)
        secret = self._secret(device)
        if self._keyring and not secret:
            advice = "that device is not paired: run `streamer pair` for it"
            raise HTTPException(HTTPStatus.NOT_FOUND, advice)
        endpoints = self._endpoints
        # phyphox cannot accept the service's own certificate, so it keeps the plain port.
        if not endpoints.web.startswith("https") and request.url.scheme == "http":
            # The address at which the phone found this file is one that it can reach.
            endpoints = endpoints._replace(web=f"http://{request.headers.get('host')}")
        text = self._experiment.render(
            device=device,
            host=endpoints.web,
            address=endpoints.url("ingest", device, secret),
            modes=self._families,
        )
        return Response(text, media_type="application/xml")

    def _standing(self, device: str) -> str:
        if self._secret(device):
            return "paired"
        if self._keyring and self._keyring.withdrawals.current.of(device):
            return "withdrawn"
        return "new"

    def _secret(self, device: str) -> str | None:
        return self._keyring.secrets.devices.get(device) if self._keyring else None


def _with_code(guide: Guide) -> dict[str, Any]:
    code = None
    if guide.scan:
        code = segno.make(guide.scan).svg_data_uri(light="#fff", omitsize=True)
    return msgspec.structs.asdict(guide) | {"qr": code}
