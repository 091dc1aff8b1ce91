"""A device's days and their corrections in Chromium, on simulated histories."""

import time
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from streamer import diary
from streamer.access.keyring import Keyring
from streamer.formats.payloads import native
from streamer.storage.history.reader import History
from streamer.timeline.changes import Checkpoint
from tests.diaries.stored import MORNING, apply, columns, store
from tests.processes import Listener, Mosquitto, Running, eventually, free_port, service
from tests.streams import frames
from tests.web.test_browser import browser  # noqa: F401

PLAN = [("walk", 300), ("car", 600), ("walk", 200), ("frozen sensor", 300), ("still", 400)]
LEGS = [("walk", 0, 300), ("car", 300, 900), ("walk", 900, 1100), ("still", 1400, 1800)]
PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True}
CHARTED_SHARE = """() => {
  const canvas = document.getElementById("probabilities");
  const { data } = canvas.getContext("2d").getImageData(0, 20, canvas.width, 1);
  return data.filter((value, place) => place % 4 === 3 && value).length / canvas.width;
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A worker with logins, and in front of it a dashboard with a history of its own."""
    folder = tmp_path_factory.mktemp("days")
    state = folder / "worker"
    apart = folder / "dashboard"
    for device in "viewed", "keys", "tapped", "own", "behind":
        taps = [("bus", 302, 907)] if device == "tapped" else []
        for one in state, apart:
            store(one, PLAN, taps, device)
            apply(one, Checkpoint(device, MORNING + 1800, "live", "", MORNING, 0, 1800))
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with Mosquitto(folder, "allow_anonymous true") as broker:
        options = "--broker", broker.url, "--state", state, "--web-port", port, "--public-url", url
        with (
            Running("dashboard", "--broker", broker.url, "--state", apart) as front,
            service(*options),
        ):
            token = Keyring(state).secrets.admin
            with httpx.Client(base_url=url, params={"token": token}, timeout=60) as client:
                yield SimpleNamespace(
                    url=url, token=token, client=client, state=state, front=front, broker=broker
                )


@pytest.fixture
def visit(browser, site):  # noqa: F811
    pages = []
    faults = []

    def open_page(address, signed_in=True, **options):
        page = browser.new_page(timezone_id="Europe/Paris", locale="en-GB", **options)
        pages.append(page)
        page.on("pageerror", faults.append)
        if signed_in:
            page.request.get(f"{site.url}/?token={site.token}")
        page.goto(address if "://" in address else site.url + address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def button(page, name):
    return page.locator("#days").get_by_role("button", name=name, exact=True)


def settled(page, words):
    expect(page.locator(".outcome p")).to_contain_text(words)


def undo(page):
    button(page, "Undo correction").click()
    settled(page, "Undone")


def told(site, device):
    """The diary's rows, by the traveller's word where there is one."""
    rows = diary(device=device, state=site.state)
    return [(row["label"] or row["mode"], row["start"], row["end"]) for row in rows]


def labels(site, device):
    spans = History(site.state).timeline(device).labels
    return [(span.mode, span.start - MORNING, span.end - MORNING) for span in spans]


def test_a_day_is_shown_and_the_address_keeps_its_date(visit):
    page = visit("/#device=viewed", **PHONE)
    expect(page.locator("#days h2").first).to_have_text("Monday 2 June")
    expect(page.locator(".figures")).to_have_text("2% complete25 min of samples1 trip")
    expect(page.locator("#days .shares")).to_have_text("car10 minwalk8 minstill7 min")
    expect(page.locator("#legs tr").nth(1)).to_contain_text("car90% sure10:05:002 Jun10:00100%")
    expect(page.locator("#legs tr").nth(3)).to_contain_text("frozen sensor")
    expect(page.locator("#health")).to_contain_text("2 Jun 2025, 10:30:00")
    expect(page.get_by_role("columnheader", name="Duration")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".band.main .leg", has_text="car").bounding_box()["width"] > 90
    assert page.evaluate(CHARTED_SHARE) > 0.95
    button(page, "Next day").tap()
    expect(page.get_by_text("No samples on this day")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Date", exact=True)).to_have_value("2025-06-03")
    button(page, "Its latest day").tap()
    expect(page.locator("#legs tr")).to_have_count(5)
    assert page.url.endswith("#device=viewed&day=2025-06-02")


def test_the_keyboard_confirms_moves_and_undoes(visit, site):
    page = visit("/#device=keys&day=2025-06-02")
    button(page, "Correct from 10:05:00").press("Enter")
    page.keyboard.press("Enter")
    settled(page, "Confirmed the car")
    expect(page.locator("#legs tr").nth(1)).to_contain_text("confirmed")
    button(page, "Correct from 10:05:00").press("Enter")
    button(page, "End").press("Enter")
    for key in "Tab", "ArrowRight", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    button(page, "Move the end").press("Enter")
    settled(page, "Moved the end")
    assert told(site, "keys")[1:4] == [("car", 300, 900), ("car", 900, 903), ("walk", 903, 1100)]
    expect(page.locator("#legs tr").nth(1)).to_contain_text("10:03")
    page.keyboard.press("Enter")
    settled(page, "Undone: Moved")
    assert labels(site, "keys") == [("car", 300, 900)]
    page.keyboard.press("Enter")
    settled(page, "Undone: Confirmed")
    assert labels(site, "keys") == []


def test_undo_gives_back_a_tap_that_was_a_little_off(visit, site):
    before = diary(device="tapped", state=site.state)
    page = visit("/#device=tapped")
    button(page, "Correct from 10:05:00").click()
    button(page, "Remove its labels").click()
    settled(page, "Removed")
    undo(page)
    button(page, "Correct from 10:05:00").click()
    button(page, "End").click()
    button(page, "+5 s").click()
    button(page, "Move the end").click()
    settled(page, "Moved")
    assert told(site, "tapped")[2] == ("bus", 900, 905)
    undo(page)
    assert labels(site, "tapped") == [("bus", 302, 907)]
    assert diary(device="tapped", state=site.state) == before


def test_a_traveller_corrects_their_own_day_by_touch_and_sees_no_other(visit, site):
    site.client.post("/api/devices/own/pair").raise_for_status()
    login = f"?token={Keyring(site.state).secrets.devices['own']}"
    page = visit(f"/device/own{login}", signed_in=False, **PHONE)

    def correct(start, *names):
        for name in f"Correct from {start}", *names:
            button(page, name).tap()

    correct("10:05:00", "Split", "+1 min")
    page.get_by_label("After").select_option("train")
    button(page, "Split the leg").tap()
    settled(page, "Split")
    assert told(site, "own")[1:3] == [("car", 300, 660), ("train", 660, 900)]
    undo(page)
    correct("10:05:00", "Start", "+5 s", "Move the start")
    settled(page, "Moved")
    assert labels(site, "own") == [("walk", 300, 305)]
    expect(button(page, "Correct from 10:05:05")).to_be_visible()
    undo(page)
    correct("10:18:20", "bus")
    settled(page, "Changed the hole")
    assert told(site, "own")[3] == ("bus", 1100, 1400)
    undo(page)
    assert told(site, "own") == LEGS
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    other = f"{site.url}/api/devices/viewed"
    assert page.request.get(f"{other}/day{login}").status == 401
    assert page.request.post(f"{other}/correct{login}", data="[]").status == 401
    own = page.request.get(f"{site.url}/api/devices/own/day{login}&device=tapped").json()
    assert own["labels"] == []


def test_a_correction_passes_through_a_dashboard_to_its_worker(visit, site):
    page = visit(f"{site.front.web}/#device=behind", signed_in=False)
    page.locator(".band.main .leg", has_text="car").click()
    button(page, "bus").click()
    settled(page, "Changed the car")
    expect(page.locator("#legs tr").nth(1)).to_contain_text("bus✓ was car")
    eventually(lambda: labels(site, "behind") == [("bus", 300, 900)])
    undo(page)
    eventually(lambda: told(site, "behind") == LEGS)


def test_a_live_device_opens_charted_and_its_open_leg_is_corrected(visit, site, trip):
    with Listener(site.broker.url) as phone:
        for frame in frames(trip)[:90]:
            phone.send("live", frame)
        eventually(lambda: len(phone.got("live", "mode")) > 80)
        eventually(
            lambda: sum(leg.seconds for leg in History(site.state).timeline("live").legs) > 89
        )
        page = visit("/#device=live")
        expect(page.locator("#smoothed")).to_contain_text("walk")
        assert page.evaluate(CHARTED_SHARE) > 0.9
        page.locator("#legs tr", has_text="car").click()
        button(page, "bus").click()
        settled(page, "Changed the car")
        assert "bus" in columns(diary(device="live", state=site.state), "label")[-1]
        undo(page)
        assert labels(site, "live") == []
        jumped = time.time() + 90
        phone.send("live", native.encode_frame(jumped, 100, trip.xyz[:2000]))
        eventually(lambda: phone.got("live", "mode")[-1]["t"] > jumped)
        expect(page.locator("#answer")).to_contain_text("walk")
        page.wait_for_function(f"() => ({CHARTED_SHARE})() > 0.5")


@pytest.mark.parametrize(
    "spans",
    [[], [("bus", 9, 1)], [("bus", 0, 9), ("car", 5, 12)], [("bus", 0, 9), ("x" * 99, 9, 12)]],
)
def test_a_bad_correction_changes_nothing(site, spans):
    sent = [{"mode": mode, "utc": MORNING + a, "until_utc": MORNING + b} for mode, a, b in spans]
    assert site.client.post("/api/devices/viewed/correct", json=sent).status_code == 400
    assert labels(site, "viewed") == []


@pytest.mark.parametrize("query", [{"date": "x"}, {"date": "9999-12-31"}, {"tz": "../x"}])
def test_a_bad_day_is_a_bad_request(site, query):
    assert site.client.get("/api/devices/viewed/day", params=query).status_code == 400
