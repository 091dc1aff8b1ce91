"""The live consumer beside a bare paho echo, through Mosquitto."""

import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil

from benchmarks.common import beside, shown
from tests.load import T0, Load, Replies, payloads
from tests.processes import ROOMY, Mosquitto, service

ECHO = "paho echo"


@contextmanager
def echo(port):
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.echo", str(port)], stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(folder, who, *options):
    with Mosquitto(folder, ROOMY) as broker:
        with (
            echo(broker.port)
            if who == ECHO
            else service("--broker", broker.url, *options) as process
        ):
            yield broker, process


def settled_cpu(process):
    """Once it has worked off whatever was queued."""
    watched, before = psutil.Process(process.pid), -1.0
    while (now := sum(watched.cpu_times()[:2])) - before > 0.015:
        before = now
        time.sleep(0.3)
    return now


def cpu_a_message(load, process, seconds=3):
    cpu, sent = settled_cpu(process), load.sent
    load.run(seconds)
    return (settled_cpu(process) - cpu) / (load.sent - sent)


def against_the_echo(work, folder, devices, source, *options, qos=0, labelled=False):
    """The median of five rounds, in which the two take turns so that they meet the same noise."""
    with (
        serving(folder, "streamer", *options) as (broker, process),
        serving(folder, ECHO) as (other, peer),
    ):
        load, same = (Load(one.port, devices, source, qos) for one in (broker, other))
        for mode, t in (("walk", T0), ("bus", T0 + 20)) if labelled else ():
            label = b'{"mode":"%s","t":%d}' % (mode.encode(), t)
            load.connection.sendall(
                b"".join(load.publish(f"streamer/d{n}/label", label) for n in range(devices))
            )
        load.run(
            40 if "--learn" in options else 6
        )  # past the warm-up, and far enough for a learner to have two modes
        rounds = [(cpu_a_message(load, process), cpu_a_message(same, peer)) for _ in range(5)]
        assert (
            process.metrics()["streamer_predictions_total"]
            >= load.sent / load.per_second - 6 * devices
        )
    ours, theirs = sorted(rounds, key=lambda pair: pair[0] / pair[1])[2]
    return beside(f"Live, CPU a message: {work}", ours, ECHO, theirs)


def round_trip_p99(folder, who, source):
    with serving(folder, who) as (broker, _):
        load = Load(broker.port, 1000, source)
        load.run(3, speed=2)
        time.sleep(1)
        replies, load.timed = Replies(broker.port), True
        load.run(8)
        time.sleep(1)
    return np.percentile(
        [np.subtract(replies.times[device], sent) for device, sent in load.sent_at.items()], 99
    )


def run(xyz, folder):
    frames = payloads("frames", xyz)
    yield against_the_echo("5,000 devices, binary frames", folder, 5000, frames)
    yield against_the_echo("the same in JSON", folder, 5000, payloads("json", xyz))
    yield against_the_echo(
        "the same from Sensor Logger", folder, 5000, payloads("sensor logger", xyz)
    )
    yield against_the_echo(
        "100 devices, one sample a message", folder, 100, payloads("single", xyz)
    )
    ours, theirs = (round_trip_p99(folder, who, frames) for who in ("streamer", ECHO))
    yield (
        "Sample to prediction, p99, 1,000 devices",
        shown(ours),
        f"{ECHO}: {shown(theirs)}",
        f"{1e3 * (ours - theirs):+.1f} ms",
    )
