"""What `streamer replay` makes of a file."""

import sys

import pytest

from streamer.formats.hints import Hints
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from streamer.server.replay import read_for_replay
from tests.processes import Running, eventually, free_port


@pytest.mark.parametrize(("start", "first"), [(None, 0), ("2024-03-14T09:15:20+01:00", 1710404120)])
def test_start_dates_the_samples(start, first, tmp_path):
    path = tmp_path / "trip.csv"
    write_recording(path, simulate([("walk", 8)]))
    t = read_for_replay(path, Hints.parse(started=start)).t
    assert (t[0], t[-1]) == pytest.approx((first, first + 7.99), abs=1e-3)


# A `run` whose compiling takes until the test removes a file.
SLOW_RUN = """
import pathlib, sys, time
from streamer.cli import main
from streamer.server import assembly

gate = pathlib.Path(sys.argv.pop())

def compile_slowly(model):
    gate.touch()
    while gate.exists():
        time.sleep(0.02)

assembly.warm_up = compile_slowly
main()
"""


@pytest.mark.parametrize("broker", ["outside", "embedded, of another state folder"])
def test_it_waits_for_a_service_that_is_compiling(broker, request, trip_file, tmp_path):
    if broker == "outside":
        url = request.getfixturevalue("mosquitto").url
        options = "--broker", url
    else:
        port = free_port()
        url = f"127.0.0.1:{port}"
        options = "--mqtt-port", port, "--state", tmp_path / "other"
    gate = tmp_path / "gate"
    with Running("run", *options, gate, command=[sys.executable, "-c", SLOW_RUN]):
        eventually(gate.exists)
        with Running("replay", trip_file, "--broker", url, "--speed", "max") as replay:
            replay.wait_for("Waiting for `streamer run`")
            gate.unlink()
            replay.wait_for("126 predictions")
