"""Real programs on loopback: the command, Mosquitto, and a plain MQTT client."""

import getpass
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from streamer.mqtt.address import Address

COMMAND = [sys.executable, "-m", "streamer"]
# Mosquitto with room to queue, so that a busy machine delays messages and does not drop them.
ROOMY = """
allow_anonymous true
max_queued_messages 200000
max_inflight_messages 500
set_tcp_nodelay true
"""
RESULT_TOPICS = ("streamer/+/mode", "streamer/+/leg", "streamer/+/status")
PORTS_A_WORKER = 1000
_port_numbers = itertools.count(101 * os.getpid())  # so that two runs at once begin far apart


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def free_port():
    """Below those that the system gives to connections, which could take it before it is used."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    first = 20_000 + worker % 12 * PORTS_A_WORKER
    while True:
        port = first + next(_port_numbers) % PORTS_A_WORKER
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def program(name):
    path = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not path:
        pytest.skip(f"needs the program {name}")
    return path


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def streamer(*arguments, status=0, **options):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def error_of(*arguments, **options):
    """The one line that a failing command ends in."""
    return streamer(*arguments, status=1, **options).stderr.splitlines()[-1]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


class Running(subprocess.Popen):
    """The command in a process of its own, with its output kept in files."""

    def __init__(self, *arguments, command=COMMAND, **options):
        self._folder = tempfile.TemporaryDirectory()
        self._out = Path(self._folder.name, "out")
        self._err = Path(self._folder.name, "err")
        with self._out.open("w") as out, self._err.open("w") as err:
            super().__init__([*command, *map(str, arguments)], stdout=out, stderr=err, **options)

    @property
    def output(self):
        return self._out.read_text()

    @property
    def log(self):
        return self._err.read_text()

    @property
    def web(self):
        self.wait_for("Dashboard")
        return re.search(r"Dashboard: (\S+)", self.log)[1]

    def metrics(self):
        lines = httpx.get(f"{self.web}/metrics", timeout=60).text.splitlines()
        pairs = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
        return {name: float(value) for name, value in pairs}

    def wait_for(self, text):
        eventually(lambda: text in self.log or self.poll() is not None)
        assert text in self.log, self.log

    def stop(self, how=signal.SIGTERM):
        self.send_signal(how)
        assert self.wait(30) == 0, self.log
        assert "Traceback" not in self.log, self.log

    def __exit__(self, *_):
        self.kill()
        self.wait()


@contextmanager
def service(*arguments, **options):
    with Running("run", *arguments, **options) as running:
        running.wait_for("Ready")
        yield running
        if running.poll() is None:
            running.stop()


class Mosquitto:
    """A Mosquitto on loopback, with default limits but for `extra` lines of configuration."""

    def __init__(self, folder, extra="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._configuration = folder / "mosquitto.conf"
        self._configuration.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{extra}\n"
        )

    def start(self):
        command = [program("mosquitto"), "-c", self._configuration]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        eventually(lambda: listens(self.port), 10)

    def signal(self, number):
        self._process.send_signal(number)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Listener:
    """An ordinary paho client, which shares no code with the product's."""

    def __init__(self, url, topics=RESULT_TOPICS):
        address = Address.parse(url)
        wanted = [(topic, 1) for topic in topics]
        subscribed = []
        self.messages = []
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.username_pw_set(address.user, address.password)
        self.client.reconnect_delay_set(0.1, 0.2)
        self.client.on_connect = lambda client, *_: client.subscribe(wanted)
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.connect(address.host, address.port)
        self.client.loop_start()
        eventually(lambda: subscribed, 10)

    def send(self, device, payload, kind="accel", **options):
        if not isinstance(payload, bytes):
            payload = json.dumps(payload)
        sending = self.client.publish(f"streamer/{device}/{kind}", payload, qos=1, **options)
        sending.wait_for_publish(30)

    def got(self, device, kind):
        topic = f"streamer/{device}/{kind}"
        return [
            json.loads(message.payload)
            for message in self.messages
            if message.topic == topic and message.payload
        ]

    def state(self, device):
        statuses = self.got(device, "status")
        return statuses[-1]["state"] if statuses else None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
