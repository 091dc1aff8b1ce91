"""The commands, run as a user runs them."""

import csv
import io
import os
import pty
import re
import subprocess
import sys

import numpy as np
import pytest
from typer.main import get_command

import streamer as package
from streamer.cli import app
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from tests.formats import exports
from tests.processes import COMMAND, Listener, error_of, json_lines, streamer
from tests.streams import assert_same, push_all


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_classify_gives_a_table_of_legs(trip_file):
    printed = streamer("classify", trip_file).stdout
    assert re.findall(r"walk|car", printed) == ["walk", "car", "walk"]


def test_classify_gives_every_prediction(trip, trip_file):
    expected = push_all([trip.samples])
    lines = json_lines(streamer("classify", trip_file, "--format", "jsonl").stdout)
    assert_same(lines, expected)
    rows = table(streamer("classify", trip_file, "--format", "csv").stdout)
    assert [row["mode"] for row in rows] == [one.mode for one in expected]
    assert [float(row["p_car"]) for row in rows] == [one.probabilities["car"] for one in expected]


def test_classify_gives_a_diary(trip, tmp_path):
    dated = exports.sensorlog(trip, tmp_path / "=dated.csv")
    first = table(streamer("classify", dated, "--format", "diary").stdout)[0]
    assert first["device"] == "'=dated"
    assert first["mode"] == "walk"
    assert first["start_time"] == "2024-03-25 23:59:30+02:00"


def test_classify_and_diary_give_the_same_rows(trip_file):
    rows = table(streamer("classify", trip_file, "--format", "diary").stdout)
    assert [row["label"] for row in rows] == ["walk", "car", "walk"]
    assert rows == table(streamer("diary", trip_file, "--person", "file").stdout)


def test_classify_draws_the_trip(trip_file, tmp_path):
    plot = tmp_path / "trip.svg"
    streamer("classify", trip_file, "--plot", plot)
    drawn = plot.read_text()
    for word in ("raw", "smoothed", "legs", "labels", "Confidence"):
        assert word in drawn


def test_one_bad_file_does_not_cost_the_others(trip_file):
    done = streamer("classify", "missing.csv", trip_file, status=1)
    assert "missing.csv: No such file" in done.stderr
    assert "car" in done.stdout


def test_features_are_those_of_extract(trip, trip_file):
    rows = table(streamer("features", trip_file, "--set", "h-sfp").stdout)
    expected = package.extract(*trip.samples, "H-SFP")
    assert list(rows[0]) == ["t", *expected.names]
    values = np.float32([[row[name] for name in expected.names] for row in rows])
    np.testing.assert_array_equal(values, expected.values)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t, xyz: (t[:400], xyz[:400]), "shorter than one window"),
        (lambda t, xyz: (t[::20], xyz[::20]), "5 Hz, too slow"),
        (lambda t, xyz: (t, xyz - xyz.mean(axis=0)), "no gravity"),
    ],
)
def test_a_file_that_gives_nothing_says_why(change, cause, tmp_path):
    path = tmp_path / "a.csv"
    t, xyz = change(*simulate([("walk", 20)]).samples)
    write_recording(path, package.Recording(t, xyz))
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


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("streamer.cli", {"numpy", "numba", "polars", "paho"}),  # so that --help is instant
        ("streamer.server.classify", {"numba", "onnxruntime"}),  # so that reading starts first
        ("streamer.engine.engine", {"scipy.fft", "scipy.signal"}),
        ("streamer.server.serve", {"polars", "fastexcel", "sklearn", "river", "matplotlib"}),
    ],
)
def test_heavy_libraries_are_imported_late(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert unwanted.isdisjoint(imported)


@pytest.mark.parametrize("command", ["", *get_command(app).commands])
def test_help_shows_no_python_types(command, capsys):
    app([*command.split(), "--help"], standalone_mode=False)
    printed = capsys.readouterr().out
    assert "Show this message" in printed
    assert not re.search(r"<(bool|str|float|list|int range)|\bx[<>]=", printed)


@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_a_plain_install_says_what_to_install(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(package.StreamerError, match=rf'^`{command}` .* install "\.\[train\]"'):
        app([command, "trips"], standalone_mode=False)


def test_every_option_of_run_is_an_environment_variable():
    for option in get_command(app).commands["run"].params:
        name = option.opts[0].removeprefix("--").replace("-", "_")
        assert option.envvar == f"STREAMER_{name.upper()}"


def test_watch_draws_a_table_in_a_terminal_and_keeps_text_as_text(mosquitto, trip):
    name = "[red]p\u202e"
    prediction = push_all([trip.samples], device=name)[-1]
    with Listener(mosquitto.url) as sender:
        sender.send(name, dict(prediction), "mode", retain=True)
    reader, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    command = [*COMMAND, "watch", "--broker", mosquitto.url, "--seconds", "1"]
    with subprocess.Popen(command, stdout=terminal, env=environment) as watch:
        screen = b""
        while b"walk" not in screen:
            screen += os.read(reader, 4096)
    assert watch.returncode == 0
    assert "Recent history" in screen.decode()
    assert "[red]p\\u202e" in screen.decode()
