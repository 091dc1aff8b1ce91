"""More than a core can take, through a real broker."""

import threading
from contextlib import contextmanager

import pytest

from tests.load import Load, payloads, slow_model
from tests.processes import Listener, eventually, service


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return slow_model(tmp_path_factory.mktemp("model"), hop=0.1)


@contextmanager
def sending(*loads):
    stop = threading.Event()

    def send(load):
        while not stop.is_set():
            load.run(1)

    threads = [threading.Thread(target=send, args=[load]) for load in loads]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def is_shed(listener, device):
    return any("overloaded" in status["reason"] for status in listener.got(device, "status"))


def test_under_overload_the_oldest_device_stays_whole_and_every_drop_is_counted(
    roomy_mosquitto, model, trip
):
    url, devices = roomy_mosquitto.url, 4000
    topics = ["streamer/d0/mode", f"streamer/d{devices - 1}/status"]
    with service("--broker", url, "--model", model) as running, Listener(url, topics) as listener:
        with sending(load := Load(roomy_mosquitto.port, devices, payloads("frames", trip.xyz))):
            eventually(lambda: is_shed(listener, f"d{devices - 1}"))
            load_when_shed = load.sent
            eventually(lambda: load.sent >= load_when_shed + 3 * devices)

        def counted():
            metrics = running.metrics()
            return (
                metrics["streamer_samples_received_total"] / 100
                + metrics['streamer_messages_skipped_total{reason="shed"}']
            )

        eventually(lambda: counted() == load.sent)
        eventually(lambda: len(listener.got("d0", "mode")) == 10 * (load.sent // devices - 5) + 1)


def test_two_flooders_are_shed_and_a_steady_device_stays_whole(roomy_mosquitto, model, trip):
    url, port, (frame, _) = roomy_mosquitto.url, roomy_mosquitto.port, payloads("frames", trip.xyz)
    with (
        service("--broker", url, "--model", model),
        Listener(url, ["streamer/d0/mode", "streamer/+/status"]) as listener,
    ):
        steady, flood = (
            Load(port, 1, (frame, 1)),
            Load(port, 2, (frame, 3000), name=lambda device, _: f"flood{device}"),
        )
        steady.run(5)
        with sending(steady, flood):
            eventually(lambda: is_shed(listener, "flood0") and is_shed(listener, "flood1"))
        eventually(lambda: len(listener.got("d0", "mode")) == 10 * (steady.sent - 5) + 1)
        assert not is_shed(listener, "d0")
