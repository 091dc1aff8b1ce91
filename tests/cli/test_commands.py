import csv
import io
import os
import pty
import re
import subprocess
import sys

import numpy as np
import pytest

import streamer as package
from streamer.cli import app
from streamer.output.samples import write_recording
from streamer.replay.simulation import simulate
from tests.formats import exports
from tests.processes import COMMAND, Listener, error_of, json_lines, streamer
from tests.streams import assert_same, push_all


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_classify_gives_legs_a_diary_and_every_prediction(trip, trip_file, tmp_path):
    assert re.findall(r"walk|car", streamer("classify", trip_file).stdout) == [
        "walk",
        "car",
        "walk",
    ]
    expected = push_all([trip.samples])
    assert_same(json_lines(streamer("classify", trip_file, "--format", "jsonl").stdout), expected)
    rows = table(streamer("classify", trip_file, "--format", "csv").stdout)
    assert [(row["mode"], float(row["p_car"])) for row in rows] == [
        (p.mode, p.probabilities["car"]) for p in expected
    ]
    dated = exports.sensorlog(trip, tmp_path / "=dated.csv")
    first = table(streamer("classify", dated, "--format", "diary").stdout)[0]
    assert (first["device"], first["mode"], first["start_time"]) == (
        "'=dated",
        "walk",
        "2024-03-25 23:59:30+02:00",
    )


def test_classify_draws_the_trip(trip_file, tmp_path):
    streamer("classify", trip_file, "--plot", plot := tmp_path / "trip.svg")
    assert all(
        word in plot.read_text() for word in ("raw", "smoothed", "legs", "labels", "Confidence")
    )


def test_one_bad_file_does_not_cost_the_others(trip_file):
    done = streamer("classify", "missing.csv", trip_file, status=1)
    assert "missing.csv: No such file" in done.stderr and "car" in done.stdout


def test_features_are_those_of_extract(trip, trip_file):
    rows, expected = (
        table(streamer("features", trip_file, "--set", "h-sfp").stdout),
        package.extract(*trip.samples, "H-SFP"),
    )
    assert list(rows[0]) == ["t", *expected.names]
    np.testing.assert_array_equal(
        np.float32([list(row.values())[1:] for row in rows]), expected.values
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t, xyz: (t[:400], xyz[:400]), "shorter than one window"),
        (lambda t, xyz: (t[::20], xyz[::20]), "5 Hz, too slow"),
        (lambda t, xyz: (t, xyz - xyz.mean(axis=0)), "no gravity"),
        (lambda t, xyz: (t[::-1], xyz), "run backwards"),
    ],
)
def test_a_file_that_gives_nothing_says_why(change, cause, tmp_path):
    write_recording(
        path := tmp_path / "a.csv", package.Recording(*change(*simulate([("walk", 20)]).samples))
    )
    assert cause in error_of("classify", path)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["classify"], 2, "Missing argument"),
        (["classify", "a.csv", "--model", "none.onnx"], 1, "cannot read the model none.onnx"),
        (["replay", "a.csv", "--speed", "fast"], 1, "not a speed"),
        (["run", "--broker", "http://127.0.0.1"], 1, "mqtt://HOST:PORT"),
        (["run", "--topic", "$share/g/streamer/+/accel"], 1, "--sticky-share"),
        (["pair", "a/b"], 1, "letters, digits"),
        (["train", "nowhere"], 1, "manifest.csv"),
    ],
)
def test_a_mistake_ends_in_one_line(arguments, status, cause):
    (line,) = streamer(*arguments, status=status).stderr.splitlines()
    assert cause in line


def test_help_imports_nothing_heavy():
    script = (
        "import sys, streamer.cli; print({'numpy', 'numba', 'polars', 'paho'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_every_option_of_run_is_an_environment_variable():
    from typer.main import get_command

    for option in get_command(app).commands["run"].params:
        assert (
            option.envvar
            == "STREAMER_" + option.opts[0].removeprefix("--").replace("-", "_").upper()
        )


def test_watch_draws_a_table_in_a_terminal_and_keeps_text_as_text(mosquitto, trip):
    reader, terminal = pty.openpty()
    name, environment = "[red]p\u202e", os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with Listener(mosquitto.url) as sender:
        sender.send(name, dict(push_all([trip.samples], device=name)[-1]), "mode", retain=True)
    command = [*COMMAND, "watch", "--broker", mosquitto.url, "--seconds", "1"]
    with subprocess.Popen(command, stdout=terminal, env=environment) as watch:
        screen = b""
        while b"walk" not in screen:
            screen += os.read(reader, 4096)
    assert watch.returncode == 0
    assert "Recent history" in screen.decode() and "[red]p\\u202e" in screen.decode()
