"""A dashboard's own history, and `forget`, with real processes and a default Mosquitto."""

import time

import httpx

from streamer.replay.simulation import simulate
from streamer.storage.history.database import FILE
from streamer.storage.history.messages import encode_changes, encode_page
from streamer.storage.history.numbers import Range
from streamer.storage.history.pages import Page
from streamer.storage.history.reader import History
from streamer.storage.history.writer import HistoryWriter
from streamer.timeline.changes import Classified
from tests.histories import files_with, labelled, leg, outline
from tests.processes import Listener, Mosquitto, Running, eventually, service, streamer
from tests.streams import frames

NOW = round(time.time())


def publish(listener, *payloads):
    for payload in payloads:
        listener.send("workers/elsewhere", payload, "history")


def message(*changes):
    return encode_changes(changes)


def dashboard(broker, *arguments):
    running = Running("dashboard", "--broker", broker.url, *arguments)
    running.wait_for("Dashboard")
    return running


def test_a_dashboard_misses_nothing_while_it_is_away(tmp_path, state):
    history = History(state)
    first = message(Classified("p", [leg(NOW, NOW + 60, "bus")]), labelled("withdrawn", NOW, "ski"))
    with (
        Mosquitto(tmp_path, "allow_anonymous true\nqueue_qos0_messages true") as broker,
        Listener(broker.url, ["unused"]) as worker,
    ):
        with dashboard(broker):
            publish(worker, first)
            eventually(lambda: "p" in history)
        for _ in range(1100):  # these would fill its queue
            worker.client.publish("streamer/p/mode", b"{}")
        publish(
            worker,
            b"not JSON",
            message(Classified("p", [leg(NOW, NOW + 60, "car")]), labelled("old", 9, "bus", 99)),
            *encode_page(
                Page(Range(0, 1), [(1, labelled("shared", NOW, "bus"))], []), history.database
            ),
        )
        # From another folder, and with no worker to pass it on.
        streamer("forget", "withdrawn", "--broker", broker.url, "--state", tmp_path / "b", status=1)
        publish(worker, first, message(labelled("last", NOW, "bus")))
        with dashboard(broker, "--keep", 1) as again:
            eventually(lambda: "last" in history)
            eventually(lambda: not files_with(state, "withdrawn", "ski"))
            assert outline(history.timeline("p").legs) == [(NOW, NOW + 60, "car")]
            assert "shared" not in history
            assert httpx.get(f"{again.web}/healthz").status_code == 200
            assert "Left out a change" in again.log
            with dashboard(broker) as second:
                assert "standing by" in second.log
                again.stop()
                publish(worker, message(labelled("taken-over", NOW, "bus")))
                eventually(lambda: "taken-over" in history)
            assert "Lost the broker" not in again.log


def test_forget_reaches_a_service_and_both_its_dashboards(mosquitto, state, tmp_path):
    broker = "--broker", mosquitto.url
    folders = state, tmp_path / "apart"
    histories = [History(folder) for folder in folders]
    with (
        Running("dashboard", *broker) as sharing,
        Running("dashboard", *broker, "--state", folders[1]) as apart,
        service(*broker) as worker,
        Listener(mosquitto.url) as phones,
    ):
        sharing.wait_for("Dashboard")
        apart.wait_for("Dashboard")
        for device in "withdrawn", "stays":
            for frame in frames(simulate([("walk", 20)])):
                phones.send(device, frame)
        phones.send("withdrawn", {"mode": "gondola", "t": 2, "until": 9}, "label")
        eventually(lambda: all(one.timeline("withdrawn").labels for one in histories))
        assert "its history" in streamer("forget", "withdrawn", *broker).stdout
        assert files_with(state, "withdrawn", "gondola") == []
        worker.stop()
        eventually(lambda: histories[0].checkpoints() == histories[1].checkpoints())
        eventually(lambda: not files_with(tmp_path, "withdrawn", "gondola"))
        for history in histories:
            assert history.devices() == ["stays"]
            (walk,) = history.timeline("stays").legs
            assert (walk.mode, round(walk.seconds)) == ("walk", 20)


def test_forget_needs_no_service_and_a_damaged_history_holds_up_nothing_else(mosquitto, state):
    broker = "--broker", mosquitto.url
    database = History(state).database
    HistoryWriter(database).apply([labelled("withdrawn", NOW, "ski"), labelled("p", NOW, "bus")])
    assert streamer("forget", "withdrawn", *broker).stdout == "Removed its history.\n"
    assert files_with(state, "withdrawn", "ski") == []
    assert History(state).devices() == ["p"]
    damaged = state / "damaged"
    (damaged / "learners" / "p").mkdir(parents=True)
    (damaged / FILE).write_text("damaged" * 99)
    done = streamer("forget", "p", *broker, "--state", damaged, status=1)
    assert "learners" in done.stdout
    assert done.stderr.startswith("streamer: its history remains")
    assert len(done.stderr.splitlines()) == 1
