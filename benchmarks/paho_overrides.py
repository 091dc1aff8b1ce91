"""What the paho overrides save: CPU time to take a message and answer it, beside plain paho."""

import select
import socket
import time

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.common import beside
from streamer.formats.payloads import native
from streamer.mqtt.buffered import BufferedClient
from tests.load import PUBLISH, packet, text
from tests.mqtt.peers import CONNACK, ScriptedBroker, read_waiting

BATCH = 20
BATCHES = 200
ROUNDS = 5
PREDICTION = bytes(300)  # about the size of one


def run(xyz, folder):
    frame = native.encode_frame(0, 100, xyz[:100])
    for qos in 0, 1:
        mid = b"\x00\x01" if qos else b""
        batch = BATCH * packet(PUBLISH | qos << 1, text("streamer/p/accel") + mid + frame)
        ours = []
        plain = []
        for _ in range(ROUNDS):
            ours.append(_cpu_seconds_a_message(BufferedClient, batch))
            plain.append(_cpu_seconds_a_message(Client, batch))
        work = f"Receive a message at QoS {qos} and answer it, in batches of {BATCH}"
        yield beside(work, min(ours), "plain paho", min(plain))


def _cpu_seconds_a_message(kind, batch):
    inbox = []
    client = kind(CallbackAPIVersion.VERSION2, manual_ack=True)
    with ScriptedBroker() as broker:
        if kind is BufferedClient:
            client.take = inbox.append
            client.connect_over(client.open_socket("127.0.0.1", broker.port))
            flush = client.flush
        else:
            client.on_message = lambda _client, _data, message: inbox.append(message)
            client.connect("127.0.0.1", broker.port)
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            flush = client.loop_write
        peer = broker.accept()
        peer.sendall(CONNACK[3])
        spent = 0.0
        for _ in range(BATCHES):
            peer.sendall(batch)
            select.select([client.socket()], [], [])
            began = time.process_time()
            while len(inbox) < BATCH:
                client.loop_read()
            if kind is BufferedClient:
                client.publish_and_forget([(b"streamer/p/mode", PREDICTION) for _ in inbox])
            else:
                for _ in inbox:
                    client.publish("streamer/p/mode", PREDICTION)
            for message in inbox:
                client.ack(message.mid, message.qos)
            flush()
            spent += time.process_time() - began
            inbox.clear()
            read_waiting(peer)
    return spent / (BATCH * BATCHES)
