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


def counted_frames(running):
    metrics = running.metrics()
    served = metrics["streamer_samples_received_total"] / 100
    shed = metrics['streamer_messages_skipped_total{reason="shed"}']
    return served + shed


def windows_in(seconds):
    """The model's windows last 5 s, and ten begin in each second."""
    return 10 * (seconds - 5) + 1


def test_under_overload_the_oldest_device_stays_whole_and_every_drop_is_counted(
    roomy_mosquitto, model, trip
):
    url = roomy_mosquitto.url
    devices = 4000
    newest = f"d{devices - 1}"
    topics = ["streamer/d0/mode", f"streamer/{newest}/status"]
    with service("--broker", url, "--model", model) as running, Listener(url, topics) as listener:
        load = Load(roomy_mosquitto.port, devices, payloads("frames", trip.xyz))
        with sending(load):
            eventually(lambda: is_shed(listener, newest))
            sent_when_shed = load.sent
            eventually(lambda: load.sent >= sent_when_shed + 3 * devices)
        eventually(lambda: counted_frames(running) == load.sent)
        eventually(lambda: len(listener.got("d0", "mode")) == windows_in(load.sent // devices))


@pytest.mark.long
def test_two_flooders_are_shed_and_a_steady_device_stays_whole(roomy_mosquitto, model, trip):
    url = roomy_mosquitto.url
    port = roomy_mosquitto.port
    frame, _ = payloads("frames", trip.xyz)
    topics = ["streamer/d0/mode", "streamer/+/status"]
    with service("--broker", url, "--model", model), Listener(url, topics) as listener:
        steady = Load(port, 1, (frame, 1))
        flood = Load(port, 2, (frame, 3000), name=lambda device, _: f"flood{device}")
        steady.run(5)
        with sending(steady, flood):
            eventually(lambda: is_shed(listener, "flood0"))
            eventually(lambda: is_shed(listener, "flood1"))
        eventually(lambda: len(listener.got("d0", "mode")) == windows_in(steady.sent))
        assert not is_shed(listener, "d0")
