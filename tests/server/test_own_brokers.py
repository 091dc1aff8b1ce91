"""What a broker of the service's own acknowledges reaches the service, whenever it comes."""

import signal

import httpx
import psutil

from streamer.access.keyring import Keyring
from streamer.replay.simulation import simulate
from streamer.server.forget import forget
from streamer.server.settings import BrokerSettings
from tests.clients import phone, send
from tests.histories import files_with
from tests.processes import Running, eventually, free_port, listens, program
from tests.streams import frames

WALK = frames(simulate([("walk", 6)]))


def send_at_once(port, device, payloads, secret=None):
    eventually(lambda: listens(port))
    with phone(port, device, secret) as client:
        assert client.accepted
        send(client, f"streamer/{device}/accel", payloads)


def wait_for_samples(running, count, token=""):
    running.wait_for("Ready")
    address = f"{running.web.split('/?')[0]}/metrics?token={token}"
    line = f"streamer_samples_received_total {count}.0"
    eventually(lambda: line in httpx.get(address, timeout=60).text, 15)


def test_the_embedded_broker_at_its_start_and_after_its_death():
    port = free_port()
    with Running("run", "--mqtt-port", port) as running:
        send_at_once(port, "ann", WALK[:3])
        wait_for_samples(running, 300)
        (broker,) = psutil.Process(running.pid).children()
        broker.kill()
        running.wait_for("starting it again")
        send_at_once(port, "ann", WALK[3:])
        wait_for_samples(running, 600)


def test_mosquitto_at_its_start_and_across_a_restart(state):
    program("mosquitto")
    keyring = Keyring(state)
    keyring.pair(["ann", "leaver"])
    secrets = keyring.secrets.devices
    port = free_port()
    lan = "--lan", "--host", "127.0.0.1", "--mqtt-port", port, "--websocket-port", free_port()
    (state / "mosquitto").mkdir()
    (state / "mosquitto" / "main.db").write_text("damaged" * 9)
    with Running("run", *lan) as first:
        send_at_once(port, "ann", WALK[:2], secrets["ann"])
        wait_for_samples(first, 200, keyring.secrets.admin)
        keepers = psutil.Process(first.pid).children()
        first.send_signal(signal.SIGSTOP)  # as during a stop, it takes nothing more
        for device, secret in secrets.items():
            send_at_once(port, device, WALK[2:5], secret)
    eventually(lambda: all(map(has_ended, keepers)))
    assert "main.db" in files_with(state, "leaver")
    forget("leaver", BrokerSettings(state=state))
    assert files_with(state, "leaver") == []
    with Running("run", *lan) as second:
        send_at_once(port, "ann", WALK[5:], secrets["ann"])
        wait_for_samples(second, 400, keyring.secrets.admin)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
