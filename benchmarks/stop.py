"""A clean stop of a service that records many devices."""

import time

import psutil

from benchmarks.common import Row, shown
from benchmarks.live import serving, settled_cpu
from tests.load import Load, payloads

DEVICES = 8000
SECONDS = 10  # of samples from each
SPEED = 0.5  # slow enough that a busy machine sheds none


def children_cpu():
    """Of those that have ended."""
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def run(xyz, folder):
    with serving(folder, "--record", folder / "store") as (broker, process):
        Load(broker.port, DEVICES, payloads("frames", xyz)).run(SECONDS / SPEED, SPEED)
        cpu_before = children_cpu() + settled_cpu(process)
        began = time.perf_counter()
        process.terminate()
        assert process.wait() == 0
        wall = time.perf_counter() - began
        cpu = children_cpu() - cpu_before
    yield Row(f"A clean stop, {DEVICES:,} recorded devices", f"{shown(wall)}; CPU: {shown(cpu)}")
