"""Who may ask for what."""

import base64
import re
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from streamer.access.keyring import Keyring, matches

COOKIE = "streamer"
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d*)?")
_ONLY_LOCAL = "this service answers only as localhost: start it with --lan or --public-url"
_LOGIN_NEEDED = (
    "a login is needed: `streamer pair --admin` prints yours, and `streamer pair DEVICE` a device's"
)
_ASK = {"WWW-Authenticate": 'Basic realm="streamer"'}


class Guard:
    """The check of each request. With a keyring it needs a secret; without, it must be local."""

    def __init__(self, keyring: Keyring | None, public_url: str | None = None) -> None:
        self.keyring = keyring
        self._public_host = urlsplit(public_url).netloc if public_url else None

    def check_origin(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        # Another name for this address is how a foreign page gets past the same-origin rule.
        if not self.keyring and not _LOOPBACK.fullmatch(host):
            raise HTTPException(HTTPStatus.FORBIDDEN, _ONLY_LOCAL)
        origin = request.headers.get("origin")
        if origin is None:
            return
        _, _, origin_host = origin.lower().partition("://")
        if origin_host not in (host, self._public_host):
            raise HTTPException(HTTPStatus.FORBIDDEN, "requests from other sites are refused")

    def check_login(self, request: Request, device: str | None = None) -> None:
        """The researcher's secret opens everything; a device's, only what names that `device`."""
        if not self.keyring:
            return
        secrets = self.keyring.secrets
        own = secrets.devices.get(device or "")
        for given in _secrets_given(request):
            if matches(given, secrets.admin) or matches(given, own):
                return
        raise HTTPException(HTTPStatus.UNAUTHORIZED, _LOGIN_NEEDED, _ASK)


def _secrets_given(request: Request) -> list[str]:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            _, _, value = base64.b64decode(value).decode().partition(":")
    return [value, request.query_params.get("token", ""), request.cookies.get(COOKIE, "")]
