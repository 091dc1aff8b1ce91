import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from streamer.mqtt.embedded import free_port
from tests.certificates import make_certificates
from tests.deploy.files import substituted
from tests.processes import eventually, listens, program


class Machine(ExitStack):
    """Mosquitto and Caddy from deploy/, on loopback, and the environment that the service gets."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.ca = folder, folder / "ca.pem"
        self.plain, self.tls, self.websocket, self.web, self.https = (free_port() for _ in range(5))
        self.url = f"https://127.0.0.1:{self.https}"
        make_certificates(folder)
        for name in "queue", "data":
            (folder / name).mkdir()
        # Started by root, Mosquitto becomes another user.
        for path, mode in (
            (folder, 0o755),
            (folder / "server.key", 0o644),
            (folder / "queue", 0o777),
        ):
            path.chmod(mode)
        changes = {
            "https://streamer.example.org": self.url,
            ":1883": f":{self.plain}",
            "=8000": f"={self.web}",
            "/var/lib/streamer-logins": folder / "logins",
            "/var/lib/streamer/": f"{folder}/data/",
        }
        self.environment = os.environ | dict(
            re.findall(r"^(\w+)=(.*)", substituted("streamer.env", changes), re.M)
        )

    def start(self):
        folder = self.folder
        certificates = {
            "/etc/streamer/tls/fullchain.pem": folder / "server.pem",
            "/etc/streamer/tls/privkey.pem": folder / "server.key",
        }
        for_mosquitto = {
            "/var/lib/streamer-logins": folder / "logins",
            "/var/lib/mosquitto": folder / "queue",
            "listener 1883": f"listener {self.plain}",
            "8883 0.0.0.0": f"{self.tls} 127.0.0.1",
            "8884 0.0.0.0": f"{self.websocket} 127.0.0.1",
        }
        for_caddy = {
            "127.0.0.1:8000": f"127.0.0.1:{self.web}",
            ":443 {": f":{self.https} {{\n\tbind 127.0.0.1",
        }
        for name, changes in ("mosquitto.conf", for_mosquitto), ("Caddyfile", for_caddy):
            (folder / name).write_text(substituted(name, changes | certificates))
        self.mosquitto = self._run("mosquitto", "-c", "mosquitto.conf")
        self._run("caddy", "run", "--config", "Caddyfile")
        eventually(
            lambda: all(map(listens, [self.plain, self.tls, self.websocket, self.https])), 20
        )

    def shell(self, commands):
        """Run commands as the docs give them."""
        prelude = f'streamer() {{ "{sys.executable}" -m streamer "$@"; }}\n'
        prelude += f"reload_mosquitto() {{ kill -{signal.SIGHUP.value} {self.mosquitto.pid}; }}\n"
        script = prelude + commands.replace("/var/lib/streamer/", f"{self.folder}/data/")
        options = {
            "cwd": self.folder,
            "env": self.environment,
            "capture_output": True,
            "text": True,
            "timeout": 120,
        }
        done = subprocess.run(["sh", "-ec", script], **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def _run(self, name, *arguments):
        log = self.enter_context((self.folder / f"{name}.log").open("w"))
        options = {"cwd": self.folder, "env": {"HOME": str(self.folder)}, "stderr": log}
        process = self.enter_context(subprocess.Popen([program(name), *arguments], **options))
        self.callback(process.kill)
        return process


@pytest.fixture
def machine():
    with tempfile.TemporaryDirectory() as folder, Machine(Path(folder)) as machine:
        yield machine
