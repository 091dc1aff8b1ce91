"""Opens the web port, for `run`, `demo` and `dashboard`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamer.access.keyring import Keyring
from streamer.access.pairing import Endpoints, lan_address, parse_public_url
from streamer.cli.groups import WebOptions
from streamer.cli.terminal import log
from streamer.web.app import Site
from streamer.web.feed import Feed
from streamer.web.guard import Guard
from streamer.web.metrics import make_registry
from streamer.web.server import listen, serving
from streamer.worker.consumer import Consumer


class WebPort:
    """Takes the port at once, so that a mistake shows before anything else starts."""

    def __init__(self, options: WebOptions, state: Path) -> None:
        self._public_url = (
            options.public_url and parse_public_url(options.public_url)._replace(path="").geturl()
        )
        self.keyring = Keyring(state) if options.needs_logins else None
        self._listener = listen(options.listen_on, options.web_port)
        host = lan_address() if options.listen_on in ("0.0.0.0", "::") else options.listen_on
        self.port = self._listener.getsockname()[1]
        self.url = self._public_url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    @contextmanager
    def serving(
        self, feed: Feed, endpoints: Endpoints, consumer: Consumer | None = None, notice: str = ""
    ) -> Iterator[None]:
        site = Site(
            feed,
            Guard(self.keyring, self._public_url),
            endpoints,
            make_registry(feed.fleet, consumer),
            notice,
        )
        with serving(site, feed, self._listener):
            if not self.keyring:
                log.info("Dashboard: %s", self.url)
            elif sys.stderr.isatty():
                log.info("Dashboard: %s/?token=%s", self.url, self.keyring.secrets.admin)
            else:  # a log is no place for a secret
                log.info("Dashboard: %s (`streamer pair --admin` prints the login)", self.url)
            yield
