"""The paho overrides, against plain paho."""

import random
import struct
import threading

import pytest
from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from streamer.mqtt.buffered import CHUNK_BYTES, BufferedClient
from tests.load import PUBLISH, packet, text
from tests.mqtt.peers import CONNACK, ScriptedBroker, read_waiting

# On both sides of each step in the length field, and larger than any buffer.
SIZES = [0, 1, *range(115, 130), *range(16_370, 16_385), CHUNK_BYTES + 1, 5 * 2**20, 7]
DISCONNECT = b"\xe0\x00"

pytestmark = [pytest.mark.parametrize("version", [3, 5]), pytest.mark.parametrize("qos", [0, 1])]


class Conversation:
    """A client of either kind, what it has delivered, and the bytes that it has written."""

    def __init__(self, kind, version, broker):
        protocol = MQTTv5 if version == 5 else MQTTv311
        self.client = kind(CallbackAPIVersion.VERSION2, "same", protocol=protocol, manual_ack=True)
        self.client.max_inflight_messages_set(0)
        self.delivered = []
        self.written = bytearray()
        self.is_buffered = kind is BufferedClient
        if self.is_buffered:
            self.client.take = self._take
            self.client.connect_over(self.client.open_socket("127.0.0.1", broker.port))
        else:
            self.client.on_message = lambda _client, _data, message: self._take(message)
            self.client.connect("127.0.0.1", broker.port)
        self.peer = broker.accept()
        self.peer.sendall(CONNACK[version])
        self.run_until(self.client.is_connected)

    def _take(self, message):
        fields = (message.topic, message.payload, message.qos, message.retain, message.mid)
        self.delivered.append(fields)
        self.client.ack(message.mid, message.qos)

    def turn(self):
        """Returns whether anything is left to write."""
        assert not self.client.loop_read()
        self.client.loop_write()
        unsent = self.client.flush() if self.is_buffered else self.client.want_write()
        self.written += read_waiting(self.peer)
        return bool(unsent)

    def run_until(self, condition):
        while self.turn() or not condition():
            pass

    def finish(self):
        self.run_until(lambda: True)
        self.client.disconnect()
        self.client.loop_write()
        while chunk := self.peer.recv(2**20):
            self.written += chunk
        assert self.written.endswith(DISCONNECT)
        return self.delivered, bytes(self.written)


def same_from_both(script, version):
    """Run `script` with each client, and give the messages and the bytes that they agree on."""
    outcomes = []
    for kind in Client, BufferedClient:
        with ScriptedBroker() as broker:
            conversation = Conversation(kind, version, broker)
            script(conversation)
            outcomes.append(conversation.finish())
    agree = outcomes[0] == outcomes[1]  # named, so that pytest does not compare megabytes
    assert agree
    return outcomes[0]


def payloads(sizes):
    return [random.Random(size).randbytes(size) for size in sizes]


def incoming(sizes, version, qos):
    packets = []
    for number, payload in enumerate(payloads(sizes), start=1):
        mid = struct.pack("!H", number) if qos else b""
        expiry = b"\x05\x02\x00\x00\x00\x3c"
        properties = [expiry, b"\x00", b"\x00"][number % 3] if version == 5 else b""
        retain = number % 2
        kind = PUBLISH | qos << 1 | retain
        packets.append(packet(kind, text("a/b") + mid + properties + payload))
    return b"".join(packets)


def test_publishing_writes_the_same_bytes(version, qos):
    def script(conversation):
        client = conversation.client
        for payload in payloads(SIZES):
            client.publish("a/é", payload, qos, retain=True)
            if conversation.is_buffered:
                client._mid_generate()  # plain paho spends an id even where none is sent
                client.publish_and_forget([(b"a/b", payload)])
            else:
                client.publish("a/b", payload)

    _, written = same_from_both(script, version)
    assert len(written) > 2 * sum(SIZES)


@pytest.mark.parametrize("reads_ahead", [False, True])
def test_a_burst_is_delivered_and_acknowledged_alike(version, qos, reads_ahead):
    def script(conversation):
        def all_came():
            if reads_ahead and conversation.is_buffered:
                conversation.client.socket().read_ahead()
            return len(conversation.delivered) == len(SIZES)

        stream = incoming(SIZES, version, qos)
        threading.Thread(target=conversation.peer.sendall, args=[stream], daemon=True).start()
        conversation.run_until(all_came)

    delivered, _ = same_from_both(script, version)
    assert [payload for _, payload, *_ in delivered] == payloads(SIZES)


@pytest.mark.parametrize("piece", [1, 7])
def test_packets_that_come_in_pieces_are_delivered_alike(version, qos, piece):
    sizes = [0, 3, 200, 1]
    stream = incoming(sizes, version, qos)

    def script(conversation):
        for start in range(0, len(stream), piece):
            conversation.peer.sendall(stream[start : start + piece])
            conversation.turn()
        conversation.run_until(lambda: len(conversation.delivered) == len(sizes))

    delivered, _ = same_from_both(script, version)
    assert [payload for _, payload, *_ in delivered] == payloads(sizes)
