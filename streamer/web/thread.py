"""Runs the web application on a thread of its own."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import uvicorn
from starlette.applications import Starlette

from streamer.errors import StreamerError

ANY_PORT = 0
MAX_CONNECTIONS = 700  # leaves room under the usual limit of 1,024 open files
STOP_S = 5


class Door(NamedTuple):
    """A listening socket and, for HTTPS, the file of its certificate and key."""

    listener: socket.socket
    certificate: Path | None = None

    @property
    def port(self) -> int:
        return self.listener.getsockname()[1]


def listen(host: str, port: int, fix: str) -> socket.socket:
    """`fix` is the advice for a failure."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        is_of_system = error.errno and error.errno > 0  # a failed look-up's is negative
        cause = os.strerror(error.errno or 0) if is_of_system else error.strerror
        raise StreamerError(f"cannot listen on {host}, port {port} ({cause}): {fix}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(app: Starlette, doors: list[Door], each_second: Callable[[], None]) -> Iterator[None]:
    servers = [_server(app, door) for door in doors]
    for server in servers:
        server.server_state = servers[0].server_state  # so that the limit is on all connections

    async def serve() -> None:
        pairs = zip(servers, doors, strict=True)
        task = asyncio.gather(*(server.serve([door.listener]) for server, door in pairs))
        while not task.done():
            each_second()
            await asyncio.wait([task], timeout=1)
        await task

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        logging.getLogger("uvicorn.error").disabled = True  # requests cut off now are no faults
        for server in servers:
            server.should_exit = True
        thread.join(STOP_S)


def _server(app: Starlette, door: Door) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ssl_certfile=door.certificate,
        log_config=None,
        access_log=False,  # addresses hold secrets
        log_level="error",
        lifespan="off",
        ws="none",
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    config.load()  # a fault of the certificate shows here, and not on the thread
    return uvicorn.Server(config)
