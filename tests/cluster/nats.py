"""Three NATS nodes from deploy/cluster, and workers on them."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil

from streamer.access.keyring import SERVICE, Keyring
from tests.certificates import make_certificates
from tests.deploy.files import DEPLOY, substituted
from tests.processes import Running, eventually, free_port, program

NODES = range(3)
TAPPED_COMMAND = [sys.executable, Path(__file__).with_name("tapped_worker.py")]


def cpu_seconds(processes):
    times = [psutil.Process(process.pid).cpu_times() for process in processes]
    return sum(each.user + each.system for each in times)


def has_every_subscription(worker):
    return worker.log.count("refused the sub") == worker.log.count("now granted")


def wait_until_subscribed(*workers):
    for worker in workers:
        worker.wait_for("Ready")
    eventually(lambda: all(map(has_every_subscription, workers)))


class Cluster(ExitStack):
    """The nodes on loopback, with a login for each of `devices`."""

    def __init__(self, folder, devices):
        super().__init__()
        self.folder = folder
        self.ca = folder / "ca.pem"
        self.logins = folder / "logins" / "logins.conf"
        self.ports = [free_port() for _ in NODES]
        self._routes = [free_port() for _ in NODES]
        self._monitors = [free_port() for _ in NODES]
        self.nodes = {}
        make_certificates(folder)
        keyring = Keyring(folder / "state")
        keyring.pair(devices)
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
        ports = self.ports[first:] + self.ports[:first]
        return "mqtts://" + ",".join(f"127.0.0.1:{port}" for port in ports)

    def script(self, name, *arguments):
        command = [sys.executable, DEPLOY / "cluster" / name, *arguments]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=60
        )

    def start(self):
        for number in NODES:
            self.start_node(number)
        eventually(lambda: all(map(self._knows_a_leader, NODES)))

    def _knows_a_leader(self, number):
        return self.report(number).get("meta_cluster", {}).get("leader")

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
        path = self.folder / f"nats-{number}.conf"
        path.write_text(substituted("cluster/nats.conf", changes))
        command = [program("nats-server"), "-c", path, "-l", path.with_suffix(".log")]
        node = subprocess.Popen(command, env={"NATS_NAME": f"nats-{number}"})
        self.nodes[number] = self.enter_context(node)
        self.callback(node.kill)

    def reload(self):
        def reloads():
            return [
                (self.folder / f"nats-{number}.log").read_text().count("Reloaded server")
                for number in NODES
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
        url = f"http://127.0.0.1:{self._monitors[number]}/jsz?consumers=true&config=true"
        with suppress(httpx.TransportError):
            return httpx.get(url).json()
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
        state = "--state", self.folder / f"worker-{number}"
        options = "--broker", self.url(number), "--wait", 60, *share, *state
        running = Running("run", *options, command=TAPPED_COMMAND, env=environment)
        self.callback(lambda: print(f"worker-{number}:\n{running.log}"))
        return self.enter_context(running)

    def dashboard(self):
        running = Running("dashboard", "--partitioned", env=self.environment)
        self.callback(lambda: print(f"dashboard:\n{running.log}"))
        self.enter_context(running).wait_for("Dashboard")
        eventually(lambda: has_every_subscription(running))
        return running

    def arrivals(self, number):
        """The device and the second of each frame that a worker has been given."""
        lines = (self.folder / f"arrivals-{number}").read_text().split("\n")[:-1]
        return [(device, int(second)) for device, second in map(str.split, lines)]
