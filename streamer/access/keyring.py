"""The generated secrets: one for the researcher, one for the service, and one for each paired device."""

import hmac
import secrets
from collections.abc import Iterable
from pathlib import Path

import msgspec

from streamer.storage.state import read_stored, write_private

FORMAT = 1
# A device's id has no dot, so it can be neither of these.
ADMIN, SERVICE = "streamer.admin", "streamer.service"


class Secrets(msgspec.Struct):
    format: int
    admin: str
    service: str
    devices: dict[str, str]


def _new_secret() -> str:
    """100 bits, with nothing in it that is easily mistyped on a phone."""
    return "".join(secrets.choice("abcdefghijkmnpqrstuvwxyz23456789") for _ in range(20))


def matches(given: str, secret: str | None) -> bool:
    return secret is not None and hmac.compare_digest(
        given.encode(errors="replace"), secret.encode()
    )


class Keyring:
    """Follows its file, so that pairing and revoking take effect in a running service."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / "secrets.json"
        self._stamp: tuple[int, int] | None = None
        self._secrets = Secrets(FORMAT, _new_secret(), _new_secret(), {})

    @property
    def exists(self) -> bool:
        return self._path.exists()

    @property
    def secrets(self) -> Secrets:
        if not self.exists:
            self._save(Secrets(FORMAT, _new_secret(), _new_secret(), {}))
        stat = self._path.stat()
        if (stamp := (stat.st_ino, stat.st_mtime_ns)) != self._stamp:
            self._secrets, self._stamp = (
                read_stored(self._path, Secrets, FORMAT) or self._secrets,
                stamp,
            )
        return self._secrets

    def pair(self, devices: Iterable[str]) -> None:
        """A device that is paired already keeps its secret."""
        new = {device: _new_secret() for device in devices}
        self._save(msgspec.structs.replace(self.secrets, devices=new | self.secrets.devices))

    def revoke(self, devices: Iterable[str]) -> None:
        gone = set(devices)
        kept = {
            device: secret for device, secret in self.secrets.devices.items() if device not in gone
        }
        self._save(msgspec.structs.replace(self.secrets, devices=kept))

    def _save(self, new: Secrets) -> None:
        write_private(self._path, msgspec.json.format(msgspec.json.encode(new)))
