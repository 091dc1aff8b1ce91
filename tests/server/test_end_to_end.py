"""The commands, through real brokers."""

import signal
import socket
import time
from contextlib import suppress

import numpy as np
import pytest

from streamer.formats.recording import Recording
from streamer.mqtt.address import Address
from streamer.mqtt.connection import Connection
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from tests.processes import (
    Listener,
    Mosquitto,
    Running,
    error_of,
    eventually,
    free_port,
    json_lines,
    listens,
    service,
    streamer,
)
from tests.streams import assert_same, frames


def at_full_speed(file, broker):
    """The arguments of a replay."""
    return "replay", file, "--broker", broker, "--speed", "max"


def assert_replay_equals_classify(broker, file, *options, times=1):
    expected = json_lines(streamer("classify", file, "--format", "jsonl").stdout)
    with service("--broker", broker), Listener(broker) as listener:
        for _ in range(times):
            streamer(*at_full_speed(file, broker), "--device", "p", *options)
        eventually(lambda: len(listener.got("p", "mode")) >= times * len(expected))
        assert_same(listener.got("p", "mode"), times * expected)
        return eventually(lambda: listener.got("p", "leg"))


def test_a_file_replayed_twice_gives_what_classify_does_twice(any_broker, trip_file):
    legs = assert_replay_equals_classify(any_broker, trip_file, times=2)
    assert [leg["mode"] for leg in legs[:3]] == ["walk", "car", "walk"]


def test_a_real_recording_gives_what_classify_does(any_broker, corpus):
    file = corpus / "bratislava_imu" / "bus_u1_01.parquet"
    assert_replay_equals_classify(any_broker, file, "--qos", 1)


def test_two_hours_at_full_speed_lose_nothing_though_the_consumer_stalls(mosquitto, tmp_path):
    file = tmp_path / "long.parquet"
    write_recording(file, simulate([("walk", 200), ("bus", 1000)] * 6))
    with service("--broker", mosquitto.url) as consumer, Listener(mosquitto.url) as listener:
        with Running(*at_full_speed(file, mosquitto.url)) as replay:
            eventually(lambda: listener.messages)
            consumer.send_signal(signal.SIGSTOP)
            time.sleep(3)
            consumer.send_signal(signal.SIGCONT)
            assert replay.wait(120) == 0
        eventually(lambda: listener.state("long") == "stale")
        assert [p["t"] for p in listener.got("long", "mode")] == list(range(5, 7201))


def test_copies_reach_a_watcher_through_the_service_s_own_broker(trip_file):
    port = free_port()
    url = f"mqtt://127.0.0.1:{port}"
    with (
        service("--mqtt-port", port),
        Running("watch", "--broker", url, "--format", "jsonl") as watch,
    ):
        watch.wait_for("Watching")
        streamer("replay", trip_file, "--broker", url, "--copies", 3, "--speed", 100)
        eventually(lambda: watch.output.count("\n") == 3 * 126)
        watch.stop()
        devices = {line["device"] for line in json_lines(watch.output)}
        assert devices == {"trip-1", "trip-2", "trip-3"}
    assert not listens(port)


def test_the_embedded_broker_dies_with_a_killed_service():
    port = free_port()
    with service("--mqtt-port", port) as running:
        running.kill()
        running.wait()
        assert eventually(lambda: not listens(port), 10)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP])
def test_a_stop_publishes_the_open_leg_and_a_retained_status(any_broker, trip, how):
    with service("--broker", any_broker) as running, Listener(any_broker) as listener:
        for frame in frames(trip)[:20]:
            listener.send("p", frame)
        eventually(lambda: len(listener.got("p", "mode")) == 16)
        running.stop(how)
        assert eventually(lambda: listener.got("p", "leg"))[0]["end"] == 19.99
        with Listener(any_broker) as latecomer:
            assert eventually(lambda: latecomer.state("p")) == "stale"


def test_options_come_from_the_environment(mosquitto, trip, monkeypatch):
    monkeypatch.setenv("STREAMER_BROKER", mosquitto.url)
    monkeypatch.setenv("STREAMER_PREFIX", "study/a")
    monkeypatch.setenv("STREAMER_TOPIC", "site/+/imu/+")
    with service(), Listener(mosquitto.url, ["study/a/p/mode"]) as listener:
        for frame in frames(trip)[:5]:
            listener.client.publish("site/north/imu/p", frame)
        assert eventually(lambda: listener.messages)


def test_websockets_carry_the_same_predictions(tmp_path, trip_file):
    port = free_port()
    url = f"ws://127.0.0.1:{port}"
    configuration = f"""
allow_anonymous true
listener {port} 127.0.0.1
protocol websockets
socket_domain ipv4
"""
    with Mosquitto(tmp_path, configuration), service("--broker", url):
        assert "126 predictions" in streamer(*at_full_speed(trip_file, url)).stderr


def test_the_consumer_outlives_its_broker(mosquitto, trip_file):
    with service("--broker", mosquitto.url) as running:
        mosquitto.stop()
        running.wait_for("Lost the broker")
        mosquitto.start()
        running.wait_for("again")
        assert "126 predictions" in streamer(*at_full_speed(trip_file, mosquitto.url)).stderr


def test_replay_gives_the_consumer_s_reason_for_a_refusal(mosquitto, tmp_path):
    file = tmp_path / "linear.csv"
    write_recording(file, Recording(np.arange(2000) / 100, np.zeros((2000, 3))))
    with service("--broker", mosquitto.url):
        assert "no gravity" in error_of(*at_full_speed(file, mosquitto.url))


def test_replay_at_full_speed_needs_a_consumer(mosquitto, trip_file):
    assert "start `streamer run`" in error_of(*at_full_speed(trip_file, mosquitto.url))


@pytest.mark.parametrize("command", ["replay", "watch"])
def test_an_unreachable_broker_is_named_without_its_password(command, trip_file):
    files = [trip_file] if command == "replay" else []
    port = free_port()
    error = error_of(command, *files, "--broker", f"mqtt://ann:secret@127.0.0.1:{port}")
    assert f"cannot reach a broker at mqtt://127.0.0.1:{port}" in error
    assert "secret" not in error


def test_the_demo_runs_with_the_usual_port_taken_and_no_terminal(tmp_path):
    with socket.socket() as squatter:
        with suppress(OSError):  # taken already, which serves as well
            squatter.bind(("127.0.0.1", 1883))
        done = streamer("demo", "--seconds", 8, "--save", tmp_path / "trip.csv")
    assert "are simulated" in done.stderr
    assert len({line.split()[0] for line in done.stdout.splitlines()}) == 4
    assert "train" in streamer("classify", tmp_path / "trip.csv").stdout


def test_the_demo_takes_no_other_port_than_the_one_given(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        error = error_of("demo", "--mqtt-port", port, "--save", tmp_path / "trip.csv")
    assert f"cannot start a broker on port {port}" in error


def test_a_connection_gets_no_retained_message_that_it_did_not_ask_for(any_broker):
    with Listener(any_broker, ["streamer/#"]) as other:
        for kind in "state", "status":
            other.send("p", b"kept", kind, retain=True)
        eventually(lambda: len(other.messages) == 2)
        with Connection(Address.parse(any_broker), ["streamer/+/status"]) as connection:
            messages = eventually(lambda: connection.receive(0.1))
            messages += connection.receive(0.2)
    assert {message.topic for message in messages} == {"streamer/p/status"}
