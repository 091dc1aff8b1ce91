"""`pair` and `forget` follow the service of the state folder."""

import signal
from pathlib import Path

import httpx
import pytest

from streamer.access.pairing import Endpoints, guides
from streamer.errors import StreamerError
from streamer.mqtt.address import Address
from streamer.replay.simulation import simulate
from streamer.server import assembly, orders
from streamer.server.broker import Broker, find_broker
from streamer.server.endpoints import find_endpoints
from streamer.server.forget import forget, reset_learner
from streamer.server.orders import audiences
from streamer.server.pair import pair
from streamer.server.serve import serve
from streamer.server.services import Service, StoredAddress, announced, running_services
from streamer.server.settings import (
    BrokerSettings,
    OwnBrokerSettings,
    PairSettings,
    Settings,
    WebSettings,
)
from streamer.server.web_port import WebPort
from tests.processes import Listener, Mosquitto, eventually, free_port, service
from tests.streams import frames

FRAMES = frames(simulate([("walk", 8)]))


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(orders, "SETTLE_S", 0.3)


def a_service(worker, url):
    endpoints = Endpoints("http://127.0.0.1:1", "lab", None)
    return Service(worker, endpoints, False, StoredAddress.of(Address.parse(url)), False)


def test_they_follow_an_outside_broker_with_a_login_also_after_a_kill(state, tmp_path, capsys):
    logins = tmp_path / "logins"
    store = tmp_path / "store"
    mqtt = BrokerSettings(state=state)
    pair([], PairSettings(state, mosquitto=logins, prefix="lab"), revoke=False, admin=True)
    password = capsys.readouterr().out.split()[-1]
    with Mosquitto(tmp_path, f"password_file {logins}/passwords") as broker:
        url = broker.url.replace("//", f"//streamer.service:{password}@")
        options = ("--broker", url, "--prefix", "lab", "--public-url", "https://lab.example")
        with service(*options, "--record", store) as running, Listener(url) as phones:
            pair(["ann", "bob"], PairSettings(state), revoke=False, admin=False, apps=True)
            printed = " ".join(capsys.readouterr().out.split())
            assert "URL: https://lab.example/device/ann?token=" in printed
            assert "Host: lab.example Port: 8883 WebSocket port: 8884 TLS: on" in printed
            assert "Topic: lab/ann/accel" in printed
            assert "ann:" in (logins / "passwords").read_text()
            for frame in FRAMES:
                phones.client.publish("lab/ann/accel", frame)
                phones.client.publish("lab/bob/accel", frame)
            eventually(lambda: (store / "ann").exists() and (store / "bob").exists())
            forget("ann", mqtt)
            assert capsys.readouterr().out.startswith("Removed its secret")
            running.kill()
            running.wait()

        assert running_services(state) == []
        assert (state / "services.json").stat().st_mode & 0o077 == 0
        forget("bob", mqtt)
        assert "its retained messages" in capsys.readouterr().out
    assert [path.name for path in store.iterdir() if path.is_dir()] == []
    assert "bob:" not in (logins / "passwords").read_text()
    assert "pattern write lab/%u/accel" in (logins / "acl").read_text()

    pair(["cat"], PairSettings(state), revoke=False, admin=False)
    with pytest.raises(StreamerError, match=r"retained messages .* remain"):
        forget("cat", mqtt)
    assert "Removed" not in capsys.readouterr().out


def test_they_follow_a_service_that_is_still_compiling(state, capsys, monkeypatch):
    mqtt = BrokerSettings(state=state)
    web_port = free_port()
    mqtt_port = free_port()

    def while_compiling(model):
        pair(["ann"], PairSettings(state), revoke=False, admin=False)
        assert f"http://127.0.0.1:{web_port}/device/ann" in capsys.readouterr().out
        assert find_broker(mqtt).port == mqtt_port
        raise KeyboardInterrupt

    monkeypatch.setattr(assembly, "warm_up", while_compiling)
    with pytest.raises(KeyboardInterrupt):
        serve(
            Settings(mqtt=mqtt, own_broker=OwnBrokerSettings(mqtt_port), web=WebSettings(web_port))
        )
    assert running_services(state) == []


def test_forget_finds_an_embedded_broker_and_waits_for_its_service(state, capsys, monkeypatch):
    mqtt = BrokerSettings(state=state)
    with service("--mqtt-port", 0, "--prefix", "lab") as running:
        for frame in FRAMES:
            httpx.post(f"{running.web}/ingest/ann", content=frame).raise_for_status()
        reset_learner("ann", mqtt)
        assert capsys.readouterr().out == "Reset its learner, if it had one.\n"
        forget("ann", mqtt)
        assert capsys.readouterr().out.startswith("Removed")
        assert httpx.get(f"{running.web}/api/devices").json() == []

        monkeypatch.setattr(orders, "ANSWER_S", 0.3)
        running.send_signal(signal.SIGSTOP)
        with pytest.raises(StreamerError, match="runs, but does not answer"):
            forget("ann", mqtt)
        running.send_signal(signal.SIGCONT)
    assert audiences(mqtt) == []  # its port may be another service's by now


def test_services_that_share_a_folder_are_all_told(state):
    with announced(state, a_service("gone", "mqtt://old.example")):
        pass
    with (
        announced(state, a_service("a", "mqtt://new.example")),
        announced(state, a_service("b", "mqtt://new.example")),
        announced(state, a_service(None, "mqtt://new.example")),
    ):
        (audience,) = audiences(BrokerSettings(state=state))
    assert audience.address.host == "new.example"
    assert audience.pongs == ["lab/workers/a/pong", "lab/workers/b/pong"]


def test_a_stored_address_keeps_its_login_and_certificates():
    address = Address("wss", "a.example", 9, "/mqtt", "ann", "p@ss", 5, ca_file=Path("ca.pem"))
    restored = StoredAddress.of(address).restored()
    assert vars(restored) == vars(address) | {"ca_file": Path.cwd() / "ca.pem"}


@pytest.mark.parametrize(
    ("public_url", "broker", "expected"),
    [
        ("https://a.example", "mqtt://nats:1883", ("a.example", "8883", "on")),
        ("https://a.example", "mqtts://cloud.example:9883", ("cloud.example", "9883", "on")),
        ("http://a.example", "mqtt://127.0.0.1:2883", ("a.example", "2883", "off")),
        (None, "mqtt://pi.example:2883", ("pi.example", "2883", "off")),
    ],
)
def test_phones_are_told_their_own_way_to_an_outside_broker(state, public_url, broker, expected):
    web = WebPort(WebSettings(web_port=0, public_url=public_url), state)
    endpoints = find_endpoints(web, Broker(Address.parse(broker)), "lab", OwnBrokerSettings())
    told = guides(endpoints, "ann", None)[-1].settings
    assert (told["Host"], told["Port"], told["TLS"]) == expected
