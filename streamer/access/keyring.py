"""The generated secrets: the researcher's, the service's, and one for each paired device."""

import hmac
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from streamer.storage.state import changing_state, read_stored, write_private

FORMAT = 1
# A device's id has no dot, so it can be neither of these.
ADMIN = "streamer.admin"
SERVICE = "streamer.service"
# 100 bits, with nothing in them that is easily mistyped on a phone.
_ALPHABET = "abcdefghijkmnpqrstuvwxyz23456789"
_SECRET_LENGTH = 20


class Secrets(msgspec.Struct):
    """The content of the file of secrets."""

    format: int
    admin: str
    service: str
    devices: dict[str, str]


ShareSecrets = Callable[[Secrets], None]
"""Copies the secrets elsewhere, such as to a broker's login files."""


class _Cached(NamedTuple):
    stamp: tuple[int, ...]  # changes when the file does
    secrets: Secrets


def matches(given: str, secret: str | None) -> bool:
    if secret is None:
        return False
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class Keyring:
    """The secrets of a state folder. It follows their file, so changes reach a running service.

    A change calls `share` under the folder's lock and before it saves. So the copy is never
    older than the secrets, whoever else changes them and wherever a crash falls.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / "secrets.json"
        self._cached: _Cached | None = None

    @property
    def exists(self) -> bool:
        return self._path.exists()

    @property
    def secrets(self) -> Secrets:
        """They are made on first use. Reading them later writes nothing."""
        try:
            stat = self._path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return self._change()
        stamp = (stat.st_ino, stat.st_mtime_ns, stat.st_size)
        cached = self._cached
        if cached is None or cached.stamp != stamp:
            cached = _Cached(stamp, self._read() or self._change())
            self._cached = cached
        return cached.secrets

    def pair(self, devices: Iterable[str], share: ShareSecrets | None = None) -> None:
        """A device that is paired already keeps its secret."""
        self._change(add=devices, share=share)

    def revoke(self, devices: Iterable[str], share: ShareSecrets | None = None) -> None:
        self._change(remove=devices, share=share)

    def share(self, share: ShareSecrets) -> Secrets:
        """Share the secrets as they are, and return them."""
        return self._change(share=share)

    def _read(self) -> Secrets | None:
        return read_stored(self._path, Secrets, FORMAT)

    def _change(
        self,
        add: Iterable[str] = (),
        remove: Iterable[str] = (),
        share: ShareSecrets | None = None,
    ) -> Secrets:
        with changing_state(self.folder):
            stored = self._read()
            old = stored or Secrets(FORMAT, _new_secret(), _new_secret(), {})
            devices = {device: _new_secret() for device in add} | old.devices
            for device in remove:
                devices.pop(device, None)
            new = msgspec.structs.replace(old, devices=devices)
            if share:
                share(new)
            if new != stored:
                write_private(self._path, msgspec.json.format(msgspec.json.encode(new)))
                self._cached = None
        return new


def _new_secret() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(_SECRET_LENGTH))
