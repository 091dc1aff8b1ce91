"""A logger that sends a second of samples in each binary frame, and prints the mode that comes back.

Put your sensor's driver in `read_sensor`. It needs only paho-mqtt.
"""

import argparse
import json
import random
import struct
import sys
import time

from paho.mqtt.client import CallbackAPIVersion, Client
from paho.mqtt.reasoncodes import ReasonCode

RATE = 100


def read_sensor() -> tuple[float, float, float]:
    """Acceleration in m/s², gravity included. This one simulates a device on a desk."""
    return random.gauss(0, 0.01), random.gauss(0, 0.01), random.gauss(9.81, 0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--password", help="from `streamer pair DEVICE`")
    parser.add_argument("--seconds", type=int, default=3600)
    options = parser.parse_args()

    client = Client(CallbackAPIVersion.VERSION2)
    if options.password:
        client.username_pw_set(options.device, options.password)

    def on_connect(
        _client: Client, _data: None, _flags: object, answer: ReasonCode, _properties: object
    ) -> None:
        if answer.is_failure:
            print(
                f"The broker refused the connection: {answer}. Check --password.", file=sys.stderr
            )
        client.subscribe(f"streamer/{options.device}/mode")

    client.on_connect = on_connect
    client.on_message = lambda _client, _data, message: print(
        json.loads(message.payload)["mode"], flush=True
    )
    client.connect(options.host, options.port)
    client.loop_start()

    began, first_time = time.monotonic(), time.time()
    for second in range(options.seconds):
        frame = struct.pack("<4sdf", b"ACC1", first_time + second, RATE)
        for sample in range(RATE):
            # Waiting for a deadline, and not for a fixed pause, keeps the rate true.
            time.sleep(max(began + second + sample / RATE - time.monotonic(), 0))
            frame += struct.pack("<3f", *read_sensor())
        # At QoS 1 paho keeps the frames while the link is down, and sends them afterwards.
        client.publish(f"streamer/{options.device}/accel", frame, qos=1)
    client.disconnect()
    client.loop_stop()


if __name__ == "__main__":
    main()
