"""The services that use a state folder, or last did, so that other commands can follow them.

A service holds a lock for as long as it runs. The system releases it however the service ends.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from streamer.access.pairing import Endpoints
from streamer.mqtt.address import Address
from streamer.storage.durable import PRIVATE_FILE
from streamer.storage.state import changing_state, read_stored, write_private

FILE = "services.json"
FORMAT = 1
LOCKS = "running"
STARTING = "starting-"  # opens the name of a lock that a `run` holds until it is ready


class StoredAddress(msgspec.Struct):
    """A broker's address with its login, as it is kept in the private file."""

    url: str
    path: str
    user: str | None
    password: str | None
    version: int
    files: dict[str, str]

    @classmethod
    def of(cls, address: Address) -> StoredAddress:
        files = {
            name: str(value.resolve())
            for name, value in vars(address).items()
            if isinstance(value, Path)
        }
        return cls(
            str(address), address.path, address.user, address.password, address.version, files
        )

    def restored(self) -> Address:
        files = {name: Path(path) for name, path in self.files.items()}
        return replace(
            Address.parse(self.url),
            path=self.path,
            user=self.user,
            password=self.password,
            version=self.version,
            ca_file=files.get("ca_file"),
            cert_file=files.get("cert_file"),
            key_file=files.get("key_file"),
        )


class Service(msgspec.Struct):
    """One `run` or `dashboard`."""

    worker: str | None  # its name; a dashboard has none
    endpoints: Endpoints
    has_logins: bool
    broker: StoredAddress
    broker_is_own: bool  # so it ends with the service, and keeps nothing
    lock: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))


class _Stored(msgspec.Struct):
    format: int
    services: list[Service]


def known_services(state: Path) -> list[Service]:
    """Running or not. The one that started last comes first."""
    stored = read_stored(state / FILE, _Stored, FORMAT)
    return stored.services if stored else []


def running_services(state: Path) -> list[Service]:
    if not known_services(state):
        return []
    with changing_state(state):  # or two that look at once would each see the other's lock
        return [service for service in known_services(state) if _is_running(state, service)]


@contextmanager
def announced(state: Path, service: Service) -> Iterator[None]:
    """Mark the service as running. It replaces the stopped ones of its kind."""
    from filelock import FileLock  # slow to import

    lock = FileLock(_lock_path(state, service), mode=PRIVATE_FILE)
    with changing_state(state):
        kept = [service]
        for other in known_services(state):
            is_alike = (other.worker, other.has_logins) == (service.worker, service.has_logins)
            if _is_running(state, other) or not is_alike:
                kept.append(other)
        lock.acquire()
        write_private(state / FILE, msgspec.json.encode(_Stored(FORMAT, kept)))
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            _lock_path(state, service).unlink()


@contextmanager
def starting(state: Path) -> Iterator[None]:
    """Mark that a `run` is on its way, which can take a minute if it compiles its kernels."""
    from filelock import FileLock

    path = state / LOCKS / f"{STARTING}{secrets.token_hex(8)}.lock"
    lock = FileLock(path, mode=PRIVATE_FILE)
    with changing_state(state):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            path.unlink()


def is_starting(state: Path) -> bool:
    paths = list((state / LOCKS).glob(f"{STARTING}*"))
    if not paths:
        return False
    with changing_state(state):
        return any(map(_is_held, paths))


def _is_running(state: Path, service: Service) -> bool:
    return _is_held(_lock_path(state, service))


def _is_held(path: Path) -> bool:
    """It also removes the lock file of a service that was killed."""
    from filelock import FileLock, Timeout

    if not path.exists():
        return False
    try:
        with FileLock(path, timeout=0, mode=PRIVATE_FILE):
            pass
    except Timeout:
        return True
    path.unlink(missing_ok=True)
    return False


def _lock_path(state: Path, service: Service) -> Path:
    return state / LOCKS / f"{service.lock}.lock"
