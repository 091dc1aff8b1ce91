"""The paired devices that were revoked or forgotten, by salted digests of their ids.

They have a file of their own, so `secrets.json` stays as every release reads it.
"""

import hashlib
import logging
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from pathlib import Path

import msgspec

from streamer.errors import StreamerError
from streamer.storage.followed import FollowedFile
from streamer.storage.state import changing_state, read_stored, write_private

FILE = "withdrawn.json"
FORMAT = 1

log = logging.getLogger(__name__)


class Withdrawal(StrEnum):
    """How a device was withdrawn. Either way it is refused until it is paired again."""

    REVOKED = "revoked"  # what is stored of it stays
    FORGOTTEN = "forgotten"


class WithdrawalList(msgspec.Struct):
    """The withdrawals that were made in one state folder. Its salt also tells it from others."""

    format: int
    salt: str
    stamp: int = 0  # rises with each change
    devices: dict[str, Withdrawal] = {}  # by digest

    def digest(self, text: str) -> str:
        salted = f"{self.salt}/{text}".encode(errors="surrogatepass")
        return hashlib.sha256(salted).hexdigest()[:32]

    def mark_changed(self) -> None:
        self.stamp = max(self.stamp + 1, time.time_ns() // 1000)


class Withdrawn(msgspec.Struct):
    """The content of the file."""

    format: int
    own: WithdrawalList
    relayed: dict[str, WithdrawalList] = {}  # from other folders, by salt
    secrets: list[str] = []  # digests, which tell a withdrawn link from a mistyped one

    @property
    def lists(self) -> list[WithdrawalList]:
        return [self.own, *self.relayed.values()]

    def of(self, device: str) -> Withdrawal | None:
        found = {one.devices.get(one.digest(device)) for one in self.lists if one.devices}
        if Withdrawal.FORGOTTEN in found:
            return Withdrawal.FORGOTTEN
        return Withdrawal.REVOKED if Withdrawal.REVOKED in found else None

    def has_secret(self, secret: str) -> bool:
        return self.own.digest(secret) in self.secrets


NOBODY = Withdrawn(FORMAT, WithdrawalList(FORMAT, salt=""))


class Withdrawals:
    """The withdrawals that a state folder knows of. It follows their file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / FILE
        self._read = partial(read_stored, self._path, Withdrawn, FORMAT)
        self._file = FollowedFile(self._path, self._read)
        self._last: Withdrawn | None = None
        self._is_unreadable = False

    @property
    def current(self) -> Withdrawn:
        """The same object until the file changes. If that turns unreadable, the last one holds."""
        try:
            self._last = self._file.content() or NOBODY
            self._is_unreadable = False
        except (StreamerError, OSError) as error:
            if self._last is None:
                raise
            if not self._is_unreadable:
                log.error("Cannot read new withdrawals: %s", error)
            self._is_unreadable = True
        return self._last

    def add(self, devices: Iterable[str], how: Withdrawal, paired: Mapping[str, str]) -> None:
        """List those that are `paired` or once were. The caller holds the folder's lock."""
        with self._changing() as withdrawn:
            own = withdrawn.own
            for device in devices:
                if device in paired:
                    withdrawn.secrets.append(own.digest(paired[device]))
                elif withdrawn.of(device) is not Withdrawal.REVOKED:
                    continue
                own.devices[own.digest(device)] = how
                own.mark_changed()

    def remove(self, devices: Iterable[str]) -> None:
        """They are paired again. The caller holds the folder's lock."""
        with self._changing() as withdrawn:
            for device in devices:
                for one in withdrawn.lists:
                    if one.devices.pop(one.digest(device), None) and one is withdrawn.own:
                        one.mark_changed()

    def adopt(self, relayed: WithdrawalList) -> None:
        """Keep another folder's list, unless it is an old one."""
        if not _is_news(relayed, self.current):
            return
        with changing_state(self._folder), self._changing() as withdrawn:
            if not _is_news(relayed, withdrawn):
                return
            if relayed.salt == withdrawn.own.salt:  # this folder is an older copy of that one
                withdrawn.own = relayed
            else:
                withdrawn.relayed[relayed.salt] = relayed

    @contextmanager
    def _changing(self) -> Iterator[Withdrawn]:
        withdrawn = self._read() or Withdrawn(FORMAT, WithdrawalList(FORMAT, secrets.token_hex(16)))
        before = msgspec.json.encode(withdrawn)
        yield withdrawn
        after = msgspec.json.encode(withdrawn)
        if after != before:
            write_private(self._path, after)
            self._file.expire()


def _is_news(relayed: WithdrawalList, withdrawn: Withdrawn) -> bool:
    return all(one.stamp < relayed.stamp for one in withdrawn.lists if one.salt == relayed.salt)
