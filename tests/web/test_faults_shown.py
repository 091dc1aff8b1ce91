"""What the pages, the API and `watch` say when a part of the service is lost."""

import signal

import httpx
from playwright.sync_api import expect

from streamer.mqtt.address import Address
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.sinks.fleet import Fleet
from streamer.sinks.outages import BROKER_LOST, WORKER_AWAITED, WORKER_LOST
from streamer.worker import roll_call
from tests.processes import Listener, Running, eventually, service
from tests.streams import frames
from tests.web import test_browser

browser = test_browser.browser
page = test_browser.page


def listed(web):
    devices = httpx.get(f"{web}/api/devices").json()
    return {one["device"]: (one["state"], one["reason"]) for one in devices}


def expect_every_view_to_say(page, web, cause, reason):
    for path in "/", "/#device=p07":
        page.goto(web + path)
        expect(page.locator("#trouble")).to_contain_text(cause)
        expect(page.locator("#connection")).to_have_text("Not live")
        expect(page.get_by_text(reason).locator("visible=true").first).to_be_visible()
    expect(page.locator("#trace")).to_have_css("filter", "grayscale(1)")
    page.goto(f"{web}/device/p07")
    expect(page.locator("#connection")).to_have_text("Not live")
    expect(page.locator("#why")).to_have_text(reason)
    assert "main" not in httpx.get(f"{web}/api/devices/p07/mode").text
    health = httpx.get(f"{web}/healthz")
    assert health.status_code == 503
    assert cause in health.text
    assert listed(web) == {"p07": ("stale", reason)}


def test_a_killed_worker_and_then_a_lost_broker(page, mosquitto, trip, tmp_path):
    broker = "--broker", mosquitto.url
    with (
        Running("dashboard", *broker, "--state", tmp_path / "front") as front,
        Running("watch", *broker) as watch,
        service(*broker) as worker,
    ):
        page.goto(f"{front.web}/#device=p07")
        expect(page.get_by_role("heading", name="No such device")).to_be_visible()
        with Listener(mosquitto.url) as phone:
            for frame in frames(trip)[:10]:
                phone.send("p07", frame)
        expect(page.locator("#answer")).to_contain_text("walk")
        expect(page.locator("#connection")).to_have_text("Live")
        worker.kill()
        worker.wait()
        expect_every_view_to_say(page, front.web, "the worker main has stopped", WORKER_LOST)
        metrics = front.metrics()
        assert metrics['streamer_devices{state="live"}'] == 0
        assert metrics["streamer_workers_lost"] == 1
        watch.wait_for("the worker main has stopped")
        mosquitto.stop()
        expect_every_view_to_say(page, front.web, "the broker cannot be reached", BROKER_LOST)
        assert front.metrics()["streamer_broker_connected"] == 0
        watch.wait_for("the broker cannot be reached")
        front.stop()
        expect(page.locator("#connection")).to_have_text("Cut off")


def test_a_failed_recording_bad_messages_and_a_lost_broker_in_run(page, mosquitto, trip, tmp_path):
    folder = tmp_path / "recorded"
    with service("--broker", mosquitto.url, "--record", folder) as running:
        (folder / "posted").touch()  # where its folder belongs
        with Listener(mosquitto.url) as phone:
            for frame in frames(trip)[:10]:
                phone.send("p07", frame)
            phone.send("bad", {"a": 1})
        page.goto(f"{running.web}/#device=bad")
        expect(page.locator("#why")).to_contain_text("no x, y and z")
        mosquitto.stop()
        running.wait_for("Lost the broker")
        for frame in frames(trip)[:10]:
            httpx.post(f"{running.web}/ingest/posted", content=frame)
        devices = listed(running.web)
        assert devices["posted"] == ("live", "")
        assert devices["p07"] == ("stale", BROKER_LOST)
        page.goto(f"{running.web}/#device=posted")
        expect(page.locator("#trouble")).to_contain_text("recording")
        assert "problems" not in httpx.get(f"{running.web}/api/devices/posted/mode").json()
        (folder / "posted").unlink()


class Viewer:
    """A roll call on a real broker, with a clock that the test turns."""

    def __init__(self, connection):
        self.now = 1000.0
        self.fleet = Fleet()
        self.roll_call = roll_call.RollCall(connection, Topics(), self.fleet)
        self._connection = connection

    def run(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.roll_call.check(self.now)
            while messages := self._connection.receive(0.05):
                for message in messages:
                    if not self.roll_call.take(message, self.now):
                        status = self.fleet.take(message.topic, message.payload)
                        self.roll_call.note_result(status.device, not message.retain, self.now)

    def reason(self):
        return self.fleet.views["p07"].shown_state()[1] if self.fleet.views else None


def test_a_worker_that_left_no_will_and_a_frozen_broker(mosquitto):
    counts = {"rate": 100, "samples": 1, "gaps": 0, "restarts": 0, "dropped": {}}
    status = {"device": "p07", "state": "live", "reason": "", "worker": "gone"} | counts
    with Listener(mosquitto.url) as earlier:
        earlier.send("p07", status, "status", retain=True)
        earlier.send("workers/gone", b"online", "state", retain=True)
    with Connection(Address.parse(mosquitto.url), ["streamer/+/status"]) as connection:
        viewer = Viewer(connection)
        viewer.run(1)
        assert viewer.reason() == WORKER_AWAITED
        eventually(lambda: viewer.run(1) or viewer.reason() == WORKER_LOST)
        assert viewer.roll_call.problems() == ["the worker gone does not answer"]
        viewer.now += roll_call.MISSED_S
        eventually(lambda: viewer.run(1) or viewer.roll_call.problems() == [])
        assert viewer.reason() == WORKER_LOST
        mosquitto.signal(signal.SIGSTOP)
        viewer.run(9)
        frozen = viewer.reason()
        mosquitto.signal(signal.SIGCONT)
        assert frozen == BROKER_LOST
