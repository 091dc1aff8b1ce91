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
PAIR, CHECK, COLLECT, COMBINE, REPLAY, WITHDRAW = re.findall(r"```sh\n(.*?)```", GUIDE, re.S)
TUNNEL = range(15, 25)  # the seconds of a trip that never arrive
FRAMES = frames(simulate([("walk", 6)]))


def install(machine):
    """As in docs/deploy.md. Gives the researcher's password and the service's environment."""
    printed = streamer("pair", "--admin", env=machine.environment).stdout
    admin, own = re.findall(r"password (\w+)", printed)
    machine.start()
    return admin, machine.environment | {"STREAMER_PASSWORD": own}


def browser(machine):
    trust = ssl.create_default_context(cafile=machine.ca)
    return httpx.Client(base_url=machine.url, verify=trust, timeout=30)


def accepted(machine, user, password):
    with phone(machine.tls, user, password, ca=machine.ca) as client:
        return client.accepted


def diary(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def pair_participants(machine):
    """Gives each one's password."""
    machine.shell(PAIR)
    printed = re.sub("<.*?>", "", (machine.folder / "data" / "cards.html").read_text())
    logins = dict(re.findall(r"User: +(\S+)\s+Password: +(\S+)", printed))
    assert re.search(r"Port: 8883\s+WebSocket port: 8884\s+TLS: on", printed)
    assert len(logins) == 30
    eventually(lambda: accepted(machine, "p30", logins["p30"]), 10)
    assert not accepted(machine, "p01", logins["p02"])
    assert not accepted(machine, None, None)
    return logins


def connect_phones(machine, logins, stack):
    """All but p07, which uses HTTP, and p30, which stays at home."""
    ways = [(machine.tls, 3, "tcp"), (machine.tls, 5, "tcp"), (machine.websocket, 3, "websockets")]
    phones = {}
    for number, name in enumerate(sorted(logins.keys() - {"p07", "p30"})):
        port, version, transport = ways[number % len(ways)]
        connecting = phone(port, name, logins[name], version, transport, ca=machine.ca)
        phones[name] = stack.enter_context(connecting)
        subscribe(phones[name], "#")
    return phones


def assert_each_keeps_to_its_own_topics(phones):
    send(phones["p01"], "streamer/p30/accel", FRAMES)
    for name, client in phones.items():
        for frame in FRAMES:
            client.publish(f"streamer/{name}/accel", frame)
    eventually(lambda: all(len(client.inbox) >= 2 for client in phones.values()))
    for name, client in phones.items():
        assert {message.topic for message in client.inbox} == {f"streamer/{name}/mode"}


def post_through_a_tunnel(web, trip, token):
    messages = wire.sensor_logger(trip, ["accelerometer", "gravity"])[0]
    for second, message in enumerate(messages):
        if second not in TUNNEL:
            web.post("/ingest/p07", params={"token": token}, json=message).raise_for_status()


def assert_the_researcher_sees(machine, web, devices):
    assert web.get("/api/devices").status_code == 401
    dashboard = re.search(r"Dashboard: (\S+)", machine.shell(CHECK))[1]
    assert web.get(dashboard, follow_redirects=True).is_success
    assert {each["device"] for each in web.get("/api/devices").json() if each["mode"]} == devices
    origin = {"Origin": machine.url}
    assert web.post("/api/devices/p01/label", json={"mode": "walk"}, headers=origin).is_success


def collect(machine):
    machine.shell(COLLECT)
    return diary(machine.folder / "legs.csv")


def leg_of_p07(legs):
    (leg,) = [leg for leg in legs if leg["device"] == "p07"]
    return leg


def assert_the_tunnel_is_filled(legs, live):
    filled = leg_of_p07(legs)
    assert float(filled["coverage"]) == pytest.approx(1, abs=0.02)
    live_start = datetime.fromisoformat(live["start_time"])
    filled_start = datetime.fromisoformat(filled["start_time"])
    assert abs((live_start - filled_start).total_seconds()) <= 1
    assert live["mode"] == filled["mode"] == "walk"


def assert_an_export_fills_the_tunnel(machine, trip, live):
    assert float(live["coverage"]) == pytest.approx(0.75, abs=0.02)
    folder = machine.folder / "data" / "exports" / "p07"
    folder.mkdir(parents=True)
    exports.sensor_logger(trip, folder / "monday.zip")
    machine.shell(COMBINE)
    assert_the_tunnel_is_filled(diary(machine.folder / "legs.csv"), live)
    with service(env=machine.environment):
        machine.shell(REPLAY)
    assert_the_tunnel_is_filled(collect(machine), live)


def assert_withdrawal_leaves_nothing(machine, password):
    recorded = machine.folder / "data" / "recordings" / "p07"
    assert recorded.exists()
    machine.shell(WITHDRAW)
    eventually(lambda: not accepted(machine, "p07", password), 10)
    assert not recorded.exists()
    assert "p07" not in machine.shell("streamer diary")


def test_the_study_from_pairing_to_withdrawal(machine):
    admin, machine.environment = install(machine)
    trip = simulate([("walk", 40)])
    with browser(machine) as web:
        with service(env=machine.environment), ExitStack() as stack:
            logins = pair_participants(machine)
            travellers = logins.keys() - {"p30"}
            phones = connect_phones(machine, logins, stack)
            post_through_a_tunnel(web, trip, logins["p07"])
            assert_each_keeps_to_its_own_topics(phones)
            assert_the_researcher_sees(machine, web, travellers)

        legs = collect(machine)
        assert {leg["device"] for leg in legs} == travellers
        assert {day["device"] for day in diary(machine.folder / "days.csv")} == travellers
        assert_an_export_fills_the_tunnel(machine, trip, leg_of_p07(legs))
        assert_withdrawal_leaves_nothing(machine, logins["p07"])

        # With the service stopped, Caddy logs the request.
        assert web.post("/ingest/p01", params={"token": logins["p01"]}).status_code == 502
        log = machine.folder / "caddy.log"
        eventually(lambda: "/ingest/p01" in log.read_text(), 10)
        assert not re.search(f"{logins['p01']}|{admin}", log.read_text())


def test_nothing_opens_without_its_secret_and_qos_0_outlasts_a_restart(machine):
    admin, environment = install(machine)
    # The shipped file has no password.
    assert "refused the login" in error_of("run", env=machine.environment)
    with (
        Running("run", env=environment | {"STREAMER_PUBLIC_URL": ""}) as without_logins,
        browser(machine) as web,
    ):
        without_logins.wait_for("Ready")
        assert web.get("/api/devices", headers={"Host": "localhost"}).status_code == 403
        without_logins.stop()
    with phone(machine.tls, ADMIN, admin, ca=machine.ca) as client:
        subscribe(client, "streamer/p/mode")
        walk = simulate([("walk", 20)])  # twice as many samples as Mosquitto's default queue
        for t, (x, y, z) in zip(walk.t.tolist(), walk.xyz.tolist(), strict=True):
            client.publish("streamer/p/accel", json.dumps({"t": [t], "x": [x], "y": [y], "z": [z]}))
        send(client, "streamer/p/label", [b'{"mode": "walk"}'])
        with service(env=environment):
            eventually(lambda: len(client.inbox) >= 15, 20)
