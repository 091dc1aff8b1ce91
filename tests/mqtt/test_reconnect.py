"""A connection whose broker is absent, silent or slow."""

import socket
import sys
import threading
from contextlib import closing
from dataclasses import replace

import httpx
import pytest

from streamer.mqtt import connection as connection_module
from streamer.mqtt.address import Address
from streamer.mqtt.client import Session
from streamer.mqtt.connection import CONGESTED_BYTES, MAX_UNSENT_BYTES, Connection
from streamer.mqtt.reconnect import Reconnector
from streamer.worker.presence import NameTaken
from tests.load import PUBLISH, packet, text
from tests.mqtt.peers import CONNACK, ScriptedBroker, is_open, read_waiting
from tests.processes import Listener, Running, eventually
from tests.streams import frames

SESSION = Session("worker", "will", b"offline")
PUBLISH_AT_QOS_1 = 0x32
PUBACK = 0x40
FOR_EVER_S = 3600
# The command, with a patience that no test outlasts.
PATIENT_COMMAND = [
    sys.executable,
    "-c",
    f"import streamer.mqtt.client as client; client.ANSWER_S = {FOR_EVER_S}\n"
    "from streamer.cli import main; main()",
]


class Loop:
    """What a serving thread does with a connection."""

    def __init__(self, connection, before=None):
        self.connection = connection
        self.reconnections = 0
        self.messages = []
        self._reconnector = Reconnector(connection, before)

    def turn(self):
        self.reconnections += self._reconnector.keep_up()
        self.messages += self.connection.receive(0)

    def run_until(self, condition):
        def turn_and_check():
            self.turn()
            return condition()

        return eventually(turn_and_check)

    def connect_to(self, broker):
        self.run_until(broker.has_caller)
        peer = broker.accept()
        self.run_until(lambda: read_waiting(peer))
        peer.sendall(CONNACK[3])
        self.run_until(lambda: self.connection.connected)
        return peer


@pytest.fixture
def broker():
    with ScriptedBroker() as broker:
        yield broker


@pytest.fixture
def connection(broker, monkeypatch):
    monkeypatch.setattr(connection_module, "ANSWER_S", FOR_EVER_S)
    with closing(Connection(Address("mqtt", "127.0.0.1", broker.port), session=SESSION)) as opened:
        yield opened
        broker.close()


def test_http_is_served_and_a_stop_is_heard_during_one_attempt(mosquitto, trip):
    with Running("run", "--broker", mosquitto.url, command=PATIENT_COMMAND) as running:
        running.wait_for("Ready")
        mosquitto.stop()
        with ScriptedBroker(mosquitto.port) as silent, httpx.Client(timeout=60) as http:
            attempts = silent.accept(), silent.accept()  # the history has its own connection
            for frame in frames(trip):
                http.post(f"{running.web}/ingest/p", content=frame).raise_for_status()
            eventually(lambda: http.get(f"{running.web}/api/devices").json()[0]["mode"] == "walk")
            assert all(map(is_open, attempts))
            assert not silent.has_caller()
            running.stop()


@pytest.mark.parametrize("scheme", ["mqtt", "mqtts", "ws"])
def test_no_handshake_is_waited_for(broker, scheme, monkeypatch):
    monkeypatch.setattr("streamer.mqtt.client.ANSWER_S", FOR_EVER_S)
    monkeypatch.setattr(connection_module, "ANSWER_S", FOR_EVER_S)
    with closing(Connection(Address(scheme, "127.0.0.1", broker.port))) as connection:
        loop = Loop(connection)
        loop.run_until(broker.has_caller)
        attempt = broker.accept()
        loop.run_until(lambda: read_waiting(attempt))
        connection.publish_surely("a", b"kept")
        loop.turn()
        assert is_open(attempt)
        assert not connection.connected


def test_the_name_is_looked_up_on_another_thread(broker, connection, monkeypatch):
    threads = []
    look_up = socket.getaddrinfo

    def noted(*arguments):
        threads.append(threading.current_thread())
        return look_up(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", noted)
    Loop(connection).connect_to(broker)
    assert threads
    assert threading.current_thread() not in threads


def test_the_probe_is_not_waited_for_and_its_verdict_comes_out(broker, connection):
    answered = threading.Event()

    def probe():
        answered.wait()
        raise NameTaken

    loop = Loop(connection, probe)
    loop.turn()
    answered.set()
    with pytest.raises(NameTaken):
        loop.run_until(broker.has_caller)


@pytest.mark.parametrize("version", [3, 5])
def test_qos_1_from_every_stage_of_an_outage_arrives_in_order(mosquitto, version):
    address = replace(Address.parse(mosquitto.url), version=version)
    with Connection(address, ["other"], session=SESSION) as connection:
        loop = Loop(connection)
        sent = []

        def publish(count):
            for _ in range(count):
                sent.append(b"%d" % len(sent))
                connection.publish_surely("numbers", sent[-1])

        def publish_until_back():
            publish(1)
            return loop.reconnections

        mosquitto.stop()
        publish(50)
        loop.run_until(lambda: not connection.connected)
        publish(50)
        mosquitto.start()
        with Listener(mosquitto.url, ["numbers"]) as listener:
            loop.run_until(publish_until_back)
            publish(50)
            loop.run_until(lambda: len(listener.messages) >= len(sent))
        assert [message.payload for message in listener.messages] == sent
        assert loop.reconnections == 1


def test_an_old_connection_s_acknowledgement_does_not_go_to_the_new_one(broker, connection):
    loop = Loop(connection)
    old = loop.connect_to(broker)
    old.sendall(packet(PUBLISH_AT_QOS_1, text("a") + b"\x00\x07"))
    loop.run_until(lambda: loop.messages)
    old.close()
    new = loop.connect_to(broker)
    new.sendall(packet(PUBLISH_AT_QOS_1, text("a") + b"\x00\x08"))
    loop.run_until(lambda: len(loop.messages) == 2)
    for message in loop.messages:
        connection.acknowledge(message.mid, 1)
    assert loop.run_until(lambda: read_waiting(new)) == packet(PUBACK, b"\x00\x08")
    assert loop.reconnections == 2


def test_input_pauses_while_the_broker_is_behind_and_wake_ends_the_wait(broker, connection):
    loop = Loop(connection)
    peer = loop.connect_to(broker)
    while connection.flush() < 4 * CONGESTED_BYTES:
        connection.publish_and_forget([(b"a", bytes(2**20))])
    peer.sendall(packet(PUBLISH, text("a")))
    connection.wake()
    assert connection.receive(FOR_EVER_S) == []
    assert connection.receive(0) == []

    def caught_up():
        read_waiting(peer)
        return loop.messages

    assert len(loop.run_until(caught_up)) == 1


def test_a_broker_that_takes_nothing_is_given_up_before_memory_runs_out(broker, connection):
    Loop(connection).connect_to(broker)
    for _ in range(2 * MAX_UNSENT_BYTES // 2**20):
        connection.publish_and_forget([(b"a", bytes(2**20))])
        assert connection.flush() <= MAX_UNSENT_BYTES
    assert not connection.connected
