"""The generated secrets: the researcher's, the service's, and one for each paired device."""

import hmac
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from streamer.storage.followed import FollowedFile
from streamer.storage.state import changing_state, read_stored, write_private
from streamer.storage.withdrawals import Withdrawal, Withdrawals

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


def matches(given: str, secret: str | None) -> bool:
    if secret is None:
        return False
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class Keyring:
    """The secrets of a state folder. It follows their file, so changes reach a running service.

    A change calls `share` under the folder's lock and before it saves. So the copy is never
    older than the secrets, whoever else changes them and wherever a crash falls.
    """

    def __init__(self, folder: Path, share: ShareSecrets | None = None) -> None:
        """`share` serves the changes that are given no other."""
        self.folder = folder
        self.withdrawals = Withdrawals(folder)
        self._share = share
        self._path = folder / "secrets.json"
        self._file = FollowedFile(self._path, self._read)

    @property
    def exists(self) -> bool:
        return self._path.exists()

    @property
    def secrets(self) -> Secrets:
        """They are made on first use. Reading them later writes nothing."""
        return self._file.content() or self.share(None)

    def pair(self, devices: Collection[str], share: ShareSecrets | None = None) -> None:
        """A device that is paired already keeps its secret. A withdrawn one may send again."""
        with self._changing(share) as new:
            new.devices = {device: _new_secret() for device in devices} | new.devices
        with changing_state(self.folder):  # last, so that a failure lets no old login in
            paired = (self._read() or new).devices  # another process may have revoked one since
            self.withdrawals.remove(paired.keys() & devices)

    def revoke(
        self,
        devices: Collection[str],
        share: ShareSecrets | None = None,
        how: Withdrawal = Withdrawal.REVOKED,
    ) -> None:
        """The service refuses those that were paired, until they are paired again."""
        with self._changing(share) as new:
            self.withdrawals.add(devices, how, paired=new.devices)
            for device in devices:
                new.devices.pop(device, None)

    def change_admin_secret(self, share: ShareSecrets | None = None) -> str:
        with self._changing(share) as new:
            new.admin = _new_secret()
        return new.admin

    def share(self, share: ShareSecrets | None) -> Secrets:
        """Share the secrets as they are, and return them."""
        with self._changing(share) as unchanged:
            return unchanged

    def _read(self) -> Secrets | None:
        return read_stored(self._path, Secrets, FORMAT)

    @contextmanager
    def _changing(self, share: ShareSecrets | None) -> Iterator[Secrets]:
        with changing_state(self.folder):
            stored = self._read()
            old = stored or Secrets(FORMAT, _new_secret(), _new_secret(), {})
            new = msgspec.structs.replace(old, devices=dict(old.devices))
            yield new
            if share := share or self._share:
                share(new)
            if new != stored:
                write_private(self._path, msgspec.json.format(msgspec.json.encode(new)))
                self._file.expire()


def _new_secret() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(_SECRET_LENGTH))
