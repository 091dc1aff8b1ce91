"""A listener on loopback that stands where a broker would, and says only what a test tells it."""

import select
import socket
from contextlib import ExitStack, suppress

CONNACK = {3: b"\x20\x02\x00\x00", 5: b"\x20\x03\x00\x00\x00"}


class ScriptedBroker(ExitStack):
    """A listening socket. Left alone, it lets clients connect and stays silent."""

    def __init__(self, port=0):
        super().__init__()
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", port)))
        self._listener.settimeout(60)
        self.port = self._listener.getsockname()[1]

    def has_caller(self):
        return is_readable(self._listener)

    def accept(self):
        peer, _ = self._listener.accept()
        peer.settimeout(60)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.enter_context(peer)


def is_readable(peer):
    readable, _, _ = select.select([peer], [], [], 0)
    return bool(readable)


def read_waiting(peer):
    """The bytes that have come so far."""
    data = bytearray()
    with suppress(ConnectionError):
        while is_readable(peer) and (chunk := peer.recv(2**20)):
            data += chunk
    return bytes(data)


def is_open(peer):
    """Whether the client has yet to hang up."""
    read_waiting(peer)
    return not is_readable(peer)
