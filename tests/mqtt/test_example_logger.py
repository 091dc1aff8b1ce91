"""examples/logger.py, with a scripted broker and a sensor that takes no time."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from examples import logger
from tests.load import PUBLISH, packet, text
from tests.mqtt.peers import CONNACK, ScriptedBroker

NOT_AUTHORIZED = b"\x20\x02\x00\x05"
STRAYS = packet(PUBLISH, text("streamer/bob/status") + b"{}") + packet(
    PUBLISH, text("streamer/ann/mode") + b"no JSON"
)


@pytest.fixture
def start(monkeypatch):
    """Gives the run of a logger with two frames, and the broker's end of its connection."""

    def start(wait):
        arguments = ["logger.py", "ann", "--port", str(broker.port), "--wait", str(wait)]
        monkeypatch.setattr(sys, "argv", arguments)
        return threads.submit(logger.main), broker.accept()

    monkeypatch.setattr(logger, "record", lambda _: [b"first", b"last"])
    with ThreadPoolExecutor() as threads, ScriptedBroker() as broker:
        yield start


def test_stray_messages_cost_no_frame(start):
    run, peer = start(wait=60)
    peer.sendall(CONNACK[3] + STRAYS)
    received = b""
    while b"last" not in received:
        received += peer.recv(4096)
    assert not run.done()
    for frame in b"first", b"last":
        place = received.index(frame)
        peer.sendall(b"\x40\x02" + received[place - 2 : place])
    assert run.exception(60) is None


@pytest.mark.parametrize(
    ("answer", "wait", "cause"),
    [(CONNACK[3], 0, "did not confirm 2 of 2 frames"), (NOT_AUTHORIZED, 60, "Check --password")],
)
def test_lost_frames_are_a_failure(start, answer, wait, cause):
    run, peer = start(wait)
    peer.sendall(answer)
    assert cause in run.exception(60).code
