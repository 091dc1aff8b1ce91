"""Runs the site on a thread of its own."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from streamer.errors import StreamerError
from streamer.web.app import Site
from streamer.web.feed import Feed

WEB_PORT = 8000
MAX_CONNECTIONS = 700  # leaves room under the usual limit of 1,024 open files

log = logging.getLogger(__name__)


def listen(host: str, port: int | None) -> socket.socket:
    """On `port`; or else on the usual one or, if that is taken, on any."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in (WEB_PORT, 0) if port is None else (port,):
        try:
            listener = socket.create_server((host, candidate), family=family, backlog=1024)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise StreamerError(
        f"cannot serve the page on {host}, port {port} ({cause}): choose another --web-port"
    )


@contextmanager
def serving(site: Site, feed: Feed, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        site.application(),
        log_config=None,
        access_log=False,  # addresses hold secrets
        log_level="error",
        lifespan="off",
        ws="none",
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)

    async def serve() -> None:
        task = asyncio.create_task(server.serve([listener]))
        while not (await asyncio.wait([task], timeout=1))[0]:
            feed.drop_unviewed()
        await task

    (
        thread := threading.Thread(target=lambda: asyncio.run(serve()), name="web", daemon=True)
    ).start()
    try:
        yield
    finally:
        logging.getLogger(
            "uvicorn.error"
        ).disabled = True  # requests that are cut off now are no faults
        server.should_exit = True
        thread.join(5)
