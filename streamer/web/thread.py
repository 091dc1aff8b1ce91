"""Runs the web application on a thread of its own."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.applications import Starlette

from streamer.access.pairing import WEB_PORT
from streamer.errors import StreamerError

ANY_PORT = 0
MAX_CONNECTIONS = 700  # leaves room under the usual limit of 1,024 open files
STOP_S = 5


def listen(host: str, port: int | None) -> socket.socket:
    """On `port`; or else on the usual one or, if that is taken, on any."""
    if port is None:
        with suppress(StreamerError):
            return listen(host, WEB_PORT)
        return listen(host, ANY_PORT)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        is_of_system = error.errno and error.errno > 0  # a failed look-up's is negative
        cause = os.strerror(error.errno or 0) if is_of_system else error.strerror
        raise StreamerError(
            f"cannot serve the page on {host}, port {port} ({cause}): choose another --web-port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(
    app: Starlette, listener: socket.socket, each_second: Callable[[], None]
) -> Iterator[None]:
    config = uvicorn.Config(
        app,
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
        server.should_exit = True
        thread.join(STOP_S)
