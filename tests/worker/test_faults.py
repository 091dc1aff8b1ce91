"""Faults, with real processes."""

import json
import signal

import httpx
import pandas as pd
import pytest

from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from tests.processes import Listener, Mosquitto, Running, error_of, eventually, json_lines, service
from tests.streams import frames

FRAMES = frames(simulate([("walk", 60)]))
PRESENCE = "streamer/workers/main/state"


def assert_serves(url, device="p"):
    with Listener(url) as listener:
        for frame in FRAMES[:6]:
            listener.send(device, frame)
        assert eventually(lambda: listener.got(device, "mode"))


def recorded_lines(store):
    """Of the files that are still being written, with their headers."""
    return sum(len(file.read_bytes().splitlines()) for file in store.glob("p/*/*.samples.csv"))


def test_the_consumer_waits_for_a_broker_that_is_down_at_the_start(mosquitto):
    mosquitto.stop()
    assert "cannot reach a broker" in error_of("run", "--broker", mosquitto.url, "--wait", 1)
    with Running("run", "--broker", mosquitto.url, "--log-format", "json") as running:
        running.wait_for("Waiting up to")
        mosquitto.start()
        running.wait_for("Ready")
        assert_serves(mosquitto.url)
        running.stop()
        assert {line["level"] for line in json_lines(running.log)} == {"warning", "info"}


def test_the_consumer_gives_up_on_a_silent_broker_and_comes_back(mosquitto):
    with service("--broker", mosquitto.url) as running:
        mosquitto.signal(signal.SIGSTOP)
        try:
            running.wait_for("Lost the broker")
            assert httpx.get(f"{running.web}/healthz").status_code == 503
        finally:
            mosquitto.signal(signal.SIGCONT)
        running.wait_for("again")
        assert_serves(mosquitto.url)
        assert httpx.get(f"{running.web}/healthz").text == "ok\n"


@pytest.mark.parametrize("version", ["3.1.1", "5"])
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_at_qos_1_a_stop_costs_nothing_and_a_kill_one_warm_up(mosquitto, tmp_path, version, how):
    store = tmp_path / "store"
    options = "--broker", mosquitto.url, "--mqtt-version", version, "--record", store
    frames_left = FRAMES[20:]
    with Listener(mosquitto.url, ["streamer/p/mode", PRESENCE]) as listener:
        with service(*options) as first:
            for frame in FRAMES[:20]:
                listener.send("p", frame)
            eventually(lambda: len(listener.got("p", "mode")) == 16)
            eventually(lambda: recorded_lines(store) == 2001)
            if how == signal.SIGKILL:  # with messages delivered to it, but never taken
                first.send_signal(signal.SIGSTOP)
                for frame in FRAMES[20:30]:
                    listener.send("p", frame)
                frames_left = FRAMES[30:]
            first.send_signal(how)
            first.wait()
        eventually(lambda: listener.messages[-1].payload == b"offline")
        for frame in frames_left:
            listener.send("p", frame)
        with service(*options):
            eventually(lambda: listener.got("p", "mode")[-1]["t"] == 60)
        resumed_at = 25 if how == signal.SIGKILL else 21
        times = [prediction["t"] for prediction in listener.got("p", "mode")]
        assert times == [*range(5, 21), *range(resumed_at, 61)]
    assert sum(len(pd.read_csv(file)) for file in store.glob("p/*/*.samples.csv*")) == 6000


def test_statuses_that_a_killed_consumer_left_are_taken_over(mosquitto):
    with service("--broker", mosquitto.url) as first:
        assert_serves(mosquitto.url)
        first.kill()
        first.wait()
    with service("--broker", mosquitto.url), Listener(mosquitto.url) as listener:
        assert eventually(lambda: listener.state("p") == "stale")


def test_a_second_consumer_of_the_same_name_is_refused(mosquitto):
    with service("--broker", mosquitto.url) as first:
        assert "another `streamer run`" in error_of("run", "--broker", mosquitto.url)
        assert_serves(mosquitto.url)
        assert "Lost" not in first.log


def test_a_wrong_password_is_reported_as_such(tmp_path):
    with Mosquitto(tmp_path, "allow_anonymous false") as broker:
        error = error_of("run", "--broker", broker.url, "--user", "ann", "--password", "hunter2")
    assert "refused the login" in error
    assert "hunter2" not in error


def test_metrics_account_for_every_sample(mosquitto):
    with service("--broker", mosquitto.url) as running, Listener(mosquitto.url) as listener:
        for payload in [*FRAMES[:9], FRAMES[2], b"junk", *FRAMES[9:12], FRAMES[40]]:
            listener.send("p", payload)
        eventually(lambda: running.metrics()["streamer_samples_received_total"] == 1400)
        found = running.metrics()
    dropped = [count for name, count in found.items() if "samples_dropped_total" in name]
    assert sum(dropped) == 100
    assert found["streamer_samples_used_total"] == 1200
    assert found["streamer_samples_held"] == 100
    assert found['streamer_messages_skipped_total{reason="malformed"}'] == 1
    assert found['streamer_devices{state="live"}'] == 1
    assert found['streamer_devices_in_mode{mode="walk"}'] == 1
    assert found['streamer_devices_in_mode{mode="bus"}'] == 0
    assert found["streamer_batch_seconds_count"] > 0
    assert not any('"p"' in name for name in found)


def test_home_assistant_hears_of_each_device_and_each_change(mosquitto, trip):
    topics = ["homeassistant/#", "streamer/+/state"]
    device = "Ann's phone"
    with (
        service("--broker", mosquitto.url, "--home-assistant"),
        Listener(mosquitto.url, topics) as listener,
        Listener(mosquitto.url, ["streamer/+/change"]) as automation,
    ):
        listener.send(device, native.encode_frame(0, 100, trip.xyz))
        listener.send(device, native.END_OF_TRACK)
        listener.send(device, native.encode_frame(1000, 100, trip.xyz[:2500]))
        eventually(lambda: len(listener.messages) >= 6)
        listener.send(device, b"forget", "control")
        eventually(lambda: len(listener.messages) >= 8)
        announcement, *states, removal, cleared = listener.messages[:8]
    changes = automation.got(device, "change")
    assert [change["previous"] for change in changes] == [None, "walk", "car"]
    assert set(changes[0]) == {"device", "mode", "previous", "t", "utc", "confidence"}
    assert {message.qos for message in automation.messages} == {1}
    assert (removal.topic, removal.payload, cleared.payload) == (announcement.topic, b"", b"")
    sensor_id = announcement.topic.split("/")[2]
    assert sensor_id.replace("-", "_").isidentifier()
    sensor = json.loads(announcement.payload)
    assert sensor["state_topic"] == states[0].topic
    assert sensor["device_class"] == "enum"
    assert [state.payload for state in states] == [b"walk", b"car", b"walk", b"None", b"walk"]
