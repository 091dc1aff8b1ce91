"""Opens the web ports, for `run`, `demo` and `dashboard`."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from streamer.access.keyring import Keyring
from streamer.access.mosquitto import logins_writer
from streamer.access.pairing import (
    HTTPS_PORT,
    WEB_PORT,
    Endpoints,
    lan_address,
    origin,
    parse_public_url,
)
from streamer.server.ports import Ports
from streamer.server.settings import ALL_INTERFACES, DEFAULT_PREFIX, WebSettings
from streamer.storage.state import logins_folder
from streamer.storage.withdrawals import Withdrawals
from streamer.web.app import make_app
from streamer.web.feed import Feed
from streamer.web.guard import Guard
from streamer.web.metrics import make_metrics
from streamer.web.thread import Door, serving
from streamer.worker.consumer import Consumer

log = logging.getLogger(__name__)


class WebPort:
    """The ports of the pages. They are taken at once, so that a mistake shows early."""

    def __init__(
        self,
        settings: WebSettings,
        state: Path,
        service: str = "demo",
        prefix: str = DEFAULT_PREFIX,
    ) -> None:
        self.public_url = None
        if settings.public_url:
            self.public_url = parse_public_url(settings.public_url)
        share = logins_writer(logins_folder(state, settings.mosquitto), prefix)
        self.keyring = Keyring(state, share) if settings.needs_logins else None
        self._withdrawals = Withdrawals(state)
        self._ports = Ports(service, self.keyring, settings.listen_on)
        plain = Door(self._ports.listen("--web-port", settings.web_port, WEB_PORT))
        self._doors = [plain]
        self.url = self.public_url or origin("http", _own_host(settings.listen_on), plain.port)
        self.https_url = None
        if settings.lan and not self.url.startswith("https"):
            self.https_url = self._open_https(settings.https_port, state)

    @contextmanager
    def serving(
        self,
        feed: Feed,
        endpoints: Endpoints,
        consumer: Consumer | None = None,
        notice: str = "",
    ) -> Iterator[None]:
        guard = Guard(self.keyring, self._withdrawals, self.public_url)
        metrics = make_metrics(feed.fleet, consumer)
        app = make_app(feed, guard, endpoints, metrics, notice)
        self._ports.remember()
        with serving(app, self._doors, each_second=feed.each_second):
            self._log_urls()
            yield

    def _open_https(self, port: int | None, state: Path) -> str:
        from streamer.access.certificate import kept_certificate  # only --lan needs its library

        host = urlsplit(self.url).hostname or ""
        listener = self._ports.listen("--https-port", port, HTTPS_PORT)
        door = Door(listener, kept_certificate(state, host))
        self._doors.append(door)
        return origin("https", host, door.port)

    def _log_urls(self) -> None:
        if self.https_url:
            log.info("HTTPS, for phones' browsers: %s", self.https_url)
        if not self.keyring:
            log.info("Dashboard: %s", self.url)
        elif sys.stderr.isatty():
            log.info("Dashboard: %s/?token=%s", self.url, self.keyring.secrets.admin)
        else:  # a log is no place for a secret
            log.info("Dashboard: %s (`streamer pair --admin` prints the login)", self.url)


def _own_host(listen_on: str) -> str:
    return lan_address() if listen_on in (ALL_INTERFACES, "::") else listen_on
