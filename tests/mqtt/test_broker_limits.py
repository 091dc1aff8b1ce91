"""The limits that hosted brokers set, with a scripted one in their place."""

import re
from contextlib import closing

from streamer.mqtt.address import Address
from streamer.mqtt.connection import Connection
from tests.mqtt.peers import CONNACK, ScriptedBroker, read_waiting
from tests.processes import eventually

RECEIVE_MAXIMUM_10 = b"\x20\x06\x00\x00\x03\x21\x00\x0a"


def exchange(connection, peer, packets):
    """What the client sends in answer."""
    peer.sendall(packets)
    connection.receive(60)
    connection.flush()
    return read_waiting(peer)


def greet(connection, broker, answer):
    """The broker's end of a new connection, and what follows its answer to CONNECT."""
    steps = connection.connect_in_steps()
    eventually(lambda: next(steps) or connection._in_handshake)
    connection.receive(0)  # takes the wake-up of the thread that opened the socket
    peer = broker.accept()
    eventually(lambda: read_waiting(peer))
    peer.sendall(answer)
    eventually(lambda: connection.receive(0) or connection._answer is not None)
    next(steps, None)
    connection.flush()
    return peer, read_waiting(peer)


def numbers(packets):
    return [int(number) for number in re.findall(rb"<(\d+)>", packets)]


def test_no_more_is_in_flight_than_the_receive_maximum():
    with ScriptedBroker() as broker:
        with closing(Connection(Address("mqtt", "127.0.0.1", broker.port, version=5))) as client:
            for number in range(1, 26):
                client.publish_surely("a", b"<%d>" % number)
            peer, sent = greet(client, broker, RECEIVE_MAXIMUM_10)
            assert numbers(sent) == list(range(1, 11))
            client.publish_surely("a", b"<26>")
            for mid in range(1, 17):
                assert numbers(exchange(client, peer, bytes([0x40, 2, 0, mid]))) == [mid + 10]
            broker.close()


def test_a_request_names_at_most_eight_topics():
    topics = [f"<{number}>" for number in range(10)]
    with ScriptedBroker() as broker:
        with closing(Connection(Address("mqtt", "127.0.0.1", broker.port), topics)) as client:
            _, sent = greet(client, broker, CONNACK[3])
            _, *requests = sent.split(b"\x82")
            assert list(map(numbers, requests)) == [list(range(8)), [8, 9]]
