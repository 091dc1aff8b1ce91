"""The list of devices and the study in Chromium, over a history of simulated days."""

import csv
import json
import time

import httpx
import pytest
from playwright.sync_api import expect

from streamer import diary
from streamer.access.keyring import Keyring
from streamer.engine.results import State
from streamer.formats.payloads import native
from streamer.replay.past_days import past_days
from streamer.replay.simulation import simulate
from streamer.sinks.fleet import Fleet
from tests.diaries.stored import apply, store
from tests.processes import free_port, service
from tests.streams import frames
from tests.web.test_browser import browser, page  # noqa: F401

LONG = "x" * 58
JUNE = "from=2025-06-01&to=2025-06-03"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    for name in [*(f"p{number:03}" for number in range(118)), "bruno", f"{LONG}-one"]:
        store(state, [("walk", 3600), ("car", 7200)], [("bus", 3600, 7200)], device=name)
    for change in past_days(time.time()):
        apply(state, change)
    return state


@pytest.fixture(scope="module")
def web(folder):
    with service("--mqtt-port", 0, "--state", folder) as running:
        yield running.web


@pytest.fixture
def tab(page):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 700})
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_chip_lists_exactly_its_mode_or_state(tab, web):
    for frame in frames(simulate([("run", 20)])):
        httpx.post(f"{web}/ingest/zoe", content=frame)
    tab.goto(web)
    for chip in "run", "live":
        tab.locator(f"#only-{chip}").click()
        expect(tab.locator(f"#only-{chip}")).to_have_attribute("aria-pressed", "true")
        expect(tab.locator("a.row > :first-child")).to_have_text(["zoe"])
    tab.locator("#only-stale").click()
    tab.locator("#search").fill("bru")
    expect(tab.locator("a.row")).to_contain_text(["brunostalecar, heard"])


def test_all_are_listed_and_back_and_reload_keep_the_place(tab, web):
    tab.goto(web)
    tab.locator("#search").fill("p")
    expect(tab.locator("#pages")).to_contain_text("1 to 100 of 118")
    tab.get_by_role("button", name="Next").click()
    row = tab.locator("a.row", has_text="p117")
    row.focus()
    top = tab.evaluate("scrollY")
    assert top > 500
    row.press("Enter")
    expect(tab.locator("#name")).to_have_text("p117")
    for step in tab.go_back, tab.reload:
        step()
        expect(row).to_be_focused()
        expect(tab.locator("#search")).to_have_value("p")
        assert tab.evaluate("scrollY") == top
    tab.locator("#search").fill("-one")
    name = tab.locator("a.row > :first-child")
    expect(name).to_have_text([f"{LONG}-one"])
    assert name.evaluate("node => node.scrollWidth <= node.clientWidth")


def test_the_study_shows_the_split_and_who_is_missing_and_gives_the_diary(tab, web):
    tab.goto(f"{web}/#view=study&{JUNE}")
    expect(tab.locator("#split li")).to_have_text(["walk33%120 h", "car33%120 h", "bus33%120 h"])
    expect(tab.locator("#grid-rows .grid-row").first.locator(".missing")).to_have_count(2)
    with tab.expect_download() as download:
        tab.locator("#study-download").click()
    assert len(list(csv.DictReader(download.value.path().read_text().splitlines()))) == 360
    tab.locator(".cells a:not(.missing)").first.click()
    assert tab.url.endswith("#device=bruno&day=2025-06-02")
    expect(tab.locator("#name")).to_have_text("bruno")
    tab.go_back()
    tab.locator("#study-order").select_option("missing")
    expect(tab.locator(".who a").first).to_have_text("simulated-commuter")


def test_the_study_agrees_with_the_diary_and_explains_a_mistake(web, folder):
    asked = {"tz": "Asia/Kathmandu", "search": "driver"}
    study = httpx.get(f"{web}/api/study", params=asked).json()
    rows = diary(by="day", device="simulated-driver", tz="Asia/Kathmandu", state=folder)
    shares = dict(zip(study["dates"], study["devices"][0]["days"], strict=True))
    expected = [row["completeness"] for row in rows]
    assert [shares[row["date"]] for row in rows] == pytest.approx(expected, abs=2e-4)
    for one in study["split"]:
        assert one["seconds"] == pytest.approx(sum(row[f"seconds_{one['mode']}"] for row in rows))
    for query in "from=2020-01-01", "to=0001-01-02", "from=9999-01-01", "tz=Mars", "order=x":
        assert httpx.get(f"{web}/api/study?{query}").status_code == 400


def test_a_paired_device_is_listed_before_it_sends_and_a_refused_one_after_it_has_left(state):
    keyring = Keyring(state)
    keyring.pair(["ann", "bob"])
    options = "--mqtt-port", 0, "--state", state, "--public-url", "http://127.0.0.1"
    with service(*options, "--web-port", port := free_port()):
        login = "any", keyring.secrets.admin
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", auth=login) as client:
            zeros = native.encode_frame(0, 100, 0 * simulate([("walk", 20)]).xyz)
            client.post("/ingest/bob", content=zeros)
            assert [one["state"] for one in client.get("/api/devices").json()] == [
                "never heard",
                State.REFUSED,
            ]
            status = client.get("/api/devices/bob").json()["status"]
    fleet = Fleet()
    fleet.take("streamer/bob/status", json.dumps(status).encode())
    fleet.forgotten("bob")
    assert list(fleet.lately_refused()) == ["bob"]
    fleet.erase("bob")
    fleet.forgotten("bob")
    assert not fleet.lately_refused()
