"""Pairing from the dialog, withdrawal and the researcher's login, on the shipped configuration."""

import json
import re
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from streamer.access.keyring import ADMIN, Keyring
from streamer.replay.simulation import simulate
from streamer.storage.history.reader import History
from tests.clients import phone, send, subscribe
from tests.formats import wire
from tests.processes import eventually, program, service, streamer
from tests.streams import frames
from tests.web.test_browser import QUIET

WALK = frames(simulate([("walk", 600)]))
REFUSED = re.compile(r'streamer_messages_skipped_total\{reason="withdrawn"\} (\S+)')


@pytest.fixture
def keyring(machine):
    """The server is installed and its Mosquitto and Caddy run. Nothing reloads them by hand."""
    streamer("pair", "--admin", env=machine.environment)
    keyring = Keyring(Path(machine.environment["STREAMER_STATE"]))
    machine.environment |= {
        "STREAMER_PASSWORD": keyring.secrets.service,
        "STREAMER_MQTT_PORT": str(machine.tls),
        "STREAMER_WEBSOCKET_PORT": str(machine.websocket),
        "STREAMER_HOME_ASSISTANT": "1",
    }
    machine.start()
    return keyring


@pytest.fixture
def new_page(machine):
    """Makes a page in a browser of its own. No answer may ask one for a password."""
    chromium = program("chromium")
    faults = []
    challenges = set()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)

        def new_page():
            page = browser.new_page(base_url=machine.url, ignore_https_errors=True)
            page.on("pageerror", faults.append)
            page.on("response", lambda one: challenges.add(one.headers.get("www-authenticate")))
            return page

        yield new_page
    assert faults == []
    assert challenges <= {None, 'Bearer realm="streamer"'}


def pair_in_dialog(page, name):
    """Gives the settings on show for the page, and for MQTT."""
    if not page.locator("#connect").is_visible():
        page.locator("header").get_by_text("Connect a phone").click()
    page.get_by_label("A name for it").fill(name)
    expect(page.locator("#guides")).to_be_empty()
    page.get_by_role("button", name="Show its codes").click()
    expect(page.locator("#whose")).to_have_text(f"Codes for {name}")
    expect(page.locator("#guides img:visible")).to_have_count(1)
    page.get_by_text("Other apps").click()
    own = page.locator(".guide").first
    mqtt = page.locator(".guide", has_text="Sensor Logger, by MQTT")
    return settings_in(own) | settings_in(mqtt)


def settings_in(guide):
    names = guide.locator("dt").all_inner_texts()
    return dict(zip(names, guide.locator("dd").all_inner_texts(), strict=True))


def accepted(machine, user, password):
    with phone(machine.tls, user, password, ca=machine.ca) as client:
        return client.accepted


def phone_with(machine, shown, port="Port", transport="tcp"):
    assert (shown["Host"], shown["TLS"]) == ("127.0.0.1", "on")
    login = shown["User"], shown["Password"]
    eventually(lambda: accepted(machine, *login), 10)
    return phone(int(shown[port]), *login, transport=transport, ca=machine.ca)


@contextmanager
def sending(client, topic):
    stop = threading.Event()

    def keep_sending():
        for frame in WALK:
            client.publish(topic, frame)
            if stop.wait(0.05):
                return

    thread = threading.Thread(target=keep_sending)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def refused(page):
    return float(REFUSED.search(page.request.get("/metrics").text())[1])


def rows(page):
    return [one["device"] for one in page.request.get("/api/devices").json()]


def assert_no_trace(machine, keyring, page, name):
    assert name not in rows(page)
    assert name not in History(keyring.folder)
    assert not (machine.folder / "data" / "recordings" / name).exists()
    assert name not in (keyring.folder / "withdrawn.json").read_text()
    with phone(machine.plain, ADMIN, keyring.secrets.admin) as admin:
        subscribe(admin, "streamer/#", "homeassistant/#")
        send(admin, "streamer/last/mark", [b"."])
        eventually(lambda: any(one.topic == "streamer/last/mark" for one in admin.inbox))
        topics = {one.topic for one in admin.inbox if name in one.topic}
        assert topics <= {f"streamer/{name}/accel"}  # what the phone itself still sends


def check_the_dialog(page):
    """Gives the settings of anna-a and bert-b."""
    anna = pair_in_dialog(page, "anna-a")
    expect(page.locator("#pair-problem")).to_be_empty()
    bert = pair_in_dialog(page, "bert-b")
    assert anna["Password"] not in page.content()
    assert pair_in_dialog(page, "anna-a") == anna
    expect(page.locator("#pair-problem")).to_contain_text("anna-a was already paired")
    page.route("**/pair", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Show its codes").click()
    expect(page.locator("#pair-problem")).to_contain_text("did not answer")
    expect(page.locator("#guides")).to_be_empty()
    page.keyboard.press("Escape")
    return anna, bert


def withdraw_while_sending(machine, keyring, page, shown):
    """Mosquitto is kept from reloading, so it delivers all that the phone sends."""
    with phone_with(machine, shown) as client, sending(client, shown["Topic"]):
        expect(page.locator("#rows")).to_contain_text("walk")
        eventually((machine.folder / "data" / "recordings" / "anna-a").exists)
        machine.reloader.send_signal(signal.SIGSTOP)
        streamer("forget", "anna-a", env=machine.environment)
        so_far = refused(page)
        eventually(lambda: refused(page) > so_far + 15)
        expect(page.locator("#rows")).not_to_contain_text("anna-a")
        assert_no_trace(machine, keyring, page, "anna-a")
        machine.reloader.send_signal(signal.SIGCONT)
        eventually(lambda: not client.is_connected(), 10)


def withdraw_with_messages_queued(machine, keyring, shown):
    """The service is down. Gives the number of messages that wait for it."""
    machine.reloader.send_signal(signal.SIGSTOP)
    with phone_with(machine, shown, "WebSocket port", "websockets") as client:
        send(client, shown["Topic"], WALK[:10])
        streamer("forget", "bert-b", env=machine.environment)
        send(client, shown["Topic"], WALK[10:20])
        send(client, "streamer/bert-b/label", [b'{"mode": "walk"}'])
    machine.reloader.send_signal(signal.SIGCONT)
    message = wire.sensor_logger(simulate([("walk", 2)]), ["accelerometer", "gravity"])[0][0]
    with phone(machine.plain, ADMIN, keyring.secrets.admin) as admin:
        send(admin, "sensor-logger", [json.dumps(message | {"deviceId": "bert-b"})])
    return 22


def check_the_link_is_withdrawn(page, shown):
    answer = page.goto(shown["URL"])
    assert answer.status == 410
    assert "www-authenticate" not in answer.headers
    expect(page.get_by_role("heading")).to_have_text("This link was withdrawn")
    posted = page.request.post(f"/ingest/anna-a?token={shown['Password']}", data=WALK[0])
    assert (posted.status, "withdrawn" in posted.text()) == (410, True)


def check_the_login(machine, keyring, page, other):
    old = keyring.secrets.admin
    other.goto(f"/?token={old}")
    page.goto("/?token=mistyped")
    page.get_by_role("button", name="Your login").click()
    page.get_by_role("button", name="Change the secret").click()
    new = page.locator("#new-login dd").last.inner_text()
    assert new == keyring.secrets.admin != old
    assert rows(page) == ["anna-a"]
    expect(other.locator("#trouble")).to_contain_text("a login is needed")
    eventually(lambda: not accepted(machine, ADMIN, old), 10)
    assert accepted(machine, ADMIN, new)
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Secret", exact=True).fill(new)
    assert page.request.get("/api/devices").status == 401
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#connection")).to_have_text("Live")
    printed = streamer("pair", "--new-admin-secret", env=machine.environment).stdout
    assert keyring.secrets.admin in printed
    assert page.request.get("/api/devices").status == 401
    eventually(lambda: not accepted(machine, ADMIN, new), 10)


def test_from_the_dialog_to_withdrawal_and_back(machine, keyring, new_page):
    page = new_page()
    traveller = new_page()
    with service(env=machine.environment):
        page.goto(f"/?token={keyring.secrets.admin}")
        anna, bert = check_the_dialog(page)
        withdraw_while_sending(machine, keyring, page, anna)
        check_the_link_is_withdrawn(traveller, anna)
    queued = withdraw_with_messages_queued(machine, keyring, bert)
    with service(env=machine.environment) as restarted:
        eventually(lambda: refused(page) == queued, 20)
        for name in "anna-a", "bert-b":
            assert_no_trace(machine, keyring, page, name)
            assert name not in restarted.log
        again = pair_in_dialog(page, "anna-a")
        expect(page.locator("#pair-problem")).to_contain_text("had been withdrawn")
        with phone_with(machine, again) as client:
            send(client, again["Topic"], WALK[:8])
        expect(page.locator("#rows")).to_contain_text("anna-a")
        check_the_link_is_withdrawn(traveller, anna)
        check_the_login(machine, keyring, page, traveller)
