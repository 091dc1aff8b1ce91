"""A logger that sends a binary frame each second, and prints the mode that comes back.

Put your sensor's driver in `read_sensor`. It needs only paho-mqtt.
"""

import argparse
import json
import random
import struct
import sys
import time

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
    return parser.parse_args()


def on_connect(client: Client, device: str, _flags: object, answer: ReasonCode, _: object) -> None:
    if answer.is_failure:
        print(f"The broker refused the connection: {answer}. Check --password.", file=sys.stderr)
    client.subscribe(f"streamer/{device}/mode")


def on_message(_client: Client, _device: str, message: MQTTMessage) -> None:
    prediction = json.loads(message.payload)
    print(prediction["mode"], flush=True)


def main() -> None:
    options = parse_options()
    client = Client(CallbackAPIVersion.VERSION2, userdata=options.device)
    if options.password:
        client.username_pw_set(options.device, options.password)
    client.on_connect = on_connect
    client.on_message = on_message
    client.connect(options.host, options.port)
    client.loop_start()

    began = time.monotonic()
    first_time = time.time()
    for second in range(options.seconds):
        frame = struct.pack("<4sdf", b"ACC1", first_time + second, RATE)
        for sample in range(RATE):
            # Waiting for a deadline, and not for a fixed pause, keeps the rate true.
            due = began + second + sample / RATE
            time.sleep(max(due - time.monotonic(), 0))
            frame += struct.pack("<3f", *read_sensor())
        # At QoS 1 paho keeps the frames while the connection is down, and sends them afterwards.
        client.publish(f"streamer/{options.device}/accel", frame, qos=1)
    client.disconnect()
    client.loop_stop()


if __name__ == "__main__":
    main()
