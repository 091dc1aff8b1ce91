"""Many devices' traffic from one process. It speaks just enough MQTT to stay far cheaper than what it measures."""

import socket
import struct
import threading
import time
from collections import defaultdict

import msgspec
import numpy as np

from streamer.formats.payloads import native
from streamer.output.samples import write_recording
from streamer.replay.simulation import simulate
from tests.processes import streamer

VARIANTS = 64  # distinct seconds of signal
T0, STAMP = 10_000_000.0, 1_767_261_600


def packet(kind, body):
    size, length = len(body), bytearray()
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([kind, *length, size]) + body


def text(value):
    return struct.pack("!H", len(value)) + value.encode()


def connect(port):
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(packet(0x10, text("MQTT") + b"\x04\x02\x00\x00" + text("")))
    connection.recv(4)
    return connection


def payloads(kind, xyz, rate=100):
    """A function from a device's number and its message's to a payload, and the messages a second."""
    fine = np.repeat(xyz, rate // 100, axis=0)
    seconds = [
        fine[start : start + rate]
        for start in np.linspace(0, len(fine) - rate, VARIANTS, dtype=int)
    ]
    if kind == "frames":
        tails = [native.encode_frame(0, rate, second)[12:] for second in seconds]
        return (
            lambda device, n: (
                b"ACC1" + struct.pack("<d", T0 + n) + tails[(device + n // 30) % VARIANTS]
            ),
            1,
        )
    if kind == "single":
        rows = xyz[:6000].astype(float).round(3).tolist()
        return (
            lambda device, n: (
                b'{"ms":%d,"ax":%a,"ay":%a,"az":%a}' % (10 * n, *rows[(50 * device + n) % 6000])
            ),
            100,
        )
    # Text with the second in it as 777..., which is cheap to replace.
    if kind == "json":
        columns = [
            dict(zip("xyz", second.astype(float).round(4).T.tolist(), strict=True))
            for second in seconds
        ]
        texts = [msgspec.json.encode({"t0": 7777777777, "rate": rate} | one) for one in columns]
    else:
        texts = [msgspec.json.encode(sensor_logger(second)) for second in seconds]
    parts = [one.split(b"7777777777") for one in texts]
    return lambda device, n: (b"%d" % (STAMP + n)).join(parts[(device + n // 30) % VARIANTS]), 1


def sensor_logger(second):
    rows = enumerate(second.astype(float).round(9).tolist())
    entries = [
        {
            "name": "totalacceleration",
            "time": 7777777777 * 10**9 + i * 10**7,
            "values": {"z": z, "y": y, "x": x},
            "accuracy": 3,
        }
        for i, (x, y, z) in rows
    ]
    return {
        "messageId": 7777777777,
        "sessionId": "session",
        "deviceId": "phone",
        "payload": entries,
    }


def slow_model(folder, hop=1):
    """One that a core can serve for few devices."""
    for mode in "walk", "bus", "train":
        write_recording(folder / f"{mode}.csv", simulate([(mode, 60)]))
    (folder / "manifest.csv").write_text("file\nwalk.csv\nbus.csv\ntrain.csv\n")
    streamer(
        "train",
        folder,
        "--set",
        "ALL",
        "--classifier",
        "forest",
        "--hop",
        hop,
        "-o",
        folder / "slow.onnx",
    )
    return folder / "slow.onnx"


class Load:
    def __init__(self, port, devices, source, qos=0, name=lambda device, _n: f"d{device}"):
        self.port, self.devices, self.qos, self.name = port, devices, qos, name
        self.payload, self.per_second = source
        self.sent, self.sent_at, self.timed = 0, defaultdict(list), False
        self.connection = connect(port)

    def publish(self, topic, payload):
        number = struct.pack("!H", self.sent % 65_535 + 1) if self.qos else b""
        return packet(0x30 | self.qos << 1, text(topic) + number + payload)

    def run(self, seconds, speed=1):
        """Evenly, in ticks of a millisecond."""
        rate, first, began = speed * self.devices * self.per_second, self.sent, time.perf_counter()
        while (done := self.sent - first) < round(rate * seconds):
            due, packets = (
                min(
                    int((time.perf_counter() - began) * rate) + 1, round(rate * seconds), done + 500
                ),
                [],
            )
            for _ in range(due - done):
                n, device = divmod(self.sent, self.devices)
                packets.append(
                    self.publish(f"streamer/{self.name(device, n)}/accel", self.payload(device, n))
                )
                if self.timed:
                    self.sent_at[f"d{device}"].append(time.perf_counter())
                self.sent += 1
            self.connection.sendall(b"".join(packets))
            if self.qos:
                drain(self.connection)
            time.sleep(0.001 * (due - done < 500))
        time.sleep(max(began + seconds - time.perf_counter(), 0))


def drain(connection):
    try:
        connection.recv(2**20, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return


class Replies(threading.Thread):
    """When each device's replies came."""

    def __init__(self, port):
        super().__init__(daemon=True)
        self.times, self.connection = defaultdict(list), connect(port)
        self.connection.sendall(packet(0x82, b"\x00\x01" + text("streamer/+/mode") + b"\x00"))
        self.connection.recv(5)
        self.start()

    def run(self):
        rest = b""
        while data := self.connection.recv(2**20):
            now, (*parts, rest) = time.perf_counter(), (rest + data).split(b"/mode")
            for part in parts:
                self.times[part.rpartition(b"streamer/")[2].decode()].append(now)
