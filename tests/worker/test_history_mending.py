"""A dashboard gets from a worker whatever its history lacks, through a real Mosquitto."""

import time
from random import Random

import pytest

from streamer.mqtt.address import Address
from streamer.mqtt.topics import Topics
from streamer.storage.history import messages, pages
from streamer.storage.history.numbers import first_gap
from streamer.storage.history.reader import History
from streamer.storage.history.writer import HistoryWriter
from streamer.timeline.changes import Erased
from streamer.worker import history_follower, history_publisher
from streamer.worker.history_follower import HistoryFollower
from streamer.worker.history_publisher import HistoryPublisher
from tests.histories import checkpoint, files_with, labelled, leg, random_changes
from tests.processes import Listener, Mosquitto, eventually

NOW = round(time.time())


@pytest.fixture(autouse=True)
def small_and_quick(monkeypatch):
    monkeypatch.setattr(pages, "PAGE_ROWS", 20)
    monkeypatch.setattr(messages, "_ROOM", 1500)
    monkeypatch.setattr(history_publisher, "TURN_S", 0.01)
    monkeypatch.setattr(history_follower, "TURN_S", 0.01)


def test_a_late_start_a_full_queue_a_lost_session_and_a_kill_cost_nothing(tmp_path):
    own = History(tmp_path / "worker")
    copy = History(tmp_path / "dashboard")
    writer = HistoryWriter(own.database)

    def travel(device):
        changes = random_changes(Random(device), device, NOW - 9000, count=15)
        writer.apply([*changes, checkpoint(device, NOW, leg(NOW - 60, NOW))])

    def content(history):
        return {device: history.timeline(device) for device in history.devices()}

    def wait_until_whole():
        eventually(lambda: content(copy) == content(own), 20)
        eventually(lambda: not first_gap(copy.database.connection, own.database.identity), 20)

    def worker(name="main"):
        return HistoryPublisher(Address.parse(broker.url), Topics(), name, own.database)

    def dashboard():
        return HistoryFollower(Address.parse(broker.url), Topics(), copy, None)

    with Mosquitto(tmp_path, "allow_anonymous true\nmax_queued_messages 5") as broker:
        travel("early")
        travel("leaver")
        with worker(), worker("standing-by"), Listener(broker.url, ["#"]) as listener:
            with dashboard():
                wait_until_whole()
            for name in "all", own.database.identity:
                listener.send(f"workers/{name}", {"format": 1, "dashboard": "#"}, "wanted")
            travel("overflows")
            writer.apply([Erased("leaver"), labelled("last", NOW, "bus")])
            eventually(lambda: any(b'"last"' in one.payload for one in listener.messages), 20)
            with dashboard():
                wait_until_whole()
            assert len({one.topic for one in listener.messages if one.topic[-7:] == "history"}) == 1
        assert files_with(tmp_path / "dashboard", "leaver") == []
        broker.stop()
        travel("stored-but-not-published")
        broker.start()
        with dashboard(), worker():
            wait_until_whole()
    assert len(copy.devices()) == 4
