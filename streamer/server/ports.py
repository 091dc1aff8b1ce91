"""Chooses the ports that the settings leave open, so that paired phones keep finding them."""

import socket
from contextlib import suppress

from streamer.access.keyring import Keyring
from streamer.errors import StreamerError
from streamer.storage.state import Places
from streamer.web.thread import ANY_PORT, listen


class Ports:
    """The ports of one service. Without a keyring no phone reaches it, and none is remembered."""

    def __init__(self, service: str, keyring: Keyring | None, host: str) -> None:
        self._service = service
        self._keyring = keyring
        self._host = host
        self._taken: dict[str, int] = {}

    def listen(self, option: str, given: int | None, usual: int) -> socket.socket:
        """On the given port; or else where paired phones expect it; or else on the usual or any."""
        key = f"{self._service} {option}"
        if given is not None:
            listener = listen(self._host, given, f"choose another {option}")
        elif self._keyring and self._keyring.secrets.devices:
            expected = Places.load(self._keyring.folder).ports.get(key, usual)
            fix = f"paired phones expect it, so free it, or give {option} and scan new codes"
            listener = listen(self._host, expected, fix)
        else:
            listener = self._listen_anywhere(usual)
        self._taken[key] = listener.getsockname()[1]
        return listener

    def remember(self) -> None:
        """For a service that has started on the ports that it took."""
        if self._keyring:
            with Places.changing(self._keyring.folder) as places:
                places.ports = places.ports | self._taken

    def _listen_anywhere(self, usual: int) -> socket.socket:
        fix = "check --host"
        with suppress(StreamerError):
            return listen(self._host, usual, fix)
        return listen(self._host, ANY_PORT, fix)
