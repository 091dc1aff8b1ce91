"""Who may ask for what."""

import base64
import re
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from streamer.access.keyring import Keyring, matches
from streamer.storage.withdrawals import Withdrawals

COOKIE = "streamer"
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d*)?")
_ONLY_LOCAL = "this service answers only as localhost: start it with --lan or --public-url"
_LOGIN_NEEDED = (
    "a login is needed: `streamer pair --admin` prints yours, and `streamer pair DEVICE` a device's"
)
_WITHDRAWN = "this link was withdrawn: to take part again, ask for a new one"
# Basic would make a browser prompt at every request, and keep the password past signing out.
_ASK = {"WWW-Authenticate": 'Bearer realm="streamer"'}


class Guard:
    """The check of each request. With a keyring it needs a secret; without, it must be local."""

    def __init__(
        self, keyring: Keyring | None, withdrawals: Withdrawals, public_url: str | None = None
    ) -> None:
        self.keyring = keyring
        self.public_url = public_url
        self._withdrawals = withdrawals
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

    def check_researcher(self, request: Request) -> None:
        if not self._has_login(request):
            raise HTTPException(HTTPStatus.UNAUTHORIZED, _LOGIN_NEEDED, _ASK)

    def check_device(self, request: Request, device: str) -> None:
        """Only someone with a secret, valid or withdrawn, learns of a withdrawal."""
        withdrawn = self._withdrawals.current
        if self._has_login(request, device):
            if withdrawn.of(device):
                raise HTTPException(HTTPStatus.GONE, _WITHDRAWN)
        elif any(map(withdrawn.has_secret, _secrets_given(request))):
            raise HTTPException(HTTPStatus.GONE, _WITHDRAWN)
        else:
            raise HTTPException(HTTPStatus.UNAUTHORIZED, _LOGIN_NEEDED, _ASK)

    def _has_login(self, request: Request, device: str = "") -> bool:
        """The researcher's secret opens everything; a device's, only what names that `device`."""
        if not self.keyring:
            return True
        secrets = self.keyring.secrets
        own = secrets.devices.get(device)
        given = _secrets_given(request)
        return any(matches(one, secrets.admin) or matches(one, own) for one in given)


def _secrets_given(request: Request) -> list[str]:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            _, _, value = base64.b64decode(value).decode().partition(":")
    return [value, request.query_params.get("token", ""), request.cookies.get(COOKIE, "")]
