"""`run --lan`, bound to loopback for the test, against real clients."""

import json
import socket
import subprocess
import sys
import types
from pathlib import Path

import httpx
import pytest

from streamer.access import mosquitto as own
from streamer.cli.groups import BrokerOptions, WebOptions
from streamer.mqtt.embedded import free_port
from streamer.replay.simulation import simulate
from tests.certificates import make_certificates
from tests.clients import phone, send, subscribe
from tests.processes import Mosquitto, error_of, eventually, listens, program, service, streamer
from tests.streams import frames

FRAMES = frames(simulate([("walk", 6)]))


@pytest.fixture
def lan(state):
    program("mosquitto")
    streamer("pair", "ann", "bob")
    secrets, port, websocket_port = (
        json.loads((state / "secrets.json").read_text()),
        free_port(),
        free_port(),
    )
    with service(
        "--lan", "--host", "127.0.0.1", "--mqtt-port", port, "--websocket-port", websocket_port
    ) as running:
        yield types.SimpleNamespace(
            running=running,
            port=port,
            websocket_port=websocket_port,
            admin=secrets["admin"],
            **secrets["devices"],
        )
    assert eventually(lambda: not listens(port), 10)
    assert secrets["admin"] not in running.log and secrets["service"] not in running.log


def test_a_device_sends_and_reads_its_own_mode_over_each_kind_of_mqtt(lan):
    for second, (version, transport) in enumerate(
        [(3, "tcp"), (5, "tcp"), (3, "websockets"), (5, "websockets")]
    ):
        with phone(
            lan.port if transport == "tcp" else lan.websocket_port,
            "ann",
            lan.ann,
            version,
            transport,
        ) as ann:
            subscribe(ann, "streamer/ann/mode")
            send(
                ann,
                "streamer/ann/accel",
                frames(simulate([("walk", 30)]))[6 * second : 6 * second + 6],
            )
            assert eventually(lambda ann=ann: ann.inbox)


def test_nothing_else_is_delivered_either_way(lan):
    for user, password in (
        ("ann", lan.bob),
        ("ann", None),
        (None, None),
        ("streamer.admin", lan.ann),
    ):
        with phone(lan.port, user, password) as stranger:
            assert not stranger.accepted
    with (
        phone(lan.port, "streamer.admin", lan.admin) as admin,
        phone(lan.port, "bob", lan.bob) as bob,
    ):
        send(bob, "streamer/bob/accel", FRAMES)  # leaves a retained status
        subscribe(admin, "streamer/#", "sensor-logger")
        with phone(lan.port, "ann", lan.ann, will="streamer/bob/accel") as ann:
            subscribe(ann, "#", "streamer/bob/mode", "streamer/+/status", "$SYS/#", "sensor-logger")
            for topic in (
                "bob/accel",
                "bob/label",
                "bob/mode",
                "ann/mode",
                "ann/status",
                "ann/control",
                "workers/main/state",
            ):
                send(ann, f"streamer/{topic}", [b"forged"], retain=True)
            send(ann, "sensor-logger", [b"forged"])
            send(bob, "streamer/bob/accel", frames(simulate([("walk", 12)]))[6:])
            send(ann, "streamer/ann/accel", FRAMES[:5])
            assert [message.topic for message in eventually(lambda: ann.inbox)] == [
                "streamer/ann/mode"
            ]
            ann.socket().shutdown(socket.SHUT_RDWR)  # so that the will is due
        send(bob, "streamer/bob/label", [b'{"mode": "last"}'])
        eventually(lambda: any(b"last" in message.payload for message in admin.inbox))
        assert not [message for message in admin.inbox if message.payload in (b"forged", b"will")]


def test_http_needs_the_right_secret_for_each_thing(lan):
    def status(method, path, secret):
        return httpx.request(
            method, lan.running.web + path, params={"token": secret}, content=FRAMES[0]
        ).status_code

    own_paths = [
        ("POST", "/ingest/ann"),
        ("GET", "/api/devices/ann/mode"),
        ("GET", "/device/ann"),
        ("GET", "/phyphox/ann.phyphox"),
    ]
    others = [
        ("GET", path)
        for path in (
            "/",
            "/api/devices",
            "/api/overview",
            "/api/devices/ann",
            "/api/devices/ann/legs.csv",
            "/metrics",
        )
    ]
    others += [
        ("POST", "/api/devices/ann/pair"),
        ("POST", "/api/devices/ann/replay"),
        ("POST", "/api/devices/bob/label"),
    ]
    assert {status(*request, lan.ann) for request in own_paths} == {200}
    assert {status(*request, secret) for request in own_paths for secret in ("", lan.bob, "é")} == {
        401
    }
    assert {status(*request, secret) for request in others for secret in ("", lan.ann)} == {401}
    assert (
        httpx.get(lan.running.web + "/api/devices", auth=("any", lan.admin)).json()[0]["device"]
        == "ann"
    )
    assert status("GET", "/healthz", "") == 200
    assert (
        lan.admin
        not in httpx.get(lan.running.web + "/phyphox/ann.phyphox", params={"token": lan.admin}).text
    )


def test_pairing_and_revoking_reach_a_running_service(lan, state, trip_file):
    def accepted(user, password):
        with phone(lan.port, user, password) as client:
            return client.accepted

    with phone(lan.port, "ann", lan.ann) as ann:
        streamer("pair", "ann", "--revoke")
        assert eventually(lambda: not ann.is_connected(), 10)
    assert (
        httpx.post(f"{lan.running.web}/ingest/ann?token={lan.ann}", content=FRAMES[0]).status_code
        == 401
    )
    printed = streamer("pair", "cat", "bob").stdout
    cat = json.loads((state / "secrets.json").read_text())["devices"]["cat"]
    assert cat in printed and lan.bob in printed and "█" in printed
    assert eventually(lambda: accepted("cat", cat)) and not accepted("ann", lan.ann)
    assert (state / "secrets.json").stat().st_mode & 0o077 == 0
    assert (
        "126 predictions"
        in streamer(
            "replay", trip_file, "--broker", f"127.0.0.1:{lan.port}", "--speed", "max"
        ).stderr
    )


def test_the_example_logger_works(lan):
    example = Path(__file__).parents[2] / "examples" / "logger.py"
    command = [
        sys.executable,
        example,
        "ann",
        "--port",
        str(lan.port),
        "--password",
        lan.ann,
        "--seconds",
        "7",
    ]
    assert "still" in subprocess.check_output(command, text=True, timeout=60)


def test_without_mosquitto_the_embedded_broker_stays_on_loopback(monkeypatch, state, caplog):
    from streamer.access.keyring import Keyring
    from streamer.cli.run import OwnBroker, _broker

    monkeypatch.setattr(own, "find_mosquitto", lambda: None)
    with _broker(BrokerOptions(), OwnBroker(mqtt_port=0), WebOptions(lan=True), Keyring(state)) as (
        address,
        reachable,
    ):
        assert (address.host, reachable) == ("127.0.0.1", False)
    assert "apt install mosquitto" in caplog.text


@pytest.mark.parametrize(
    "options",
    [{"lan": True}, {"host": "0.0.0.0"}, {"host": "::"}, {"public_url": "https://a.example"}],
)
def test_anything_beyond_loopback_needs_logins(options):
    assert WebOptions(**options).needs_logins and not WebOptions().needs_logins


@pytest.mark.parametrize("version", ["3.1.1", "5"])
def test_tls_is_verified_and_takes_a_client_certificate(tmp_path, trip_file, version):
    make_certificates(tmp_path)
    tls = f"cafile {tmp_path}/ca.pem\ncertfile {tmp_path}/server.pem\nkeyfile {tmp_path}/server.key"
    with Mosquitto(tmp_path, f"{tls}\nrequire_certificate true\nallow_anonymous true") as broker:
        url = "--broker", f"mqtts://127.0.0.1:{broker.port}", "--mqtt-version", version
        trusting = *url, "--ca-file", tmp_path / "ca.pem"
        known = (
            *trusting,
            "--cert-file",
            tmp_path / "client.pem",
            "--key-file",
            tmp_path / "client.key",
        )
        assert "cannot trust" in error_of("run", *url)
        assert "cannot trust" in error_of(
            "watch", *known, "--broker", f"mqtts://localhost:{broker.port}"
        )
        assert "certificate" in error_of("watch", *trusting)
        with service(*known):
            assert (
                "126 predictions" in streamer("replay", trip_file, *known, "--speed", "max").stderr
            )
