"""`run --lan`, bound to loopback for the test, against real clients."""

import socket
import subprocess
import sys
import types
from pathlib import Path

import httpx
import pytest

from streamer.access.keyring import Keyring
from streamer.replay.simulation import simulate
from streamer.server.settings import WebSettings
from tests.certificates import make_certificates
from tests.clients import phone, send, subscribe
from tests.processes import (
    Mosquitto,
    error_of,
    eventually,
    free_port,
    listens,
    program,
    service,
    streamer,
)
from tests.streams import frames

FRAMES = frames(simulate([("walk", 6)]))


@pytest.fixture
def lan(state):
    program("mosquitto")
    streamer("pair", "ann", "bob")
    secrets = Keyring(state).secrets
    port = free_port()
    websocket_port = free_port()
    ports = ("--mqtt-port", port, "--websocket-port", websocket_port)
    with service("--lan", "--host", "127.0.0.1", *ports) as running:
        yield types.SimpleNamespace(
            running=running,
            port=port,
            websocket_port=websocket_port,
            admin=secrets.admin,
            **secrets.devices,
        )
    assert eventually(lambda: not listens(port), 10)
    assert secrets.admin not in running.log
    assert secrets.service not in running.log


def accepted(lan, user, password):
    with phone(lan.port, user, password) as client:
        return client.accepted


def request(lan, method, path, secret):
    url = lan.running.web + path
    return httpx.request(method, url, params={"token": secret}, content=FRAMES[0])


def statuses(lan, requests, secrets):
    return {
        request(lan, method, path, secret).status_code
        for method, path in requests
        for secret in secrets
    }


def test_a_device_sends_and_reads_its_own_mode_over_each_kind_of_mqtt(lan):
    ports = {"tcp": lan.port, "websockets": lan.websocket_port}
    walk = iter(frames(simulate([("walk", 30)])))
    for transport, port in ports.items():
        for version in (3, 5):
            with phone(port, "ann", lan.ann, version, transport) as ann:
                subscribe(ann, "streamer/ann/mode")
                send(ann, "streamer/ann/accel", [next(walk) for _ in range(6)])
                assert eventually(lambda ann=ann: ann.inbox)


def test_nothing_else_is_delivered_either_way(lan):
    assert not accepted(lan, "ann", lan.bob)
    assert not accepted(lan, "ann", None)
    assert not accepted(lan, None, None)
    assert not accepted(lan, "streamer.admin", lan.ann)
    forbidden = [
        "streamer/bob/accel",
        "streamer/bob/label",
        "streamer/bob/mode",
        "streamer/ann/mode",
        "streamer/ann/change",
        "streamer/ann/status",
        "streamer/ann/control",
        "streamer/workers/main/state",
        "streamer/workers/main/history",
    ]
    with (
        phone(lan.port, "streamer.admin", lan.admin) as admin,
        phone(lan.port, "bob", lan.bob) as bob,
    ):
        send(bob, "streamer/bob/accel", FRAMES)  # leaves a retained status
        subscribe(admin, "streamer/#", "sensor-logger")
        with phone(lan.port, "ann", lan.ann, will="streamer/bob/accel") as ann:
            subscribe(ann, "#", "streamer/bob/mode", "streamer/+/status", "$SYS/#", "sensor-logger")
            for topic in forbidden:
                send(ann, topic, [b"forged"], retain=True)
            send(ann, "sensor-logger", [b"forged"])
            send(bob, "streamer/bob/accel", frames(simulate([("walk", 12)]))[6:])
            send(ann, "streamer/ann/accel", FRAMES[:5])
            delivered = eventually(lambda: ann.inbox)
            assert [message.topic for message in delivered] == ["streamer/ann/mode"]
            for device in "bob", "ann":
                send(admin, f"streamer/{device}/change", [b"{}"])
            eventually(lambda: ann.inbox[-1].topic == "streamer/ann/change")
            assert not any("bob" in message.topic for message in ann.inbox)
            ann.socket().shutdown(socket.SHUT_RDWR)  # so that the will is due
        send(bob, "streamer/bob/label", [b'{"mode": "last"}'])
        eventually(lambda: any(b"last" in message.payload for message in admin.inbox))
        assert not [message for message in admin.inbox if message.payload in (b"forged", b"will")]


def test_http_needs_the_right_secret_for_each_thing(lan):
    for_ann = [
        ("POST", "/ingest/ann"),
        ("GET", "/api/devices/ann/mode"),
        ("GET", "/device/ann"),
        ("GET", "/phyphox/ann.phyphox"),
    ]
    not_for_ann = [
        ("GET", "/"),
        ("GET", "/api/devices"),
        ("GET", "/api/overview"),
        ("GET", "/api/devices/ann"),
        ("GET", "/api/devices/ann/legs.csv"),
        ("GET", "/api/devices/ann/trips.json"),
        ("GET", "/api/days.csv"),
        ("GET", "/metrics"),
        ("POST", "/api/devices/ann/pair"),
        ("POST", "/api/replays"),
        ("POST", "/api/devices/bob/label"),
    ]
    assert statuses(lan, for_ann, [lan.ann]) == {200}
    assert statuses(lan, for_ann, ["", lan.bob, "é"]) == {401}
    assert statuses(lan, not_for_ann, ["", lan.ann]) == {401}
    listed = httpx.get(lan.running.web + "/api/devices", auth=("any", lan.admin)).json()
    assert listed[0]["device"] == "ann"
    assert request(lan, "GET", "/healthz", "").status_code == 200
    assert lan.admin not in request(lan, "GET", "/phyphox/ann.phyphox", lan.admin).text


def test_pairing_and_revoking_reach_a_running_service(lan, state, trip_file):
    with phone(lan.port, "ann", lan.ann) as ann:
        streamer("pair", "ann", "--revoke")
        assert eventually(lambda: not ann.is_connected(), 10)
    assert request(lan, "POST", "/ingest/ann", lan.ann).status_code == 410

    printed = streamer("pair", "cat", "bob").stdout
    cat = Keyring(state).secrets.devices["cat"]
    assert cat in printed
    assert lan.bob in printed
    assert "█" in printed  # a QR code
    assert eventually(lambda: accepted(lan, "cat", cat))
    assert not accepted(lan, "ann", lan.ann)
    assert (state / "secrets.json").stat().st_mode & 0o077 == 0
    replay = streamer("replay", trip_file, "--broker", f"127.0.0.1:{lan.port}", "--speed", "max")
    assert "126 predictions" in replay.stderr


def test_the_example_logger_works(lan):
    example = Path(__file__).parents[2] / "examples" / "logger.py"
    login = ["--port", str(lan.port), "--password", lan.ann]
    command = [sys.executable, example, "ann", *login, "--seconds", "7"]
    assert "still" in subprocess.check_output(command, text=True, timeout=60)


@pytest.mark.parametrize(
    "options",
    [{"lan": True}, {"host": "0.0.0.0"}, {"host": "::"}, {"public_url": "https://a.example"}],
)
def test_anything_beyond_loopback_needs_logins(options):
    assert WebSettings(**options).needs_logins
    assert not WebSettings().needs_logins


@pytest.mark.parametrize("version", ["3.1.1", "5"])
def test_tls_is_verified_and_takes_a_client_certificate(tmp_path, trip_file, version):
    make_certificates(tmp_path)
    settings = [
        f"cafile {tmp_path}/ca.pem",
        f"certfile {tmp_path}/server.pem",
        f"keyfile {tmp_path}/server.key",
        "require_certificate true",
        "allow_anonymous true",
    ]
    certificate = ("--cert-file", tmp_path / "client.pem", "--key-file", tmp_path / "client.key")
    with Mosquitto(tmp_path, "\n".join(settings)) as broker:
        url = ("--broker", f"mqtts://127.0.0.1:{broker.port}", "--mqtt-version", version)
        trusting = (*url, "--ca-file", tmp_path / "ca.pem")
        known = (*trusting, *certificate)
        wrong_name = ("--broker", f"mqtts://localhost:{broker.port}")
        assert "cannot trust" in error_of("run", *url)
        assert "cannot trust" in error_of("watch", *known, *wrong_name)
        assert "certificate" in error_of("watch", *trusting)
        with service(*known):
            replay = streamer("replay", trip_file, *known, "--speed", "max")
        assert "126 predictions" in replay.stderr
