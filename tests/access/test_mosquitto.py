"""The service's own Mosquitto: what it logs, and what it leaves in the state folder."""

import os
from contextlib import contextmanager

from streamer.access.keyring import ADMIN, Keyring
from streamer.access.mosquitto import own_mosquitto
from streamer.access.pairing import Endpoints, MqttPorts
from streamer.access.saved_queue import queue_file
from streamer.mqtt.address import Address
from streamer.server.forget import forget
from streamer.server.services import Service, StoredAddress, announced
from streamer.server.settings import BrokerSettings
from streamer.storage.state import Places
from streamer.storage.withdrawals import Withdrawal
from tests.clients import phone, send, subscribe
from tests.histories import files_with
from tests.processes import eventually, free_port, program


@contextmanager
def running(keyring):
    """Gives its port."""
    program("mosquitto")
    ports = MqttPorts(free_port(), free_port())
    queue = queue_file(keyring.folder, "main")
    with own_mosquitto(keyring, "streamer", "127.0.0.1", ports, queue, lambda port: None):
        yield ports.mqtt


def test_a_complaint_at_the_start_is_logged_once(state, tmp_path, monkeypatch, caplog):
    wrapper = tmp_path / "mosquitto"
    wrapper.write_text(
        f'#!/bin/sh\necho "$$: Warning: look out." >&2\nexec {program("mosquitto")} "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with running(Keyring(state)):
        pass
    assert caplog.text.count("Warning: look out.") == 1
    assert caplog.text.count("as root") <= 1


def leave_sessions_and_messages(port, secrets):
    """Each device has a session with a prediction in it. So has a reader, with their samples."""
    with phone(port, ADMIN, secrets.admin, session="reader") as reader:
        subscribe(reader, "streamer/+/accel", "sensor-logger")
    for device, secret in secrets.devices.items():
        with phone(port, device, secret, session=f"app of {device}") as app:
            subscribe(app, f"streamer/{device}/mode", "streamer/+/change")
            send(app, f"streamer/{device}/accel", [b"samples"])
        with phone(port, ADMIN, secrets.admin) as admin:
            send(admin, f"streamer/{device}/mode", [b"walk"])
            send(admin, f"streamer/{device}/status", [b"live"], retain=True)
            entity = f'{{"state_topic": "streamer/{device}/state"}}'
            send(admin, f"homeassistant/sensor/streamer_{device}/config", [entity], retain=True)
            send(admin, "sensor-logger", [f'{{"deviceId": "{device}"}}'])


def queued(port, user, secret, session, count):
    with phone(port, user, secret, session=session) as client:
        eventually(lambda: len(client.inbox) >= count, 10)
        return [message.payload for message in client.inbox]


def test_forget_leaves_the_id_in_no_file_and_the_others_lose_nothing(state):
    keyring = Keyring(state)
    keyring.pair(["leaver", "ann"])
    secrets = keyring.secrets
    with Places.changing(state) as places:
        places.first_phone = "leaver"
    with running(keyring) as port:
        leave_sessions_and_messages(port, secrets)
    ended_service(state)
    forget("leaver", BrokerSettings(state=state))
    assert files_with(state, "leaver") == []
    assert "ann:" in (state / "mosquitto" / "passwords").read_text()
    with running(Keyring(state)) as port:
        assert queued(port, "ann", secrets.devices["ann"], "app of ann", 1) == [b"walk"]
        samples = queued(port, ADMIN, secrets.admin, "reader", 2)
        assert samples == [b"samples", b'{"deviceId": "ann"}']
        with phone(port, ADMIN, secrets.admin) as admin:
            subscribe(admin, "streamer/+/status")
            assert eventually(lambda: admin.inbox, 10)[0].topic == "streamer/ann/status"


def test_what_it_held_of_a_device_that_was_forgotten_meanwhile_is_not_saved(state):
    keyring = Keyring(state)
    keyring.pair(["leaver", "ann"])
    with running(keyring) as port:
        leave_sessions_and_messages(port, keyring.secrets)
        keyring.revoke(["leaver"], how=Withdrawal.FORGOTTEN)
    assert "main.db" not in files_with(state, "leaver")
    assert files_with(state, "app of ann") == ["main.db"]


def ended_service(state):
    """Or `forget` would look for a broker on the usual port."""
    broker = StoredAddress.of(Address("mqtt", "127.0.0.1", free_port()))
    service = Service("main", Endpoints("", "streamer", None), True, broker, broker_is_own=True)
    with announced(state, service):
        pass
