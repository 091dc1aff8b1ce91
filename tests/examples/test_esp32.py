"""The firmware under MicroPython's Unix port, with a simulated chip and a real broker."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from streamer.formats.payloads.native import decode_frames, parse_frame
from streamer.replay.simulation import simulate
from tests.processes import Listener, Mosquitto, eventually, program
from tests.service_bench import Bench

FIRMWARE = Path(__file__).parents[2] / "examples" / "esp32"
UTC = int(time.time()) - 60
WALK = simulate([("walk", 65)], seed=1)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("broker")
    passwords = folder / "passwords"
    command = [program("mosquitto_passwd"), "-b", "-c", passwords, "esp32", "secret"]
    subprocess.run(command, check=True)
    with Mosquitto(folder, f"password_file {passwords}") as running:
        yield running


@pytest.fixture(scope="module")
def samples_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("chip") / "samples"
    (np.repeat(WALK.xyz, 10, axis=0) / 9.80665).astype("<f4").tofile(path)
    return path


def board_command(broker, samples_file, password="secret", **changed):
    config = {"HOST": "127.0.0.1", "PORT": broker.port, "PASSWORD": password, "QUEUE_BYTES": 3000}
    config["RATE_HZ"] = 50
    settings = {"config": config, "utc": UTC, "offline": [], "stall": -1, "lost_answer": 0}
    settings |= {"drift": 0, "ask_every_s": 600}
    board = Path(__file__).with_name("board.py")
    return [program("micropython"), board, FIRMWARE, samples_file, json.dumps(settings | changed)]


def frames_sent(broker, samples_file, **settings):
    url = f"mqtt://esp32:secret@127.0.0.1:{broker.port}"
    with Listener(url, ["streamer/esp32/+"]) as listener:
        subprocess.run(board_command(broker, samples_file, **settings), check=True, timeout=60)
        listener.send("esp32", b"", "over")
        eventually(lambda: listener.messages and not listener.messages[-1].payload)
    assert {message.qos for message in listener.messages} == {1}
    return [message.payload for message in listener.messages[:-1]]


def decoded(frames):
    parts = [decode_frames([parse_frame(frame)]) for frame in frames]
    return map(np.concatenate, zip(*parts, strict=True))


def test_a_walk_arrives_whole_and_in_utc_through_short_outages(broker, samples_file):
    offline = [(0, 6), (30, 38)]
    frames = frames_sent(broker, samples_file, seconds=60, offline=offline, lost_answer=15)
    distinct = list(dict.fromkeys(frames))
    assert len(frames) == len(distinct) + 1
    t, xyz = decoded(distinct)
    np.testing.assert_allclose(xyz, WALK.xyz[::2][: len(xyz)], atol=0.0013)
    assert len(t) > 59 * 50
    np.testing.assert_allclose(t - UTC, np.arange(len(t)) / 50.5 + 0.5, atol=0.12, rtol=0)
    np.testing.assert_allclose(np.diff(t), 1 / 50.5, rtol=0.02)
    bench = Bench()
    bench.send("esp32", frames, every=1)
    assert {one.mode for one in bench.said} == {"walk"}
    assert bench.current("esp32").gaps == 0


def test_a_long_outage_and_a_full_fifo_leave_true_gaps(broker, samples_file):
    frames = frames_sent(broker, samples_file, seconds=50, utc=0, offline=[(5, 30)], stall=40)
    t, xyz = decoded(frames)
    assert t[0] == 0
    ends_of_gaps = t[1:][np.diff(t) > 0.03]
    assert ends_of_gaps == pytest.approx([20, 45], abs=1.5)  # the queue holds ten frames
    off = np.abs(WALK.xyz - xyz[-1]).max(axis=1)
    assert WALK.t[off.argmin()] / 1.01 == pytest.approx(t[-1], abs=0.1)
    assert off.min() < 0.0013


def test_a_later_answer_from_ntp_corrects_the_clock_gently(broker, samples_file):
    steady, _ = decoded(frames_sent(broker, samples_file, seconds=30))
    t, _ = decoded(frames_sent(broker, samples_file, seconds=30, drift=2, ask_every_s=10))
    # The first answer is in whole seconds, and comes at another moment in each run.
    corrected = (t - t[0]) - (steady - steady[0])
    assert corrected[-1] == pytest.approx(20 * 0.0002, abs=0.0005)
    assert np.diff(corrected).max() < 0.00021


def test_a_wrong_password_is_named(broker, samples_file):
    command = board_command(broker, samples_file, password="wrong", seconds=5)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as board:
        said = board.stdout.readline()
        board.kill()
    assert "check DEVICE and PASSWORD" in said
