"""Three NATS nodes from deploy/cluster, and workers on them."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest import mock

import httpx
import psutil

from streamer.access.keyring import SERVICE, Keyring
from streamer.mqtt.embedded import free_port
from tests.certificates import make_certificates
from tests.deploy.files import DEPLOY, substituted
from tests.processes import Running, eventually, program


def cpu_seconds(processes):
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)


def wait_until_subscribed(*workers):
    for worker in workers:
        worker.wait_for("Ready")
    eventually(
        lambda: all(
            one.log.count("refused the sub") == one.log.count("now granted") for one in workers
        )
    )


class Cluster(ExitStack):
    def __init__(self, folder, devices):
        super().__init__()
        self.folder, self.ca, self.logins = (
            folder,
            folder / "ca.pem",
            folder / "logins" / "logins.conf",
        )
        self.ports, self._routes, self._monitors = (
            [free_port() for _ in range(3)] for _ in range(3)
        )
        self.nodes = {}
        make_certificates(folder)
        (keyring := Keyring(folder / "state")).pair(devices)
        self.secrets = keyring.secrets
        self.environment = os.environ | {
            "STREAMER_STATE": str(keyring.folder),
            "STREAMER_BROKER": self.url(0),
            "STREAMER_USER": SERVICE,
            "STREAMER_PASSWORD": self.secrets.service,
            "STREAMER_CA_FILE": str(self.ca),
            "STREAMER_WEB_PORT": "0",
        }
        assert self.script("logins.py", self.logins).returncode == 0

    def url(self, first):
        return "mqtts://" + ",".join(
            f"127.0.0.1:{self.ports[(first + step) % 3]}" for step in range(3)
        )

    def script(self, name, *arguments):
        command = [sys.executable, DEPLOY / "cluster" / name, *arguments]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=60
        )

    def start(self):
        for number in range(3):
            self.start_node(number)
        eventually(
            lambda: all(
                self.report(number).get("meta_cluster", {}).get("leader") for number in range(3)
            )
        )

    def start_node(self, number):
        changes = {
            "127.0.0.1:4222": f"127.0.0.1:{free_port()}",
            "127.0.0.1:8222": f"127.0.0.1:{self._monitors[number]}",
            "0.0.0.0:6222": f"127.0.0.1:{self._routes[number]}",
            "0.0.0.0:8883": f"127.0.0.1:{self.ports[number]}",
            "/var/lib/nats": self.folder / f"store-{number}",
            "/etc/nats/routes/ca.crt": self.ca,
        }
        changes |= {
            f"nats-{other}.nats:6222": f"127.0.0.1:{port}"
            for other, port in enumerate(self._routes)
        }
        for use in "routes", "tls":
            changes[f"/etc/nats/{use}/tls.crt"] = self.folder / "server.pem"
            changes[f"/etc/nats/{use}/tls.key"] = self.folder / "server.key"
        (path := self.folder / f"nats-{number}.conf").write_text(
            substituted("cluster/nats.conf", changes)
        )
        command = [program("nats-server"), "-c", path, "-l", path.with_suffix(".log")]
        self.nodes[number] = node = self.enter_context(
            subprocess.Popen(command, env={"NATS_NAME": f"nats-{number}"})
        )
        self.callback(node.kill)

    def reload(self):
        def reloads():
            return [
                (self.folder / f"nats-{number}.log").read_text().count("Reloaded server")
                for number in range(3)
            ]

        before = reloads()
        for node in self.nodes.values():
            node.send_signal(signal.SIGHUP)
        eventually(lambda: reloads() == [count + 1 for count in before], 20)

    def set_partitions(self, count):
        for path in self.folder.glob("nats-*.conf"):
            path.write_text(re.sub(r"partition\(\d+", f"partition({count}", path.read_text()))
        self.reload()

    def report(self, number):
        with suppress(httpx.TransportError):
            return httpx.get(
                f"http://127.0.0.1:{self._monitors[number]}/jsz?consumers=true&config=true"
            ).json()
        return {}

    def store(self, number=0):
        """What a node says of the stream that holds the messages."""
        streams = [
            stream
            for account in self.report(number)["account_details"]
            for stream in account["stream_detail"]
        ]
        return next(stream for stream in streams if stream["name"] == "$MQTT_msgs")

    def worker(self, number, workers):
        """Each starts on another node."""
        share = "--partitions", workers, "--workers", workers, "--worker", number
        environment = self.environment | {"ARRIVALS": str(self.folder / f"arrivals-{number}")}
        with mock.patch(
            "tests.processes.COMMAND",
            [sys.executable, Path(__file__).with_name("tapped_worker.py")],
        ):
            running = Running(
                "run", "--broker", self.url(number), "--wait", 60, *share, env=environment
            )
        self.callback(lambda: print(f"worker-{number}:\n{running.log}"))
        return self.enter_context(running)

    def arrivals(self, number):
        """The device and the second of each frame that a worker has been given."""
        lines = (self.folder / f"arrivals-{number}").read_text().split("\n")[:-1]
        return [(device, int(second)) for device, second in map(str.split, lines)]
