"""How long the other devices wait while one sends a whole day."""

import math
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.common import beside
from benchmarks.live import serving
from streamer.formats.payloads import native
from streamer.formats.wallclock import DAY_S
from tests.load import Load, Replies, payloads
from tests.processes import Listener, eventually

DEVICES = 1000
MEASURED_S = 10
UPLINK = 100e6 / 8  # bytes a second
# The seconds in a message, whether it is late, and the sender's bytes a second.
WAYS = {
    "in order, in 4 MiB messages, at 100 Mbit/s": (3400, False, UPLINK),
    "in order, a second a message, at 100 Mbit/s": (1, False, UPLINK),
    "late, in 4 MiB messages, at 100 Mbit/s": (3400, True, UPLINK),
    "late, a second a message, at 100 Mbit/s": (1, True, UPLINK),
    "in order, in 4 MiB messages, all at once": (3400, False, math.inf),
    "in order, a second a message, all at once": (1, False, math.inf),
}


def send_a_day(url, xyz, seconds_a_message, late, speed):
    """In a process of its own. It starts when its input ends."""
    first = time.time() - DAY_S
    day = np.resize(xyz, (100 * DAY_S, 3))
    size = 100 * seconds_a_message
    frames = [
        native.encode_frame(
            first + start / 100, 100, day[start : min(start + size, len(day) - 1000)]
        )
        for start in range(1000, len(day) - 1000, size)
    ]
    with Listener(url, ["nothing"]) as sender:
        sender.send("day", native.encode_frame(first, 100, day[:1000]))
        if late:
            sender.send("day", native.encode_frame(first + DAY_S - 10, 100, day[:1000]))
        print(flush=True)
        sys.stdin.read()
        due = time.monotonic()
        for frame in frames:
            sending = sender.client.publish("streamer/day/accel", frame)
            due += len(frame) / speed
            if (early := due - time.monotonic()) > 0.002:
                time.sleep(early)
        sending.wait_for_publish()


def p99_of_the_others(xyz, folder, way=None):
    np.save(folder / "xyz.npy", xyz)
    with serving(folder) as (broker, process):
        load = Load(broker.port, DEVICES, payloads("frames", xyz))
        if way:
            command = [sys.executable, "-m", __name__, broker.url, folder / "xyz.npy", way]
            sender = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            sender.stdout.readline()
        load.run(3, speed=2)
        time.sleep(1)
        replies = Replies(broker.port)
        load.timed = True
        if way:
            sender.stdin.close()
        load.run(MEASURED_S)
        if way:
            sender.wait()
            wanted = 100 * (DAY_S - 10 + load.sent)
            eventually(lambda: process.metrics()["streamer_samples_used_total"] >= wanted)
        time.sleep(1)
    delays = [np.subtract(replies.times[device], sent) for device, sent in load.sent_at.items()]
    return np.percentile(delays, 99)


def run(xyz, folder):
    quiet = p99_of_the_others(xyz, folder)
    for way in WAYS:
        ours = p99_of_the_others(xyz, folder, way)
        row = beside(f"p99 of {DEVICES:,} others, during a day {way}", ours, "no backlog", quiet)
        yield row._replace(ratio=f"{1e3 * (ours - quiet):+.0f} ms")


if __name__ == "__main__":
    url, file, way = sys.argv[1:]
    send_a_day(url, np.load(Path(file)), *WAYS[way])
