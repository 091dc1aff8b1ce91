"""Mosquitto's password and access files, and a Mosquitto of the service's own."""

import base64
import getpass
import hashlib
import logging
import os
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from streamer.access.keyring import ADMIN, SERVICE, Keyring, Secrets, ShareSecrets
from streamer.errors import StreamerError
from streamer.formats.payloads.table import shared_topics
from streamer.storage.durable import PRIVATE_FILE, write_atomically
from streamer.storage.state import changing_state, write_private

ITERATIONS = 101  # Mosquitto's own; the secrets are random, so more would add nothing
SALT_BYTES = 12
START_S = 0.2
WATCH_S = 0.5
RETRY_S = 30
PASSWORD_FILE = "passwords"
ACL_FILE = "acl"
READABLE_BY_ALL = 0o644
HOW_TO_INSTALL = "`apt install mosquitto`, `brew install mosquitto`, or mosquitto.org/download"

# Each line of input reloads Mosquitto. The end of input, which comes however this process
# ends, stops it.
_KEEPER_SCRIPT = """
exec 3<&0
"$0" -c "$1" &
trap "" INT TERM
while read -r _ <&3; do kill -HUP $!; done
kill $!
wait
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
    text = "Wrote %s and %s. Reload Mosquitto (SIGHUP) to apply them."
    log.info(text, folder / PASSWORD_FILE, folder / ACL_FILE)


def find_mosquitto() -> str | None:
    # Packages put it in sbin, which a user's PATH often lacks.
    folders = [os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"]
    return shutil.which("mosquitto", path=os.pathsep.join(folders))


@contextmanager
def own_mosquitto(
    program: str, keyring: Keyring, prefix: str, host: str, port: int, websocket_port: int
) -> Iterator[None]:
    """Run a Mosquitto whose logins follow the keyring."""
    _check_free(host, port)
    _check_free(host, websocket_port)
    folder = (keyring.folder / "mosquitto").resolve()
    share = partial(write_logins, folder, prefix=prefix)
    shared = keyring.share(share)
    configuration = folder / "mosquitto.conf"
    with changing_state(keyring.folder):
        write_private(configuration, _configuration(folder, host, port, websocket_port).encode())
    command = ["sh", "-c", _KEEPER_SCRIPT, program, str(configuration)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True
    ) as keeper:
        stop = threading.Event()
        follower = threading.Thread(
            target=_follow_keyring,
            args=(keyring, share, shared, keeper.stdin, stop),
            daemon=True,
        )
        follower.start()
        try:
            time.sleep(START_S)
            yield
        finally:
            stop.set()
            follower.join()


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


def _check_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise StreamerError(
            f"cannot start Mosquitto on port {port} ({cause}): stop the broker that has it, "
            "or choose with --mqtt-port and --websocket-port"
        ) from None


def _configuration(folder: Path, host: str, port: int, websocket_port: int) -> str:
    return _lines(
        # Started by root, it would become a user who cannot read these files.
        f"user {getpass.getuser()}",
        "allow_anonymous false",
        f"password_file {folder / PASSWORD_FILE}",
        f"acl_file {folder / ACL_FILE}",
        "max_packet_size 5000000",
        "max_queued_messages 20000",
        "max_inflight_messages 500",
        "max_queued_bytes 200000000",
        "set_tcp_nodelay true",
        "log_type error",
        f"listener {port} {host}",
        f"listener {websocket_port} {host}",
        "protocol websockets",
        "socket_domain ipv4",
    )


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
