"""The peer: paho's own loop, with one fixed reply to each message."""

import sys

from paho.mqtt.client import CallbackAPIVersion, Client

REPLY = b"x" * 270  # as long as a prediction

if __name__ == "__main__":
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("streamer/+/accel", qos=1)
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.on_message = lambda _client, _data, message: client.publish(
        message.topic[:-5] + "mode", REPLY
    )
    client.connect("127.0.0.1", int(sys.argv[1]))
    client.loop_forever()
