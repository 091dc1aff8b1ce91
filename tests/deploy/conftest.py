"""A server as the deployment guide sets it up."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.certificates import make_certificates
from tests.deploy.files import DEPLOY, substituted
from tests.processes import eventually, free_port, listens, program


class Machine(ExitStack):
    """A server on loopback: Mosquitto and Caddy from deploy/, and the service's environment."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.ca = folder / "ca.pem"
        self.plain = free_port()
        self.tls = free_port()
        self.websocket = free_port()
        self.web = free_port()
        self.https = free_port()
        self.url = f"https://127.0.0.1:{self.https}"
        make_certificates(folder)
        for name in "queue", "data":
            (folder / name).mkdir()
        # Started by root, Mosquitto becomes another user.
        folder.chmod(0o755)
        (folder / "server.key").chmod(0o644)
        (folder / "queue").chmod(0o777)
        changes = {
            "https://streamer.example.org": self.url,
            ":1883": f":{self.plain}",
            "=8000": f"={self.web}",
            "/etc/mosquitto/conf.d/streamer": folder / "logins",
            "/var/lib/streamer/": f"{folder}/data/",
        }
        settings = re.findall(r"^(\w+)=(.*)", substituted("streamer.env", changes), re.M)
        self.environment = os.environ | dict(settings)

    def start(self):
        folder = self.folder
        certificates = {
            "/etc/mosquitto/certs/fullchain.pem": folder / "server.pem",
            "/etc/mosquitto/certs/privkey.pem": folder / "server.key",
        }
        for_mosquitto = {
            "/etc/mosquitto/conf.d/streamer": folder / "logins",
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
        ports = [self.plain, self.tls, self.websocket, self.https]
        eventually(lambda: all(map(listens, ports)), 20)
        reload = ["kill", "-HUP", str(self.mosquitto.pid)]
        self.reloader = self._run("sh", DEPLOY / "follow-logins.sh", folder / "logins", *reload)

    def shell(self, commands):
        """Run commands as the docs give them."""
        prelude = f'streamer() {{ "{sys.executable}" -m streamer "$@"; }}\n'
        script = prelude + commands.replace("/var/lib/streamer/", f"{self.folder}/data/")
        done = subprocess.run(
            ["sh", "-ec", script],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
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
