"""Who may ask for what."""

import base64
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from streamer.access.keyring import Keyring, matches

COOKIE = "streamer"
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_ASK = {"WWW-Authenticate": 'Basic realm="streamer"'}


class Guard:
    """With a keyring every request needs a secret. Without, only pages on this machine are served."""

    def __init__(self, keyring: Keyring | None, public_url: str | None = None) -> None:
        self.keyring = keyring
        self._public_host = urlsplit(public_url).netloc if public_url else None

    def check_origin(self, request: Request) -> None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        # Another name for this address is how a foreign page gets past the browser's same-origin rule.
        name = (
            host
            if host.endswith("]")
            else host.partition(":")[0]
            if host[:1] != "["
            else host.rpartition(":")[0]
        )
        if not self.keyring and name not in _LOOPBACK_NAMES:
            raise HTTPException(
                403, "this service answers only as localhost: start it with --lan or --public-url"
            )
        if origin is not None and origin.lower().partition("://")[2] not in (
            host,
            self._public_host,
        ):
            raise HTTPException(403, "requests from other sites are refused")

    def check_login(self, request: Request, device: str | None = None) -> None:
        """The researcher's secret opens everything; a device's, only what names that `device`."""
        if self.keyring:
            secrets = self.keyring.secrets
            own = secrets.devices.get(device or "")
            if not any(
                matches(given, secrets.admin) or matches(given, own)
                for given in _secrets_given(request)
            ):
                raise HTTPException(
                    401,
                    "a login is needed: `streamer pair --admin` prints yours, and `streamer pair DEVICE` a device's",
                    _ASK,
                )


def _secrets_given(request: Request) -> list[str]:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            value = base64.b64decode(value).decode().partition(":")[2]
    return [value, request.query_params.get("token", ""), request.cookies.get(COOKIE, "")]
