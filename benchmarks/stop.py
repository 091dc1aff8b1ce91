"""A clean stop of a service that records many devices."""

import time

import psutil

from benchmarks.common import Row, shown
from benchmarks.live import serving, settled_cpu
from tests.load import Load, payloads

DEVICES = 8000
SECONDS = 10  # of samples from each
SPEED = 0.5  # a shed device has less to store, so few should be


def children_cpu():
    """Of those that have ended."""
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def run(xyz, folder):
    with serving(folder, "--record", folder / "store") as (broker, process):
        Load(broker.port, DEVICES, payloads("frames", xyz)).run(SECONDS / SPEED, SPEED)
        shed = process.metrics()["streamer_devices_shed"]
        cpu_before = children_cpu() + settled_cpu(process)
        began = time.perf_counter()
        process.terminate()
        assert process.wait() == 0
        wall = time.perf_counter() - began
        cpu = children_cpu() - cpu_before
    work = f"A clean stop, {DEVICES:,} recorded devices, {shed:,.0f} of them shed"
    yield Row(work, shown(wall), f"its CPU: {shown(cpu)}")
