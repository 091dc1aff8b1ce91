"""Recordings that are dropped on the page."""

import gzip

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.processes import Running, service, streamer
from tests.web import test_browser

browser = test_browser.browser
page = test_browser.page

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@pytest.fixture
def export(trip, tmp_path):
    """A simulated trip as phyphox exports it, unzipped."""
    folder = tmp_path / "phyphox"
    (folder / "meta").mkdir(parents=True)
    header = ",".join(['"Time (s)"', *(f'"Acceleration {axis} (m/s^2)"' for axis in "xyz")])
    rows = np.column_stack([trip.t, trip.xyz])
    np.savetxt(folder / "Raw Data.csv", rows, "%.4f", ",", header=header, comments="")
    (folder / "meta/time.csv").write_text(
        '"event","experiment time","system time","system time text"\n'
        '"START",0,1.7E9,"2023-11-14 23:13:20.000 UTC+01:00"\n'
    )
    return folder


def play(page, names):
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("#replays button")).to_have_text(names)


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_text("Download its legs").click()
    return download.value.path().read_text()


def test_each_drop_is_a_replay_of_its_own_and_is_never_stored(page, trip_file, export, tmp_path):
    text = trip_file.read_text()
    recorded = tmp_path / "recorded"
    with service("--mqtt-port", 0, "--record", recorded) as running:
        page.goto(running.web)
        page.evaluate(DROP, [["散歩.csv", text], ["通勤.csv", text], ["散歩.csv", text]])
        names = ["散歩", "通勤", "散歩 (2)"]
        play(page, names)
        expect(page.locator("#replay-legs .mode")).to_have_text(["walk", "car", "walk"])
        expect(page.locator("#replay-legs td").nth(1)).to_have_text("0:00")
        page.get_by_label("Choose a folder").set_input_files(export)
        play(page, [*names, "phyphox"])
        expect(page.locator("#replay-legs")).to_contain_text("2023-11-14 23:13:20")
        assert downloaded(page) == streamer("classify", export, "--format", "diary").stdout
        assert httpx.get(f"{running.web}/api/devices").json() == []
        assert httpx.get(f"{running.web}/api/legs.json").json() == []
    assert [path for path in recorded.iterdir() if path.is_dir()] == []


def test_an_error_names_a_field_of_the_page_and_no_broker_is_needed(page, mosquitto, trip_file):
    _, _, rows = trip_file.read_bytes().partition(b"\n")
    odd = gzip.compress(b"when,p,q,r,mode\n" + rows)
    with Running("dashboard", "--broker", mosquitto.url) as front:
        page.goto(front.web)
        mosquitto.stop()
        page.locator("header").get_by_text("Replay a trip").click()
        file = {"name": "odd.csv.gz", "mimeType": "application/gzip", "buffer": odd}
        page.get_by_label("Choose files").set_input_files(file)
        play(page, [])
        expect(page.locator("#upload-problem")).to_contain_text("“Columns”")
        assert page.locator("#upload-problem").inner_text().startswith("odd.csv.gz: ")
        page.get_by_label("Columns").fill("when,p,q,r")
        page.get_by_label("Speed").select_option("60")
        play(page, ["odd"])
        expect(page.locator("#replay-answer")).to_have_text("ended")
        expect(page.locator("#replay-legs .mode")).to_have_text(["walk", "car", "walk"])
        assert "odd,car," in downloaded(page)
        front.stop()
