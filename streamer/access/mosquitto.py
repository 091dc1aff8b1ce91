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
from pathlib import Path

from streamer.access.keyring import ADMIN, SERVICE, Keyring, Secrets
from streamer.errors import StreamerError
from streamer.storage.state import write_private

ITERATIONS = 101  # Mosquitto's own; the secrets are random, so more would add nothing
WATCH_S = 0.5
HOW_TO_INSTALL = "`apt install mosquitto`, `brew install mosquitto`, or mosquitto.org/download"

log = logging.getLogger(__name__)


def write_logins(folder: Path, secrets: Secrets, prefix: str, mode: int = 0o600) -> None:
    logins = {ADMIN: secrets.admin, SERVICE: secrets.service} | secrets.devices
    passwords = "".join(f"{user}:{_hashed(secret)}\n" for user, secret in logins.items())
    trusted = f"topic readwrite {prefix}/#\ntopic readwrite sensor-logger\ntopic readwrite homeassistant/#\n"
    rules = (
        f"user {ADMIN}\n{trusted}\nuser {SERVICE}\n{trusted}\n"
        f"pattern write {prefix}/%u/accel\npattern write {prefix}/%u/label\npattern read {prefix}/%u/mode\n"
    )
    write_private(folder / "passwords", passwords.encode(), mode)
    write_private(folder / "acl", rules.encode(), mode)


def share_logins(folder: Path, secrets: Secrets, prefix: str) -> None:
    """For a Mosquitto that runs as another user. The files hold only hashes of random secrets."""
    folder.mkdir(parents=True, exist_ok=True)
    write_logins(folder, secrets, prefix, mode=0o644)
    log.info(
        "Wrote %s and %s. Reload Mosquitto (SIGHUP) to apply them.",
        folder / "passwords",
        folder / "acl",
    )


def _hashed(secret: str) -> str:
    salt = os.urandom(12)
    digest = hashlib.pbkdf2_hmac("sha512", secret.encode(), salt, ITERATIONS)
    return f"$7${ITERATIONS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"


def find_mosquitto() -> str | None:
    # Packages put it in sbin, which a user's PATH often lacks.
    return shutil.which(
        "mosquitto",
        path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"]),
    )


@contextmanager
def own_mosquitto(
    program: str, keyring: Keyring, prefix: str, host: str, port: int, websocket_port: int
) -> Iterator[None]:
    folder, secrets = (keyring.folder / "mosquitto").resolve(), keyring.secrets
    for wanted in port, websocket_port:
        try:
            socket.create_server((host, wanted)).close()
        except OSError as error:
            raise StreamerError(
                f"cannot start Mosquitto on port {wanted} ({os.strerror(error.errno or 0)}): stop the broker that has "
                "it, or choose with --mqtt-port and --websocket-port"
            ) from None
    write_logins(folder, secrets, prefix)
    settings = [
        f"user {getpass.getuser()}",  # started by root, it would become a user who cannot read these files
        "allow_anonymous false",
        f"password_file {folder / 'passwords'}",
        f"acl_file {folder / 'acl'}",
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
    ]
    write_private(configuration := folder / "mosquitto.conf", "\n".join([*settings, ""]).encode())
    # The shell stops Mosquitto once its input closes, which it does however this process ends.
    keeper = 'exec 3<&0; "$0" -c "$1" & trap "" INT TERM; while read -r _ <&3; do kill -HUP $!; done; kill $!; wait'
    stop = threading.Event()
    with subprocess.Popen(
        ["sh", "-c", keeper, program, configuration],
        stdin=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
    ) as process:

        def follow_the_keyring(known: Secrets) -> None:
            while not stop.wait(WATCH_S):
                try:
                    if (current := keyring.secrets) != known and process.stdin:
                        write_logins(folder, known := current, prefix)
                        process.stdin.write(b"reload\n")
                except (StreamerError, OSError) as error:
                    log.error("Cannot pass new logins to Mosquitto: %s", error)
                    stop.wait(30)

        (
            watcher := threading.Thread(target=follow_the_keyring, args=[secrets], daemon=True)
        ).start()
        try:
            time.sleep(0.2)
            yield
        finally:
            stop.set()
            watcher.join()
