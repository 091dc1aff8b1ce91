"""Many devices' traffic from one process.

It speaks just enough MQTT to stay far cheaper than what it measures.
"""

import socket
import struct
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec
import numpy as np

from streamer.formats.payloads import native
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from tests.processes import streamer

VARIANTS = 64  # distinct seconds of signal
VARIANT_S = 30  # for which a device repeats one of them
T0 = 10_000_000.0
STAMP = 1_767_261_600
PLACEHOLDER = 7777777777  # stands for the second in a text payload, where it is cheap to replace
MAX_BURST = 500
TICK_S = 0.001

CONNECT = 0x10
PUBLISH = 0x30
SUBSCRIBE = 0x82


def packet(kind, body):
    size = len(body)
    length = bytearray()
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([kind, *length, size]) + body


def text(value):
    return struct.pack("!H", len(value)) + value.encode()


def connect(port):
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(packet(CONNECT, text("MQTT") + b"\x04\x02\x00\x00" + text("")))
    connection.recv(4)
    return connection


class Source(NamedTuple):
    """The traffic of one kind of device."""

    payload: Callable[[int, int], bytes]  # from a device's number and its message's
    per_second: int


def payloads(kind, xyz, rate=100):
    if kind == "single":
        return _single_samples(xyz)
    fine = np.repeat(xyz, rate // 100, axis=0)
    starts = np.linspace(0, len(fine) - rate, VARIANTS, dtype=int)
    seconds = [fine[start : start + rate] for start in starts]
    if kind == "frames":
        return _frames(seconds, rate, native.encode_frame)
    if kind == "compact":
        return _frames(seconds, rate, native.encode_compact_frame)
    if kind == "nested":
        return _texts([{"imu": {"accel": _columns(second, rate)}} for second in seconds])
    if kind == "json":
        return _texts([_columns(second, rate) for second in seconds])
    return _texts([sensor_logger(second) for second in seconds])


def _variant(device, n):
    return (device + n // VARIANT_S) % VARIANTS


def _single_samples(xyz):
    rows = xyz[:6000].astype(float).round(3).tolist()

    def payload(device, n):
        row = rows[(50 * device + n) % len(rows)]
        return b'{"ms":%d,"ax":%a,"ay":%a,"az":%a}' % (10 * n, *row)

    return Source(payload, per_second=100)


def _frames(seconds, rate, encode):
    head = struct.Struct("<4sd")
    encoded = [encode(0, rate, second) for second in seconds]
    magic, _ = head.unpack_from(encoded[0])
    tails = [frame[head.size :] for frame in encoded]

    def payload(device, n):
        return head.pack(magic, T0 + n) + tails[_variant(device, n)]

    return Source(payload, per_second=1)


def _texts(documents):
    parts = [msgspec.json.encode(one).split(b"%d" % PLACEHOLDER) for one in documents]

    def payload(device, n):
        stamp = b"%d" % (STAMP + n)
        return stamp.join(parts[_variant(device, n)])

    return Source(payload, per_second=1)


def _columns(second, rate):
    x, y, z = second.astype(float).round(4).T.tolist()
    return {"t0": PLACEHOLDER, "rate": rate, "x": x, "y": y, "z": z}


def sensor_logger(second):
    rows = enumerate(second.astype(float).round(9).tolist())
    entries = [
        {
            "name": "totalacceleration",
            "time": PLACEHOLDER * 10**9 + i * 10**7,
            "values": {"z": z, "y": y, "x": x},
            "accuracy": 3,
        }
        for i, (x, y, z) in rows
    ]
    return {
        "messageId": PLACEHOLDER,
        "sessionId": "session",
        "deviceId": "phone",
        "payload": entries,
    }


def slow_model(folder, hop=1):
    """One that a core can serve for few devices."""
    for mode in "walk", "bus", "train":
        write_recording(folder / f"{mode}.csv", simulate([(mode, 60)]))
    (folder / "manifest.csv").write_text("file\nwalk.csv\nbus.csv\ntrain.csv\n")
    model = folder / "slow.onnx"
    streamer("train", folder, "--set", "ALL", "--classifier", "forest", "--hop", hop, "-o", model)
    return model


def numbered(device, _n):
    return f"d{device}"


class Load:
    """A sender of many devices' messages, over one connection."""

    def __init__(self, port, devices, source, qos=0, name=numbered):
        self.port = port
        self.devices = devices
        self.qos = qos
        self.name = name
        self.payload, self.per_second = source
        self.sent = 0
        self.timed = False  # whether to fill `sent_at`
        self.sent_at = defaultdict(list)
        self.connection = connect(port)

    def publish(self, topic, payload):
        number = struct.pack("!H", self.sent % 65_535 + 1) if self.qos else b""
        return packet(PUBLISH | self.qos << 1, text(topic) + number + payload)

    def run(self, seconds, speed=1):
        """Send evenly, in ticks."""
        rate = speed * self.devices * self.per_second
        total = round(rate * seconds)
        done = 0
        began = time.perf_counter()
        while done < total:
            due = int((time.perf_counter() - began) * rate) + 1
            burst = min(due - done, total - done, MAX_BURST)
            self.connection.sendall(b"".join([self._next_packet() for _ in range(burst)]))
            done += burst
            if self.qos:
                drain(self.connection)
            if burst < MAX_BURST:
                time.sleep(TICK_S)
        time.sleep(max(began + seconds - time.perf_counter(), 0))

    def _next_packet(self):
        n, device = divmod(self.sent, self.devices)
        encoded = self.publish(f"streamer/{self.name(device, n)}/accel", self.payload(device, n))
        if self.timed:
            self.sent_at[numbered(device, n)].append(time.perf_counter())
        self.sent += 1
        return encoded


def drain(connection):
    with suppress(BlockingIOError):
        connection.recv(2**20, socket.MSG_DONTWAIT)


class Replies(threading.Thread):
    """A listener that notes when each device's replies came."""

    def __init__(self, port):
        super().__init__(daemon=True)
        self.times = defaultdict(list)
        self.connection = connect(port)
        self.connection.sendall(packet(SUBSCRIBE, b"\x00\x01" + text("streamer/+/mode") + b"\x00"))
        self.connection.recv(5)
        self.start()

    def run(self):
        rest = b""
        while data := self.connection.recv(2**20):
            now = time.perf_counter()
            *parts, rest = (rest + data).split(b"/mode")
            for part in parts:
                _, _, device = part.rpartition(b"streamer/")
                self.times[device.decode()].append(now)
