"""The embedded broker, as other people's clients meet it."""

import socket

import psutil
import pytest

from streamer.mqtt import embedded
from streamer.mqtt.embedded import embedded_broker
from tests.clients import phone, send, subscribe
from tests.processes import eventually, listens


@pytest.fixture(scope="module")
def port():
    with embedded_broker(0) as address:
        yield address.port
    assert not processes_on(address.port)


def processes_on(port):
    living = [one for one in psutil.Process().children() if one.status() != psutil.STATUS_ZOMBIE]
    return [one for one in living if one.cmdline()[-1:] == [str(port)]]


def test_a_client_gets_only_the_retained_messages_that_it_asked_for(port):
    with phone(port, None, None) as watcher:
        subscribe(watcher, "streamer/+/status")
        send(watcher, "streamer/ann/status", [b"ann's"], retain=True)
        send(watcher, "streamer/bob/status", [b"bob's"], retain=True)
        eventually(lambda: len(watcher.inbox) == 2)
        with phone(port, None, None) as bob:
            subscribe(bob, "streamer/bob/status")
            eventually(lambda: bob.inbox)
            assert [message.payload for message in bob.inbox] == [b"bob's"]


def test_a_dead_broker_comes_back_on_its_port_once_that_is_free(port, caplog, monkeypatch):
    monkeypatch.setattr(embedded, "RETRY_S", 0.01)
    spawn = embedded._Supervisor._spawn

    def spawn_while_taken(supervisor):
        monkeypatch.setattr(embedded._Supervisor, "_spawn", spawn)
        with socket.create_server(("127.0.0.1", port)):
            process = spawn(supervisor)
            process.wait()
        return process

    monkeypatch.setattr(embedded._Supervisor, "_spawn", spawn_while_taken)
    (first,) = processes_on(port)
    first.kill()
    eventually(lambda: f"Cannot start the broker on port {port}" in caplog.text)
    eventually(lambda: listens(port))
    with phone(port, None, None) as client:
        assert client.accepted
    assert "ended with status -9; starting it again" in caplog.text
