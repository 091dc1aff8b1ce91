"""The plain page that a phone scans first. It explains the warning of the HTTPS page."""

from pathlib import Path
from urllib.parse import urlsplit

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from streamer.access.pairing import Endpoints, origin
from streamer.formats.device_ids import plain_name

PAGE = Path(__file__).with_name("start.html")


class StartPage:
    """It needs no login: the secret stays in the address's fragment, which is never sent."""

    def __init__(self, endpoints: Endpoints) -> None:
        self._endpoints = endpoints
        self._template = jinja2.Template(PAGE.read_text("utf-8"), autoescape=True)

    async def show(self, request: Request) -> Response:
        device = plain_name(request.path_params["device"])
        endpoints = self._endpoints
        host = request.url.hostname
        if endpoints.https and host:
            # The address at which the phone found this page is one that it can reach.
            https = origin("https", host, urlsplit(endpoints.https).port or 443)
            endpoints = endpoints._replace(https=https)
        page = endpoints.page(device, None)
        return HTMLResponse(self._template.render(device=device, page=page, host=host))
