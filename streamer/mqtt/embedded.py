"""The embedded broker: amqtt on loopback, in a process of its own.

There it takes no time from the consumer, and it can be killed, since its own shutdown may hang.
"""

import asyncio
import logging
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from streamer.errors import StreamerError
from streamer.mqtt.address import LOOPBACK, PORTS, Address

SESSION_EXPIRY_S = 3600

log = logging.getLogger(__name__)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def embedded_broker(port: int | None = None) -> Iterator[Address]:
    """On `port`; or else on MQTT's usual one or, if that is taken, on any."""
    for choice in _ports_to_try(port):
        command = [sys.executable, "-P", "-m", __name__, str(choice)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as broker:
            try:
                if broker.stdout and broker.stdout.readline():
                    yield Address("mqtt", LOOPBACK, choice)
                    return
            finally:
                broker.kill()
        if port is None:
            log.info("Port %d is taken, so the broker uses another.", choice)
    raise StreamerError(f"cannot start a broker on port {choice}: choose another, or give --broker")


def _ports_to_try(port: int | None) -> list[int]:
    if port is None:
        return [PORTS["mqtt"], free_port()]
    return [port or free_port()]


async def _serve(port: int) -> None:
    from amqtt.broker import Broker
    from amqtt.errors import BrokerError

    anonymous = "amqtt.plugins.authentication.AnonymousAuthPlugin"
    configuration = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {anonymous: {"allow_anonymous": True}},
        "session_expiry_interval": SESSION_EXPIRY_S,
    }
    try:
        await Broker(configuration).start()
    except BrokerError:
        os._exit(1)
    print("listening", flush=True)
    await asyncio.to_thread(sys.stdin.read)  # returns when the parent is gone, however it went
    os._exit(0)


if __name__ == "__main__":
    # A signal to the whole group must leave the broker up while the consumer sends its last legs.
    for number in signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    logging.disable()
    asyncio.run(_serve(int(sys.argv[1])))
