"""Opens the web port, for `run`, `demo` and `dashboard`."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamer.access.keyring import Keyring
from streamer.access.pairing import Endpoints, lan_address, parse_public_url
from streamer.server.settings import ALL_INTERFACES, WebSettings
from streamer.storage.withdrawals import Withdrawals
from streamer.web.app import make_app
from streamer.web.feed import Feed
from streamer.web.guard import Guard
from streamer.web.metrics import make_metrics
from streamer.web.thread import listen, serving
from streamer.worker.consumer import Consumer

log = logging.getLogger(__name__)


class WebPort:
    """The port of the pages. It is taken at once, so that a mistake shows before more starts."""

    def __init__(self, settings: WebSettings, state: Path) -> None:
        self._public_url = None
        if settings.public_url:
            self._public_url = parse_public_url(settings.public_url)
        self.keyring = Keyring(state) if settings.needs_logins else None
        self._withdrawals = Withdrawals(state)
        self._listener = listen(settings.listen_on, settings.web_port)
        self.url = self._public_url or self._own_url(settings.listen_on)

    @contextmanager
    def serving(
        self,
        feed: Feed,
        endpoints: Endpoints,
        consumer: Consumer | None = None,
        notice: str = "",
    ) -> Iterator[None]:
        guard = Guard(self.keyring, self._withdrawals, self._public_url)
        app = make_app(feed, guard, endpoints, make_metrics(feed.fleet, consumer), notice)
        with serving(app, self._listener, each_second=feed.drop_unviewed):
            self._log_url()
            yield

    def _own_url(self, host: str) -> str:
        if host in (ALL_INTERFACES, "::"):
            host = lan_address()
        if ":" in host:
            host = f"[{host}]"
        return f"http://{host}:{self._listener.getsockname()[1]}"

    def _log_url(self) -> None:
        if not self.keyring:
            log.info("Dashboard: %s", self.url)
        elif sys.stderr.isatty():
            log.info("Dashboard: %s/?token=%s", self.url, self.keyring.secrets.admin)
        else:  # a log is no place for a secret
            log.info("Dashboard: %s (`streamer pair --admin` prints the login)", self.url)
