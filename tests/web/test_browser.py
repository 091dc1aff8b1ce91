"""The page in Chromium, through a real broker."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from streamer.formats.payloads import native
from tests.processes import Listener, Running, eventually, free_port, program, service, streamer
from tests.streams import frames

expect.set_options(timeout=30_000)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    page = browser.new_page()
    faults = []
    hosts = set()
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    yield page
    page.close()
    assert faults == []
    assert hosts == {"127.0.0.1"}


@pytest.fixture(params=["run", "dashboard"])
def site(request, mosquitto):
    with service("--broker", mosquitto.url) as worker:
        if request.param == "run":
            yield worker.web
        else:
            with Running("dashboard", "--broker", mosquitto.url) as front:
                yield front.web
                front.stop()


def test_a_trip_appears_changes_mode_and_takes_a_label(page, site, mosquitto, trip):
    page.goto(site)
    expect(page.get_by_text("No devices yet")).to_be_visible()
    with Listener(mosquitto.url) as phone:
        for frame in frames(trip)[:25]:
            phone.send("p07", frame)
        expect(page.locator("a.row .mode")).to_have_text("walk")
        page.locator("a.row").press("Enter")
        expect(page.locator("#health")).to_contain_text("100 Hz")
        for frame in frames(trip)[25:90]:
            phone.send("p07", frame)
        expect(page.locator("#answer")).to_contain_text("car")
        expect(page.locator("#legs")).to_contain_text("walk")
        assert eventually(lambda: page.request.get(f"{site}/api/devices/p07").json()["trace"])
        page.get_by_role("button", name="bus").click()
        accuracy = eventually(lambda: phone.got("p07", "status")[-1].get("accuracy"))
        assert accuracy["label"] == "bus"
        expect(page.get_by_role("button", name="bus")).to_have_attribute("aria-pressed", "true")


def test_a_hostile_id_stays_text_and_a_refusal_says_why(page, site, mosquitto, trip):
    name = "<img src=x onerror=alert(1)>&\"'%"
    with Listener(mosquitto.url) as phone:
        phone.send(name, native.encode_frame(0, 100, 0 * trip.xyz))
    page.goto(site)
    refusal = re.compile(re.escape(name) + "refused.*no gravity")
    expect(page.locator("a.row")).to_contain_text(refusal)
    page.locator("a.row").click()
    expect(page.locator("#name")).to_have_text(name)
    assert page.locator("main img").count() == 0


def test_the_page_says_when_it_is_cut_off_and_recovers(page, mosquitto, trip_file):
    options = "--broker", mosquitto.url, "--web-port", free_port()
    with service(*options) as first:
        page.goto(first.web)
        expect(page.locator("#connection")).to_have_text("Live")
    expect(page.get_by_role("alert").first).to_contain_text("Cut off")
    with service(*options):
        streamer("replay", trip_file, "--broker", mosquitto.url, "--speed", "max")
        expect(page.locator("a.row")).to_contain_text("trip")
        expect(page.locator("#connection")).to_have_text("Live")


def test_two_thousand_devices_are_counted_and_searched(page, roomy_mosquitto, trip):
    with (
        service("--broker", roomy_mosquitto.url) as running,
        Listener(roomy_mosquitto.url, ["none"]) as phones,
    ):
        for number in range(2000):
            phones.send(f"p{number}", native.encode_frame(0, 100, trip.xyz[:500]))
        page.goto(running.web)
        expect(page.locator("#pages")).to_contain_text("1 to 100 of 2,000")
        page.get_by_role("searchbox").fill("p199")
        expect(page.locator("a.row")).to_have_count(11)


def test_pairing_from_the_page_gives_the_url_of_the_device_s_own_buttons(page, browser, mosquitto):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with service("--broker", mosquitto.url, "--web-port", port, "--public-url", url):
        login = streamer("pair", "--admin", "--public-url", url).stdout
        page.goto(re.search(r"http\S+", login)[0])
        assert "token" not in page.url
        page.locator("header").get_by_text("Connect a phone").click()
        page.get_by_label("A name for it").fill("p07")
        page.keyboard.press("Enter")
        expect(page.locator(".guide img").first).to_be_visible()
        phone = browser.new_page(viewport={"width": 360, "height": 700})
        phone.goto(page.locator(".guide dd").first.inner_text())
        train = phone.get_by_role("button", name="train")
        train.click()
        expect(train).to_have_attribute("aria-pressed", "true")
        assert train.bounding_box()["height"] >= 60
        assert phone.request.get(f"{url}/api/devices").status == 401
        phone.close()
