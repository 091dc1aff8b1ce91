"""The study guide's own commands, on the shipped configuration."""

import csv
import json
import re
import ssl
from contextlib import ExitStack
from datetime import datetime

import httpx
import pytest

from streamer.access.keyring import ADMIN
from streamer.replay.simulation import simulate
from tests.clients import phone, send, subscribe
from tests.deploy.files import DEPLOY
from tests.formats import exports, wire
from tests.processes import Running, error_of, eventually, service, streamer
from tests.streams import frames

GUIDE = (DEPLOY.parent / "docs" / "field-study.md").read_text()
FRAMES = frames(simulate([("walk", 6)]))


def install(machine):
    """As in docs/deploy.md. Gives the researcher's password."""
    admin, own = re.findall(
        r"password (\w+)", streamer("pair", "--admin", env=machine.environment).stdout
    )
    machine.start()
    return admin, machine.environment | {"STREAMER_PASSWORD": own}


def browser(machine):
    return httpx.Client(
        base_url=machine.url, verify=ssl.create_default_context(cafile=machine.ca), timeout=30
    )


def accepted(machine, user, password):
    with phone(machine.tls, user, password, ca=machine.ca) as client:
        return client.accepted


def diary(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_study_from_pairing_to_withdrawal(machine):
    pair, check, collect, fill, withdraw = re.findall(r"```sh\n(.*?)```", GUIDE, re.S)
    admin, machine.environment = install(machine)
    trip = simulate([("walk", 40)])
    with browser(machine) as web:
        with service(env=machine.environment), ExitStack() as stack:
            machine.shell(pair)
            logins = dict(
                re.findall(
                    r"User: +(\S+)\s+Password: +(\S+)", (machine.folder / "pairing.txt").read_text()
                )
            )
            assert len(logins) == 30
            eventually(lambda: accepted(machine, "p30", logins["p30"]), 10)
            assert not accepted(machine, "p01", logins["p02"]) and not accepted(machine, None, None)

            ways = [
                (machine.tls, 3, "tcp"),
                (machine.tls, 5, "tcp"),
                (machine.websocket, 3, "websockets"),
            ]
            phones = {}
            for number, name in enumerate(sorted(logins.keys() - {"p07", "p30"})):
                port, *way = ways[number % len(ways)]
                phones[name] = stack.enter_context(
                    phone(port, name, logins[name], *way, ca=machine.ca)
                )
                subscribe(phones[name], "#")
            send(phones["p01"], "streamer/p30/accel", FRAMES)
            for name, client in phones.items():
                for frame in FRAMES:
                    client.publish(f"streamer/{name}/accel", frame)
            for second, message in enumerate(
                wire.sensor_logger(trip, ["accelerometer", "gravity"])[0]
            ):
                if not 15 <= second < 25:  # a tunnel
                    web.post(
                        "/ingest/p07", params={"token": logins["p07"]}, json=message
                    ).raise_for_status()
            eventually(lambda: all(len(client.inbox) >= 2 for client in phones.values()))
            for name, client in phones.items():
                assert {message.topic for message in client.inbox} == {f"streamer/{name}/mode"}

            assert web.get("/api/devices").status_code == 401
            assert web.get(
                re.search(r"Dashboard: (\S+)", machine.shell(check))[1], follow_redirects=True
            ).is_success
            assert {each["device"] for each in web.get("/api/devices").json()} == logins.keys() - {
                "p30"
            }
            label = {"json": {"mode": "walk"}, "headers": {"Origin": machine.url}}
            assert web.post("/api/devices/p01/label", **label).is_success

        machine.shell(collect)
        legs = diary(machine.folder / "diaries.csv")
        assert {leg["device"] for leg in legs} == logins.keys() - {"p30"}
        (live,) = [leg for leg in legs if leg["device"] == "p07"]
        exports.sensor_logger(trip, machine.folder / "data" / "p07.zip")
        machine.shell(fill)
        (filled,) = diary(machine.folder / "p07.csv")
        assert (float(live["coverage"]), float(filled["coverage"])) == pytest.approx(
            (0.75, 1), abs=0.02
        )
        apart = datetime.fromisoformat(live["start_time"]) - datetime.fromisoformat(
            filled["start_time"]
        )
        assert abs(apart.total_seconds()) <= 1 and live["mode"] == filled["mode"] == "walk"

        assert (recorded := machine.folder / "data" / "recordings" / "p07").exists()
        machine.shell(withdraw)
        eventually(lambda: not accepted(machine, "p07", logins["p07"]), 10)
        assert not recorded.exists()

        # With the service stopped, Caddy logs the request.
        assert web.post("/ingest/p01", params={"token": logins["p01"]}).status_code == 502
        eventually(lambda: "/ingest/p01" in (machine.folder / "caddy.log").read_text(), 10)
        assert not re.search(f"{logins['p01']}|{admin}", (machine.folder / "caddy.log").read_text())


def test_nothing_opens_without_its_secret_and_qos_0_outlasts_a_restart(machine):
    admin, environment = install(machine)
    assert "refused the login" in error_of(
        "run", env=machine.environment
    )  # the shipped file has no password
    with (
        Running("run", env=environment | {"STREAMER_PUBLIC_URL": ""}) as without_logins,
        browser(machine) as web,
    ):
        without_logins.wait_for("Ready")
        assert web.get("/api/devices", headers={"Host": "localhost"}).status_code == 403
        without_logins.stop()
    with phone(machine.tls, ADMIN, admin, ca=machine.ca) as client:
        subscribe(client, "streamer/p/mode")
        walk = simulate([("walk", 20)])
        for t, (x, y, z) in zip(
            walk.t.tolist(), walk.xyz.tolist(), strict=True
        ):  # twice Mosquitto's default queue
            client.publish("streamer/p/accel", json.dumps({"t": [t], "x": [x], "y": [y], "z": [z]}))
        send(client, "streamer/p/label", [b'{"mode": "walk"}'])
        with service(env=environment):
            eventually(lambda: len(client.inbox) >= 15, 20)
