"""The peer: paho's own loop, with one fixed reply to each message."""

import sys

from paho.mqtt.client import CallbackAPIVersion, Client

REPLY = b"x" * 270  # as long as a prediction


def subscribe(client, *_):
    client.subscribe("streamer/+/accel", qos=1)


def say_ready(*_):
    print("ready", flush=True)


def reply(client, _data, message):
    client.publish(message.topic.removesuffix("accel") + "mode", REPLY)


def main(port):
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = subscribe
    client.on_subscribe = say_ready
    client.on_message = reply
    client.connect("127.0.0.1", port)
    client.loop_forever()


if __name__ == "__main__":
    main(int(sys.argv[1]))
