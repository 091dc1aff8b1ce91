"""What `run --record` stores, and how it is read back."""

import json
import os
import resource
import signal
import time
from functools import partial

import httpx
import numpy as np
import pandas as pd
import pytest

import streamer
from streamer.core.samples import Samples
from streamer.formats.payloads import native
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from tests.processes import Listener, eventually, json_lines, service
from tests.processes import streamer as command
from tests.service_bench import Bench
from tests.storage.recorded import assert_holds, recording, runs_of
from tests.streams import assert_same, frames

WALK = simulate([("walk", 20)])
BUS = simulate([("bus", 20)])
FRAMES = frames(WALK)
DAY_S = 86_400


def files(folder, pattern):
    return sorted(folder.glob(pattern))


def table(folder, kind):
    return pd.concat(map(pd.read_csv, files(folder, f"*/*.{kind}.csv*")))


def send_all(listener, device, payloads):
    for payload in payloads:
        listener.send(device, payload)


def predictions_of(listener, device, count):
    eventually(lambda: len(listener.got(device, "mode")) >= count)
    return listener.got(device, "mode")


def test_everything_is_stored_in_files_that_pandas_opens(tmp_path):
    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder])
        bench.send("p", [*FRAMES[:10], FRAMES[3]])
        bench.send_label("p", "=Walk")
        bench.send("p", FRAMES[10:])
        bench.send("refused", [native.encode_frame(0, 100, np.zeros((900, 3)))])
        bench.service.close(bench.now)
    home = tmp_path / "p"
    assert json.loads((tmp_path / "recording.json").read_text()) == {"format": 2}
    assert {file.suffix for file in tmp_path.glob("*/*/*")} == {".gz"}
    samples = table(home, "samples")
    assert len(samples) == 2000
    assert len(table(tmp_path / "refused", "samples")) == 900
    assert abs(samples["utc"].iloc[99] - time.time()) < 60
    said = [prediction.probabilities["walk"] for prediction in bench.said]
    assert table(home, "predictions")["p_walk"].tolist() == said
    assert table(home, "legs")["end"].tolist() == [19.99]
    labels = pd.read_csv(home / "labels.csv")
    assert labels["mode"].tolist() == ["'=walk"]
    assert labels["start_utc"][0] == pytest.approx(samples["utc"][999], abs=0.002)
    assert streamer.read(home).mode[[998, 999, -1]].tolist() == ["", "=walk", "=walk"]


def test_a_capture_goes_on_past_midnight_and_a_restart_overwrites_nothing(tmp_path, monkeypatch):
    gmtime = time.gmtime

    def a_day_later(second=None):
        return gmtime((second or time.time()) + DAY_S)

    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder])
        bench.send_label("p", "walk")
        bench.send("p", FRAMES[:10])
        eventually(lambda: files(tmp_path, "p/*/*.samples.csv"))
        monkeypatch.setattr(time, "gmtime", a_day_later)
        bench.send("p", FRAMES[10:])
    whole = streamer.read(tmp_path / "p")
    assert len(files(tmp_path, "p/*/*.samples.csv.gz")) == 2
    assert set(whole.mode) == {"walk"}
    np.testing.assert_array_equal(whole.xyz, WALK.xyz)
    with recording(tmp_path) as recorder:
        Bench(sinks=[recorder]).send("p", FRAMES)
    assert len(table(tmp_path / "p", "samples")) == 4000


def test_no_id_writes_outside_the_folder_or_into_another_s_files(tmp_path):
    like_paths = ["..", ".", "..\\..\\x", "C:", "~", "con", "recording.json"]
    like_each_other = ["p", "P", "p ", "p.", "p--0"]
    names = [*like_paths, *like_each_other, "é" * 128]
    store = tmp_path / "store"
    with recording(store) as recorder:
        bench = Bench(sinks=[recorder])
        for number, name in enumerate(names, 1):
            bench.send(name, FRAMES[:number])
    assert list(tmp_path.iterdir()) == [store]
    homes = {home.name.lower(): home for home in store.iterdir() if home.is_dir()}
    found = {
        (home / "device.txt").read_text("utf-8"): len(table(home, "samples"))
        for home in homes.values()
    }
    assert found == {name: 100 * number for number, name in enumerate(names, 1)}


def test_a_capture_replayed_gives_the_live_predictions(mosquitto, trip, tmp_path):
    store = tmp_path / "store"
    broker = ("--broker", mosquitto.url)
    first = frames(trip)
    duplicate = first[45]
    after_a_gap = first[53:]
    after_a_restart = frames(simulate([("bus", 40)], rate=100))
    with service(*broker, "--record", store), Listener(mosquitto.url) as listener:
        send_all(listener, "p", [*first[:50], duplicate, *after_a_gap, *after_a_restart])
        live = predictions_of(listener, "p", 119 + 36)
    assert_same(json_lines(command("classify", store, "--format", "jsonl").stdout), live)
    with service(*broker), Listener(mosquitto.url) as listener:
        command("replay", store, *broker, "--speed", "max")
        assert_same(predictions_of(listener, "p", len(live)), live)


def test_a_study_connects_labels_records_trains_serves_and_forgets(mosquitto, tmp_path, state):
    store = tmp_path / "study"
    model = tmp_path / "study.onnx"
    broker = ("--broker", mosquitto.url)
    for seed, name in enumerate(["p01", "p02", "p03"]):
        write_recording(tmp_path / f"{name}.csv", simulate([("walk", 50), ("bus", 70)], seed))
    command("pair", "p01")
    with service("--record", store, *broker):
        command("replay", *files(tmp_path, "p0*.csv"), "--labels", "--speed", "max", *broker)
    assert "unseen subjects" in command("train", store, "--classifier", "mlp", "-o", model).stdout

    with service("--model", model, "--record", store, *broker) as running:
        with Listener(mosquitto.url) as listener:
            send_all(listener, "p01", frames(simulate([("bus", 20)], seed=9)))
            last = predictions_of(listener, "p01", 16)[-1]
        assert list(last["probabilities"]) == ["walk", "bus"]
        assert "no trace of 'p1'" in command("forget", "p1", *broker, status=1).stderr
        assert "its retained messages" in command("forget", "p01", *broker).stdout
        listed = httpx.get(f"{running.web}/api/devices").json()
        assert [device["device"] for device in listed] == ["p02", "p03"]

    assert sorted(entry.name for entry in store.iterdir()) == ["p02", "p03", "recording.json"]
    assert "p01" not in (state / "secrets.json").read_text()
    with Listener(mosquitto.url) as latecomer:
        eventually(lambda: latecomer.state("p03"))
        assert not [message for message in latecomer.messages if "p01" in message.topic]


@pytest.mark.long
def test_a_thousand_devices_fit_in_1024_files_and_survive_a_kill(mosquitto, tmp_path):
    file = tmp_path / "p.csv"
    store = tmp_path / "store"
    broker = ("--broker", mosquitto.url)
    write_recording(file, WALK.rows(slice(600)))
    limit_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (1024, 1024))
    with service("--record", store, *broker, preexec_fn=limit_files) as running:
        command("replay", file, "--copies", 1000, "--speed", "max", *broker)
        with Listener(mosquitto.url) as listener:
            send_all(listener, "open", FRAMES)
        eventually(lambda: len(files(store, "*/*/*.samples.csv*")) >= 1001)
        eventually(lambda: files(store, "open/*/*.predictions.csv"))
        eventually(lambda: len(table(store / "open", "predictions")) == 16)
        running.kill()
        running.wait()
    assert len(table(store / "open", "samples")) == 2000
    assert {len(pd.read_csv(part)) for part in store.glob("p-*/*/*.samples.csv*")} == {600}


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs a limit on file size")
def test_a_full_disk_stops_the_recording_loudly_and_not_the_predictions(mosquitto, tmp_path, trip):
    store = tmp_path / "store"
    first, *rest = frames(trip)
    with service("--broker", mosquitto.url, "--record", store) as running:
        with Listener(mosquitto.url) as listener:
            listener.send("p", first)
            eventually(lambda: files(store, "p/*/*.samples.csv"))
            resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
            send_all(listener, "p", rest)
            running.wait_for("RECORDING HAS STOPPED")
            assert httpx.get(f"{running.web}/healthz").status_code == 503
            assert len(predictions_of(listener, "p", 126)) == 126
    assert table(store / "p", "samples").notna().all(axis=None)
    assert store.stat().st_mode & 0o077 == 0


def test_an_exception_on_the_writing_thread_shows_and_recording_goes_on(tmp_path, caplog):
    def recovered():
        recorder.samples("p", WALK.rows(slice(10)).samples, 1, 0.0)
        return not recorder.problems()

    with recording(tmp_path) as recorder:
        two_axes = Samples(WALK.t, WALK.xyz[:, :2])
        recorder.samples("broken", two_axes, 1, 0.0)
        (problem,) = eventually(recorder.problems)
        eventually(recovered)
    assert problem == "the recording has stopped: an internal error (ValueError)"
    assert "2,000 samples are missing" in caplog.text
    assert len(table(tmp_path / "p", "samples")) > 0


def test_nothing_more_is_written_of_an_erased_device(tmp_path):
    recorder = recording(tmp_path)
    recorder.samples("p", WALK.samples, 1, 0.0)
    recorder.erase("p")
    recorder.forgotten("p")
    with recorder:
        recorder.samples("other", WALK.samples, 1, 0.0)
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["other", "recording.json"]


@pytest.mark.parametrize("shift", [0, 5000])
@pytest.mark.parametrize(
    ("frames_before_label", "timed", "one_batch"),
    [(0, True, False), (2, False, False), (5, True, True)],
)
def test_labels_and_samples_stay_with_their_track_when_the_clock_restarts_or_jumps(
    tmp_path, shift, frames_before_label, timed, one_batch
):
    second = frames(streamer.Recording(BUS.t + shift, BUS.xyz))
    across_the_change = FRAMES[10:] + second[:frames_before_label]
    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder])
        bench.send_label("p", "walk", 0)
        bench.wait(130)  # a label may come long before the first sample
        bench.send("p", FRAMES[:10])
        if one_batch:
            for frame in across_the_change:
                bench.service.offer("p", frame, bench.now)
        else:
            bench.send("p", across_the_change)
        bench.send_label("p", "bus", shift if timed else None)
        bench.send("p", second[frames_before_label:])
    mode = streamer.read(tmp_path / "p").mode
    assert set(mode[:2000]) == {"walk"}
    assert set(mode[2200:]) == {"bus"}
    samples = table(tmp_path / "p", "samples")
    assert samples["trip"].tolist() == [1] * 2000 + [2] * 2000
    assert np.ptp((samples["utc"] - samples["t"])[2000:]) < 0.01


def test_another_worker_s_start_leaves_a_live_capture_alone(tmp_path):
    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder])
        bench.send("p", FRAMES)
        eventually(lambda: files(tmp_path, "p/*/*.samples.csv"))
        (predictions,) = eventually(lambda: files(tmp_path, "p/*/*.predictions.csv"))
        os.utime(predictions, (0, 0))
        with recording(tmp_path):
            pass
        assert predictions.exists()


@pytest.mark.parametrize("shift", [0, 1.79e9], ids=["uptime", "utc"])
@pytest.mark.parametrize("order", [1, -1], ids=["in order", "newest first"])
def test_a_ride_that_is_sent_and_labelled_after_a_restart_lies_in_its_hole(tmp_path, shift, order):
    simulated = simulate([("walk", 40), ("train", 150), ("walk", 40)])
    trip = streamer.Recording(simulated.t + shift, simulated.xyz)
    sent = frames(trip)
    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder], utc=1.79e9)
        bench.send_label("p", "walk")
        bench.send("p", sent[:40], every=1)
        bench.wait(150)
        bench.send("p", sent[190:], every=1)
        bench.restart()
        bench.wait(20)
        bench.send("p", sent[40:190][::order])
        bench.wait(10)
        bench.send_label("p", "train", shift + 40, until=shift + 190)
        bench.service.close(bench.now)
    read = streamer.read(tmp_path / "p")
    assert_holds(read, trip)
    assert runs_of(read.mode) == [("walk", 4000), ("train", 15_000), ("walk", 4000)]


@pytest.mark.parametrize(("step_s", "size"), [(10, 100), (2.5, 10), (15, 500)])
def test_a_label_holds_and_no_sample_is_lost_when_utc_is_set_back(tmp_path, step_s, size):
    after = streamer.Recording(BUS.t + 1.79e9 + 20 - step_s, BUS.xyz)
    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder], utc=1.79e9)
        bench.send_label("p", "walk")
        bench.send("p", frames(streamer.Recording(WALK.t + 1.79e9, WALK.xyz)), every=1)
        bench.send("p", frames(after, size=size), every=size / 100)
        bench.service.close(bench.now)
    read = streamer.read(tmp_path / "p")
    np.testing.assert_array_equal(read.xyz, np.concatenate([WALK.xyz, BUS.xyz]))
    assert set(read.mode) == {"walk"}
    assert (np.diff([one.t for one in bench.said]) > 0).all()


def test_no_sample_is_lost_when_utc_is_set_far_back(tmp_path):
    before = streamer.Recording(1.79e9 + np.arange(90_000) / 100, np.resize(WALK.xyz, (90_000, 3)))
    after = streamer.Recording(BUS.t + 1.79e9 + 100, BUS.xyz)
    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder], utc=1.79e9)
        bench.send("p", frames(before, size=1000), every=10)
        bench.send("p", frames(after), every=1)
        bench.service.close(bench.now)
    assert len(streamer.read(tmp_path / "p").t) == len(before.t) + len(after.t)
    assert (np.diff([one.t for one in bench.said]) > 0).all()


def test_a_backlog_that_a_kill_cut_short_is_recorded_whole(tmp_path):
    xyz = np.tile(np.concatenate([WALK.xyz, BUS.xyz]), (101, 1))
    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder], utc=1.79e9)
        for start in 0, len(xyz) // 2:
            half = xyz[start : start + len(xyz) // 2]
            bench.service.offer(
                "p", native.encode_frame(1.78e9 + start / 100, 100, half), bench.now
            )
        bench.service.step(bench.now)
        bench.background.flush()
        bench.restart(kill=True)
    np.testing.assert_array_equal(streamer.read(tmp_path / "p").xyz, xyz)
