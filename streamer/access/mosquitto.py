"""Mosquitto's password and access files, and a Mosquitto of the service's own."""

import base64
import getpass
import hashlib
import logging
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from streamer.access.keyring import ADMIN, SERVICE, Keyring, Secrets, ShareSecrets
from streamer.access.pairing import MqttPorts
from streamer.access.saved_queue import FOLDER, erase_forgotten
from streamer.errors import StreamerError
from streamer.formats.payloads.table import shared_topics
from streamer.mqtt.address import LOOPBACK
from streamer.mqtt.embedded import free_port
from streamer.storage.durable import PRIVATE_FILE, write_atomically
from streamer.storage.state import changing_state, write_private

ITERATIONS = 101  # Mosquitto's own; the secrets are random, so more would add nothing
SALT_BYTES = 12
START_S = 5
POLL_S = 0.02
WATCH_S = 0.5
RETRY_S = 30
PASSWORD_FILE = "passwords"
ACL_FILE = "acl"
READABLE_BY_ALL = 0o644
HOW_TO_INSTALL = "`apt install mosquitto`, `brew install mosquitto`, or mosquitto.org/download"
_START_IT_YOURSELF = "start a broker yourself, and give --broker and --mosquitto"

# Each line of input reloads Mosquitto. The end of input, which comes however this process
# ends, stops it. The script ends when Mosquitto does.
_KEEPER_SCRIPT = """
exec 3<&0
"$0" -c "$1" &
broker=$!
trap "" INT TERM
(while read -r _ <&3; do kill -HUP $broker; done; kill $broker) 2>/dev/null &
wait $broker
kill -KILL $! 2>/dev/null
"""

log = logging.getLogger(__name__)


def write_logins(folder: Path, secrets: Secrets, prefix: str, mode: int = PRIVATE_FILE) -> None:
    write_atomically(folder / PASSWORD_FILE, _passwords(secrets).encode(), mode)
    write_atomically(folder / ACL_FILE, _access_rules(prefix).encode(), mode)


def logins_writer(folder: Path | None, prefix: str) -> ShareSecrets | None:
    """What a `Keyring` must call to keep the login files in `folder` as new as its secrets."""
    return partial(_share_logins, folder, prefix=prefix) if folder else None


def _share_logins(folder: Path, secrets: Secrets, prefix: str) -> None:
    """For a Mosquitto that runs as another user. The files hold only hashes of random secrets."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_logins(folder, secrets, prefix, READABLE_BY_ALL)
    except OSError as error:
        raise StreamerError(
            f"cannot write in {folder} ({error.strerror}): choose a folder with --mosquitto"
        ) from None
    text = "Wrote %s and %s. They apply once Mosquitto reloads (SIGHUP)."
    log.info(text, folder / PASSWORD_FILE, folder / ACL_FILE)


def remove_own_login(state: Path, device: str) -> bool:
    """Remove it from the files of the service's own Mosquitto. False if it was not there."""
    path = state / FOLDER / PASSWORD_FILE
    if not path.exists():
        return False
    with changing_state(state):
        logins = path.read_text().splitlines()
        others = [login for login in logins if login.partition(":")[0] != device]
        if others != logins:
            write_private(path, _lines(*others).encode())
    return others != logins


def find_mosquitto() -> str | None:
    # Packages put it in sbin, which a user's PATH often lacks.
    folders = [os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"]
    return shutil.which("mosquitto", path=os.pathsep.join(folders))


@contextmanager
def own_mosquitto(
    keyring: Keyring,
    prefix: str,
    host: str,
    ports: MqttPorts,
    queue: Path,
    open_session: Callable[[int], None],
) -> Iterator[None]:
    """Run a Mosquitto whose logins follow the keyring. A `StreamerError` says why it cannot.

    Mosquitto drops a message that has no subscriber. So it first runs on a port of loopback that
    no phone knows, for `open_session` to subscribe. The file `queue` carries that session over,
    and what the service had not taken when it last stopped.
    """
    program = find_mosquitto()
    if not program:
        raise StreamerError(f"Mosquitto is not installed: get it with {HOW_TO_INSTALL}")
    share = partial(write_logins, queue.parent, prefix=prefix)
    shared = keyring.share(share)
    complaints = _Complaints()
    _save_session(program, queue, open_session, complaints.log_first)
    with ExitStack() as stack:
        stack.callback(erase_forgotten, keyring.folder, queue)
        keeper = stack.enter_context(_running(program, queue, complaints.log_second, host, *ports))
        queue.unlink(missing_ok=True)  # or a power cut would bring its messages back
        stop = threading.Event()
        follower = threading.Thread(
            target=_follow_keyring, args=(keyring, share, shared, keeper, stop), daemon=True
        )
        follower.start()
        try:
            yield
        finally:
            stop.set()
            follower.join()


def local_host(listen_on: str) -> str:
    """Where this machine finds what listens on that address."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(listen_on, listen_on)


class _Complaints:
    """The log of Mosquitto's two starts, which have the same things to warn of."""

    def __init__(self) -> None:
        self._of_first: set[str] = set()

    def log_first(self, text: str) -> None:
        self._of_first.add(text)
        log.warning("Mosquitto: %s", text)

    def log_second(self, text: str) -> None:
        if text in self._of_first:
            self._of_first.remove(text)
        else:
            log.warning("Mosquitto: %s", text)


def _save_session(
    program: str, queue: Path, open_session: Callable[[int], None], report: Callable[[str], None]
) -> None:
    port = free_port()
    try:
        with _running(program, queue, report, LOOPBACK, port):
            open_session(port)
    except StreamerError:
        if not queue.exists():
            raise
        queue.unlink()
        _save_session(program, queue, open_session, report)
        log.warning("Mosquitto could not read %s, and starts without its messages.", queue)


@contextmanager
def _running(
    program: str, queue: Path, report: Callable[[str], None], host: str, *ports: int
) -> Iterator[IO[bytes]]:
    """Gives the keeper's input. `report` is given each of Mosquitto's complaints."""
    configuration = queue.with_suffix(".conf")
    with changing_state(queue.parent):
        write_private(configuration, _configuration(queue, host, *ports).encode())
    with _start_keeper(program, configuration) as keeper:
        assert keeper.stdin and keeper.stderr
        if not _comes_up(keeper, local_host(host), ports):
            _, complaints = keeper.communicate()
            raise StreamerError(_why_not_started(complaints.decode(errors="replace")))
        relay = threading.Thread(target=_relay, args=(keeper.stderr, report), daemon=True)
        relay.start()
        try:
            yield keeper.stdin
        finally:
            keeper.stdin.close()
            relay.join()


def _start_keeper(program: str, configuration: Path) -> subprocess.Popen[bytes]:
    command = ["sh", "-c", _KEEPER_SCRIPT, program, str(configuration)]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(command, stdin=pipe, stderr=pipe, bufsize=0, start_new_session=True)
    except OSError as error:
        raise StreamerError(
            f"starting Mosquitto needs `sh` ({error.strerror}): {_START_IT_YOURSELF}"
        ) from None


def _comes_up(keeper: subprocess.Popen[bytes], host: str, ports: Sequence[int]) -> bool:
    deadline = time.monotonic() + START_S
    while keeper.poll() is None and time.monotonic() < deadline:
        try:
            for port in ports:
                socket.create_connection((host, port), START_S).close()
        except OSError:
            time.sleep(POLL_S)
        else:
            return True
    return False


def _why_not_started(complaints: str) -> str:
    first, _, _ = complaints.strip().partition("\n")
    cause = re.sub(r"^(\d+: )?(Error: )?", "", first).rstrip(".") or "it gave no reason"
    if "Unable to open" in cause:
        cause += "; AppArmor may hold it to /etc/mosquitto"
    return f"Mosquitto did not start ({cause}): {_START_IT_YOURSELF}"


def _relay(complaints: IO[bytes], report: Callable[[str], None]) -> None:
    for line in complaints:
        text = line.decode(errors="replace").strip()
        report(re.sub(r"^\d+: ", "", text))  # without its timestamp


def _follow_keyring(
    keyring: Keyring,
    share: ShareSecrets,
    shared: Secrets,
    keeper: IO[bytes],
    stop: threading.Event,
) -> None:
    while not stop.wait(WATCH_S):
        try:
            if keyring.secrets != shared:
                shared = keyring.share(share)
                keeper.write(b"reload\n")
        except (StreamerError, OSError) as error:
            log.error("Cannot pass new logins to Mosquitto: %s", error)
            stop.wait(RETRY_S)


def _configuration(queue: Path, host: str, port: int, websocket_port: int | None = None) -> str:
    folder = queue.parent
    text = _lines(
        # Started by root, it would become a user who cannot read these files.
        f"user {getpass.getuser()}",
        "allow_anonymous false",
        f"password_file {folder / PASSWORD_FILE}",
        f"acl_file {folder / ACL_FILE}",
        "max_packet_size 5000000",
        "max_queued_messages 20000",
        "max_inflight_messages 500",
        "max_queued_bytes 200000000",
        "queue_qos0_messages true",
        "persistence true",
        f"persistence_location {folder}/",
        f"persistence_file {queue.name}",
        "autosave_interval 0",  # only when it stops
        "persistent_client_expiration 14d",
        "set_tcp_nodelay true",
        "log_type error",
        f"listener {port} {host}",
    )
    if websocket_port is None:
        return text
    listener = f"listener {websocket_port} {host}"
    return text + _lines(listener, "protocol websockets", "socket_domain ipv4")


def _access_rules(prefix: str) -> str:
    trusted = _lines(
        f"topic readwrite {prefix}/#",
        *(f"topic readwrite {topic}" for topic in shared_topics()),
        "topic readwrite homeassistant/#",
    )
    return _lines(
        f"user {ADMIN}",
        trusted,
        f"user {SERVICE}",
        trusted,
        f"pattern write {prefix}/%u/accel",
        f"pattern write {prefix}/%u/label",
        f"pattern read {prefix}/%u/mode",
        f"pattern read {prefix}/%u/change",
    )


def _passwords(secrets: Secrets) -> str:
    logins = {ADMIN: secrets.admin, SERVICE: secrets.service} | secrets.devices
    return _lines(*(f"{user}:{_hashed(secret)}" for user, secret in logins.items()))


def _hashed(secret: str) -> str:
    salt = os.urandom(SALT_BYTES)
    digest = hashlib.pbkdf2_hmac("sha512", secret.encode(), salt, ITERATIONS)
    salt_text = base64.b64encode(salt).decode()
    digest_text = base64.b64encode(digest).decode()
    return f"$7${ITERATIONS}${salt_text}${digest_text}"


def _lines(*lines: str) -> str:
    return "".join(f"{line}\n" for line in lines)
