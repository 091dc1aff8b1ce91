"""The researcher's cookie: signing in by the link, signing out, and changing the secret."""

from http import HTTPStatus

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from streamer.access.keyring import Keyring, matches
from streamer.errors import StreamerError
from streamer.web.guard import COOKIE
from streamer.web.requests import json_reply


class SessionRoutes:
    """The handlers that set or clear the cookie. With no keyring there is none."""

    def __init__(self, keyring: Keyring | None, public_url: str | None) -> None:
        self._keyring = keyring
        self._is_behind_https = bool(public_url and public_url.startswith("https"))

    def sign_in(self, token: str) -> Response:
        """The secret is moved out of the address bar. A wrong one leaves the cookie as it is."""
        response = RedirectResponse("/", HTTPStatus.SEE_OTHER)
        if self._keyring and matches(token, self._keyring.secrets.admin):
            self._set_cookie(response, token)
        return response

    async def describe(self, request: Request) -> Response:
        return json_reply({"logins": self._keyring is not None})

    async def sign_out(self, request: Request) -> Response:
        response = Response(status_code=HTTPStatus.NO_CONTENT)
        response.delete_cookie(COOKIE)
        return response

    async def change_secret(self, request: Request) -> Response:
        """Only the browser that asks stays signed in."""
        if not self._keyring:
            raise StreamerError("this service has no logins: start it with --lan or --public-url")
        secret = await run_in_threadpool(self._keyring.change_admin_secret)
        response = json_reply({"secret": secret})
        self._set_cookie(response, secret)
        return response

    def _set_cookie(self, response: Response, secret: str) -> None:
        # With --lan the host also serves plain HTTP, which could not replace a secure cookie.
        secure = self._is_behind_https
        response.set_cookie(COOKIE, secret, httponly=True, samesite="lax", secure=secure)
