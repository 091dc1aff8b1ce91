"""Faults, with real processes."""

import json
import signal

import httpx
import numpy as np
import pandas as pd
import pytest

from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from streamer.service.shedding import Shedder
from tests.processes import Listener, Mosquitto, Running, error_of, eventually, json_lines, service
from tests.service_bench import Bench
from tests.streams import frames

FRAMES = frames(simulate([("walk", 60)]))
PRESENCE = "streamer/workers/main/state"


def assert_serves(url, device="p"):
    with Listener(url) as listener:
        for frame in FRAMES[:6]:
            listener.send(device, frame)
        assert eventually(lambda: listener.got(device, "mode"))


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
def test_a_restart_at_qos_1_costs_one_warm_up(mosquitto, tmp_path, version, how):
    options = "--broker", mosquitto.url, "--mqtt-version", version, "--record", tmp_path / "store"
    with Listener(mosquitto.url, ["streamer/p/mode", PRESENCE]) as listener:
        with service(*options) as first:
            for frame in FRAMES[:20]:
                listener.send("p", frame)
            eventually(lambda: len(listener.got("p", "mode")) == 16)
            eventually(
                lambda: (
                    sum(
                        len(file.read_bytes().splitlines())
                        for file in tmp_path.glob("store/p/*/*.samples.csv")
                    )
                    == 2001
                )
            )
            if how == signal.SIGKILL:  # with messages delivered to it, but never taken
                first.send_signal(signal.SIGSTOP)
                for frame in FRAMES[20:30]:
                    listener.send("p", frame)
            first.send_signal(how)
            first.wait()
        eventually(lambda: listener.messages[-1].payload == b"offline")
        for frame in FRAMES[30 if how == signal.SIGKILL else 20 :]:
            listener.send("p", frame)
        with service(*options):
            eventually(lambda: listener.got("p", "mode")[-1]["t"] == 60)
        assert [p["t"] for p in listener.got("p", "mode")] == [*range(5, 21), *range(25, 61)]
    assert sum(len(pd.read_csv(file)) for file in tmp_path.glob("store/p/*/*.samples.csv*")) == 6000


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
    assert "refused the login" in error and "hunter2" not in error


def test_metrics_account_for_every_sample(mosquitto):
    with service("--broker", mosquitto.url) as running, Listener(mosquitto.url) as listener:
        for payload in [*FRAMES[:9], FRAMES[2], b"junk", *FRAMES[9:12], FRAMES[40]]:
            listener.send("p", payload)
        eventually(lambda: running.metrics()["streamer_samples_received_total"] == 1400)
        found = running.metrics()
    dropped = sum(
        value for name, value in found.items() if name.startswith("streamer_samples_dropped_total")
    )
    assert (found["streamer_samples_used_total"], dropped, found["streamer_samples_held"]) == (
        1200,
        100,
        100,
    )
    assert (
        found['streamer_messages_skipped_total{reason="malformed"}']
        == found['streamer_devices{state="live"}']
        == 1
    )
    assert found["streamer_batch_seconds_count"] > 0 and not any('"p"' in name for name in found)


def test_home_assistant_hears_of_each_device_and_each_change(mosquitto, trip):
    topics = ["homeassistant/#", "streamer/+/state"]
    with (
        service("--broker", mosquitto.url, "--home-assistant"),
        Listener(mosquitto.url, topics) as listener,
    ):
        listener.send("Ann's phone", native.encode_frame(0, 100, trip.xyz))
        config, *states = eventually(lambda: len(listener.messages) >= 4 and listener.messages)
    assert config.topic.split("/")[2].replace("-", "_").isidentifier()
    assert (
        json.loads(config.payload)["state_topic"],
        json.loads(config.payload)["device_class"],
    ) == (
        states[0].topic,
        "enum",
    )
    assert [state.payload for state in states] == [b"walk", b"car", b"walk"]


def overload(bench, shedder, loads, seconds, capacity):
    """Each second the devices send `loads` messages, of which a core can take `capacity`."""
    served = []
    for _ in range(seconds):
        before = bench.service.skipped["shed"]
        for name, count in loads.items():
            for _ in range(count):
                bench.service.offer(
                    name, native.encode_frame(bench.now, 100, np.empty((0, 3))), bench.now
                )
            bench.service.registry.touch(
                bench.service.registry[name], bench.now
            )  # as samples would
        served.append(sum(loads.values()) - (bench.service.skipped["shed"] - before))
        bench.now += 1
        shedder.note(served[-1], served[-1] > capacity, 0, min(served[-1] / capacity, 1), bench.now)
    return served


def test_whole_devices_are_shed_under_overload_and_come_back_after():
    bench, everyone = Bench(), {f"p{number}": 1 for number in range(40)}
    shedder = Shedder(bench.service.registry, bench.now)
    assert all(
        10 <= served <= 20 for served in overload(bench, shedder, everyone, 20, capacity=20)[6:]
    )
    assert (bench.service.registry["p0"].shed, bench.current("p39").state) == (False, "refused")
    assert "overloaded" in bench.current("p39").reason
    assert overload(bench, shedder, everyone, 20, capacity=100)[-1] == 40


def test_a_flooding_device_is_shed_alone():
    bench = Bench()
    overload(
        bench,
        Shedder(bench.service.registry, bench.now),
        {"flood": 200} | {f"p{n}": 1 for n in range(20)},
        10,
        capacity=100,
    )
    assert [name for name, device in bench.service.registry.items() if device.shed] == ["flood"]


def test_short_lived_ids_leave_nothing_behind():
    bench = Bench(max_devices=200)
    for wave in range(10):
        for number in range(150):
            bench.send(f"{wave}-{number}", FRAMES[:1])
        bench.wait(61)
    assert (len(bench.gone), len(bench.service.registry), bench.service.skipped) == (1500, 0, {})
    assert len(bench.service.engine.devices.names) == 150
    assert bench.service.registry.totals()["received"] == 150_000


def test_working_off_a_queue_is_not_an_overload():
    bench = Bench()
    shedder = Shedder(bench.service.registry, bench.now)
    for second in range(6):
        for number in range(10):
            bench.send(f"p{number}", FRAMES[10 * second : 10 * second + 10], every=0.01)
        shedder.note(100, full=True, reading=0, serving=1, now=bench.now + 1e-3)
        bench.now += 1e-3
    assert len(bench.said) == 10 * 56


@pytest.mark.parametrize("resumed", [False, True])
def test_a_resumed_session_has_time_to_show_that_it_is_catching_up(resumed):
    bench, everyone = Bench(), {f"p{number}": 1 for number in range(40)}
    shedder = Shedder(bench.service.registry, bench.now)
    if resumed:
        shedder.expect_a_queue(bench.now)
    assert (min(overload(bench, shedder, everyone, 8, capacity=20)) == 40) == resumed
    assert overload(bench, shedder, everyone, 10, capacity=20)[-1] <= 20
