"""The embedded broker: amqtt on loopback, in a process of its own.

There it takes no time from the consumer, and it can be killed, since its own shutdown may hang.
"""

import logging
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from streamer.errors import StreamerError
from streamer.mqtt.address import LOOPBACK, PORTS, Address

RETRY_S = 2.0
HOLDING = b"starting"
_COMMAND = [sys.executable, "-P", "-m", "streamer.mqtt.embedded_process"]

log = logging.getLogger(__name__)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def embedded_broker(port: int | None = None, holds_until: str = "") -> Iterator[Address]:
    """On `port`; or else on MQTT's usual one or, if that is taken, on any.

    `holds_until` is the topic on which the service says that it has subscribed. After each start
    of the broker, all messages wait for that, and meanwhile the topic retains `HOLDING`.
    """
    for choice in _ports_to_try(port):
        with closing(_Supervisor(choice, holds_until)) as supervisor:
            if supervisor.start():
                yield Address("mqtt", LOOPBACK, choice)
                return
        if port is None:
            log.info("Port %d is taken, so the broker uses another.", choice)
    raise StreamerError(f"cannot start a broker on port {choice}: choose another --mqtt-port")


def _ports_to_try(port: int | None) -> list[int]:
    if port is None:
        return [PORTS["mqtt"], free_port()]
    return [port or free_port()]


class _Supervisor:
    """The keeper of a broker on one port, which starts another whenever that one dies."""

    def __init__(self, port: int, holds_until: str) -> None:
        self._port = port
        self._holds_until = holds_until
        self._closed = threading.Event()
        self._lock = threading.Lock()  # so that no process is started after `close`
        self._process = self._spawn()

    def start(self) -> bool:
        """Whether the first broker came up. Only then is it kept up."""
        if not self._listens():
            return False
        threading.Thread(target=self._keep_up, name="mqtt-broker", daemon=True).start()
        return True

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._end_process()

    def _keep_up(self) -> None:
        while True:
            status = self._process.wait()
            if self._closed.is_set():
                return
            log.warning("The embedded broker ended with status %d; starting it again.", status)
            if not self._restart() and not self._closed.is_set():
                log.warning("Cannot start the broker on port %d; still trying.", self._port)
                while not self._closed.wait(RETRY_S) and not self._restart():
                    pass

    def _restart(self) -> bool:
        try:
            with self._lock:
                if self._closed.is_set():
                    return False
                self._end_process()
                self._process = self._spawn()
            return self._listens()
        except OSError, ValueError:  # no memory for a process, or `close` has shut its pipe
            return False

    def _spawn(self) -> subprocess.Popen[bytes]:
        command = [*_COMMAND, self._holds_until, str(self._port)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def _listens(self) -> bool:
        return bool(self._process.stdout and self._process.stdout.readline())

    def _end_process(self) -> None:
        with self._process:  # closes its pipes, and waits for it
            self._process.kill()
