"""A logger that sends a binary frame each second, and prints the mode that comes back.

Put your sensor's driver in `read_sensor`. It needs only paho-mqtt.
It exits with 0 only if the broker has confirmed every frame.
"""

import argparse
import json
import random
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from paho.mqtt.client import CallbackAPIVersion, Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

RATE = 100


def read_sensor() -> tuple[float, float, float]:
    """Acceleration in m/s², gravity included. This one simulates a device on a desk."""
    return random.gauss(0, 0.01), random.gauss(0, 0.01), random.gauss(9.81, 0.01)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--password", help="from `streamer pair DEVICE`")
    parser.add_argument("--seconds", type=int, default=3600)
    parser.add_argument("--wait", type=float, default=30, help="seconds for the last frames to go")
    return parser.parse_args()


def record(seconds: int) -> Iterator[bytes]:
    """A frame for each second."""
    began = time.monotonic()
    first_time = time.time()
    for second in range(seconds):
        frame = struct.pack("<4sdf", b"ACC1", first_time + second, RATE)
        for sample in range(RATE):
            # Waiting for a deadline, and not for a fixed pause, keeps the rate true.
            due = began + second + sample / RATE
            time.sleep(max(due - time.monotonic(), 0))
            frame += struct.pack("<3f", *read_sensor())
        yield frame


class Uplink:
    """The connection to the broker, with a count of the frames that it has confirmed."""

    def __init__(self, device: str, password: str | None) -> None:
        self.sent = 0
        self.confirmed = 0
        self.refusal = ""
        self._device = device
        self._client = Client(CallbackAPIVersion.VERSION2)
        if password:
            self._client.username_pw_set(device, password)
        self._client.reconnect_delay_set(max_delay=10)
        # An error in a callback would end the thread that sends the frames.
        self._client.suppress_exceptions = True
        self._client.on_connect = self._on_connect
        self._client.on_publish = self._on_confirmation
        self._client.message_callback_add(f"streamer/{device}/mode", self._on_prediction)

    def connect(self, host: str, port: int) -> None:
        self._client.connect(host, port)
        self._client.loop_start()

    def send(self, frame: bytes) -> None:
        self.sent += 1
        # At QoS 1 paho keeps the frames while the connection is down, and sends them afterwards.
        self._client.publish(f"streamer/{self._device}/accel", frame, qos=1)

    def close(self, wait: float) -> None:
        deadline = time.monotonic() + wait
        with suppress(KeyboardInterrupt):
            while self.confirmed < self.sent and not self.refusal and time.monotonic() < deadline:
                time.sleep(0.05)
        self._client.disconnect()

    def _on_connect(
        self, client: Client, _data: object, _flags: object, answer: ReasonCode, _more: object
    ) -> None:
        if answer in ("Not authorized", "Bad user name or password"):
            self.refusal = str(answer)
        client.subscribe(f"streamer/{self._device}/mode")

    def _on_confirmation(self, *_: object) -> None:
        self.confirmed += 1

    def _on_prediction(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        print(json.loads(message.payload)["mode"], flush=True)


def main() -> None:
    options = parse_options()
    uplink = Uplink(options.device, options.password)
    try:
        uplink.connect(options.host, options.port)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot reach the broker ({error}). Check --host and --port.")
    with suppress(KeyboardInterrupt):
        for frame in record(options.seconds):
            uplink.send(frame)
            if uplink.refusal:
                break
    uplink.close(options.wait)
    if uplink.refusal:
        sys.exit(f"The broker refused the connection: {uplink.refusal}. Check --password.")
    if lost := uplink.sent - uplink.confirmed:
        sys.exit(f"The broker did not confirm {lost} of {uplink.sent} frames. Check that it is up.")


if __name__ == "__main__":
    main()
