"""The live consumer beside a bare paho echo, through Mosquitto."""

import subprocess
import sys
import time
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.common import Row, beside
from tests.load import T0, Load, Replies, payloads
from tests.processes import ROOMY, Mosquitto, service

ECHO = "paho echo"
ROUNDS = 5
ROUND_S = 4  # two rounds hold one of the history's checkpoints
LEAD_IN_S = 6  # past the warm-up
LEARNING_LEAD_IN_S = 40  # far enough for a learner to have two modes
IDLE_CPU_S = 0.015  # in each look
LOOK_EVERY_S = 0.3


@contextmanager
def serving(folder, *options):
    """A broker, and the service on it with a history of its own."""
    with Mosquitto(folder, ROOMY) as broker, TemporaryDirectory(dir=folder) as state:
        with service("--broker", broker.url, "--state", state, *options) as process:
            yield broker, process


@contextmanager
def echoing(folder):
    """A broker, and the echo on it."""
    with Mosquitto(folder, ROOMY) as broker:
        command = [sys.executable, "-m", "benchmarks.echo", str(broker.port)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            try:
                yield broker, process
            finally:
                process.kill()


def settled_cpu(process):
    """Its CPU seconds, once it has worked off whatever was queued."""
    watched = psutil.Process(process.pid)
    before = -np.inf
    while True:
        times = watched.cpu_times()
        now = times.user + times.system
        if now - before <= IDLE_CPU_S:
            return now
        before = now
        time.sleep(LOOK_EVERY_S)


def cpu_a_message(load, process):
    cpu_before = settled_cpu(process)
    sent_before = load.sent
    load.run(ROUND_S)
    return (settled_cpu(process) - cpu_before) / (load.sent - sent_before)


def send_labels(load, devices):
    for mode, t in ((b"walk", T0), (b"bus", T0 + 20)):
        label = b'{"mode":"%s","t":%d}' % (mode, t)
        packets = [load.publish(f"streamer/d{device}/label", label) for device in range(devices)]
        load.connection.sendall(b"".join(packets))


def against_the_echo(work, folder, devices, source, *options, qos=0, labelled=False):
    """The median of five rounds. The two take turns, so that they meet the same noise."""
    with serving(folder, *options) as (broker, process), echoing(folder) as (echo_broker, echo):
        load = Load(broker.port, devices, source, qos)
        echo_load = Load(echo_broker.port, devices, source, qos)
        if labelled:
            send_labels(load, devices)
        load.run(LEARNING_LEAD_IN_S if "--learn" in options else LEAD_IN_S)
        rounds = []
        for _ in range(ROUNDS):
            ours = cpu_a_message(load, process)
            theirs = cpu_a_message(echo_load, echo)
            rounds.append((ours / theirs, ours, theirs))
        expected = load.sent / load.per_second - LEAD_IN_S * devices
        served = process.metrics()["streamer_predictions_total"] / expected
    work = f"Live, CPU a message: {work}"
    if served < 1:  # a message that is shed is cheap, so there is no fair ratio
        return Row(work, f"overloaded: it made at most {served:.0%} of the predictions")
    _, ours, theirs = sorted(rounds)[ROUNDS // 2]
    return beside(work, ours, ECHO, theirs)


def round_trip_p99(running, devices, source):
    with running as (broker, _):
        load = Load(broker.port, devices, source)
        load.run(3, speed=2)
        time.sleep(1)
        replies = Replies(broker.port)
        load.timed = True
        load.run(8)
        time.sleep(1)
    delays = [np.subtract(replies.times[device], sent) for device, sent in load.sent_at.items()]
    return np.percentile(delays, 99)


def added_delay(folder, devices, source):
    ours = round_trip_p99(serving(folder), devices, source)
    theirs = round_trip_p99(echoing(folder), devices, source)
    row = beside(f"Sample to prediction, p99, {devices:,} devices", ours, ECHO, theirs)
    return row._replace(ratio=f"{1e3 * (ours - theirs):+.1f} ms")


def run(xyz, folder):
    for work, devices, kind in (
        ("5,000 devices, binary frames", 5000, "frames"),
        ("the same in compact frames", 5000, "compact"),
        ("the same in JSON", 5000, "json"),
        ("the same in nested JSON", 5000, "nested"),
        ("the same from Sensor Logger", 5000, "sensor logger"),
        ("20,000 devices, binary frames", 20_000, "frames"),
        ("100 devices, one sample a message", 100, "single"),
    ):
        yield against_the_echo(work, folder, devices, payloads(kind, xyz))
    for devices in (1000, 5000):
        yield added_delay(folder, devices, payloads("frames", xyz))
