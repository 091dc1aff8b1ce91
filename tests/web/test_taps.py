"""Taps on the label buttons in Chromium, and what they leave in the history."""

import time

import httpx
from playwright.sync_api import expect

from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from streamer.storage.history.reader import History
from streamer.timeline.labels import label_spans
from streamer.timeline.spans import Span
from tests.histories import outline
from tests.processes import eventually, service
from tests.web.test_browser import browser  # noqa: F401

WALK = simulate([("walk", 10)], seed=1).xyz


def test_undo_gives_a_label_back_with_its_end(browser, state):  # noqa: F811
    with service() as running, browser.new_page() as page:
        start = round(time.time()) - 10
        end = start + 600
        api = f"{running.web}/api/devices/p"
        httpx.post(f"{running.web}/ingest/p", content=native.encode_frame(start, 100, WALK))
        httpx.post(f"{api}/label", json={"mode": "bus", "utc": start, "until_utc": end})
        history = History(state)

        def tap(name):
            page.locator("#labels button", has_text=name).click()

        def labels():
            return outline(label_spans(history.labels("p", start), [Span(start, end + 600)]))

        for address, mode in ("/#device=p", "car"), ("/device/p", "bus"):
            page.goto(running.web + address)
            expect(page.locator("#labels [aria-pressed=true]")).to_have_text("bus")
            tap(mode)
            eventually(lambda: labels()[-1][1] > end)
            # The second time, the page goes by what it has sent, and not by a reply.
            page.context.set_offline(True)
            for name in "Undo", "train", "Undo":
                tap(name)
            expect(page.locator("#labels p")).to_contain_text("Waiting to be sent")
            page.context.set_offline(False)
            expect(page.locator("#labels p")).to_contain_text("Labelled bus")
            eventually(lambda: labels() == [(start, end, "bus")], 5)
