import json
import os
import resource
import signal
import time

import httpx
import numpy as np
import pandas as pd
import pytest

import streamer
from streamer.formats.payloads import native
from streamer.output.samples import write_recording
from streamer.replay.simulation import simulate
from streamer.sinks.recorder import Recorder
from tests.processes import Listener, eventually, json_lines, service
from tests.processes import streamer as command
from tests.service_bench import MODEL, Bench
from tests.streams import assert_same, frames

WALK = simulate([("walk", 20)])
FRAMES = frames(WALK)


def recording(folder):
    return Recorder(folder, MODEL.description.modes)


def table(folder, kind):
    return pd.concat(map(pd.read_csv, sorted(folder.glob(f"*/*.{kind}.csv*"))))


def test_everything_is_stored_in_files_that_pandas_opens(tmp_path):
    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder])
        bench.send("p", [*FRAMES[:10], FRAMES[3]])
        bench.send_label("p", "=Walk")
        bench.send("p", FRAMES[10:])
        bench.send("refused", [native.encode_frame(0, 100, np.zeros((900, 3)))])
        bench.service.close(bench.now)
    assert json.loads((tmp_path / "recording.json").read_text()) == {"format": 1}
    assert {file.suffix for file in tmp_path.glob("*/*/*")} == {".gz"}
    samples = table(tmp_path / "p", "samples")
    assert (len(samples), len(table(tmp_path / "refused", "samples"))) == (2100, 900)
    assert abs(samples["utc"].iloc[99] - time.time()) < 60
    assert table(tmp_path / "p", "predictions")["p_walk"].tolist() == [
        p.probabilities["walk"] for p in bench.said
    ]
    assert table(tmp_path / "p", "legs")["end"].tolist() == [19.99]
    assert table(tmp_path / "p", "labels")[["t", "mode"]].values.tolist() == [[9.99, "'=walk"]]
    assert streamer.read(tmp_path / "p").mode[[998, 999, -1]].tolist() == ["", "=walk", "=walk"]


def test_a_session_goes_on_past_midnight_and_a_restart_overwrites_nothing(tmp_path, monkeypatch):
    with recording(tmp_path) as recorder:
        bench, today = Bench(sinks=[recorder]), time.gmtime
        bench.send_label("p", "walk")
        bench.send("p", FRAMES[:10])
        eventually(lambda: list(tmp_path.glob("p/*/*.samples.csv")))
        monkeypatch.setattr(
            time, "gmtime", lambda second=None: today((second or time.time()) + 86_400)
        )
        bench.send("p", FRAMES[10:])
    whole = streamer.read(tmp_path / "p")
    assert (len(list(tmp_path.glob("p/*/*.samples.csv.gz"))), set(whole.mode)) == (2, {"walk"})
    np.testing.assert_array_equal(whole.xyz, WALK.xyz)
    with recording(tmp_path) as recorder:
        Bench(sinks=[recorder]).send("p", FRAMES)
    assert len(table(tmp_path / "p", "samples")) == 4000


def test_no_id_writes_outside_the_folder_or_into_another_s_files(tmp_path):
    names = [
        "..",
        ".",
        "p",
        "P",
        "p ",
        "p.",
        "..\\..\\x",
        "C:",
        "con",
        "recording.json",
        "é" * 128,
        "~",
        "p--0",
    ]
    with recording(tmp_path / "store") as recorder:
        bench = Bench(sinks=[recorder])
        for number, name in enumerate(names, 1):
            bench.send(name, FRAMES[:number])
    assert [entry.name for entry in tmp_path.iterdir()] == ["store"]
    homes = {home.name.lower(): home for home in (tmp_path / "store").iterdir() if home.is_dir()}
    found = {
        (home / "device.txt").read_text("utf-8"): len(table(home, "samples"))
        for home in homes.values()
    }
    assert found == {name: 100 * number for number, name in enumerate(names, 1)}


def test_a_recorded_session_replayed_gives_the_live_predictions(mosquitto, trip, tmp_path):
    second = frames(simulate([("bus", 40)], rate=100))
    sent = [
        *frames(trip)[:50],
        frames(trip)[45],
        *frames(trip)[53:],
        *second,
    ]  # a duplicate, a gap and a restart
    with (
        service("--broker", mosquitto.url, "--record", tmp_path / "store"),
        Listener(mosquitto.url) as listener,
    ):
        for frame in sent:
            listener.send("p", frame)
        live = eventually(lambda: len(found := listener.got("p", "mode")) == 119 + 36 and found)
    assert_same(
        json_lines(command("classify", tmp_path / "store", "--format", "jsonl").stdout), live
    )
    with service("--broker", mosquitto.url), Listener(mosquitto.url) as listener:
        command("replay", tmp_path / "store", "--broker", mosquitto.url, "--speed", "max")
        assert_same(
            eventually(lambda: len(found := listener.got("p", "mode")) == len(live) and found), live
        )


def test_a_study_connects_labels_records_trains_serves_and_forgets(mosquitto, tmp_path, state):
    store, model, broker = tmp_path / "study", tmp_path / "study.onnx", ("--broker", mosquitto.url)
    for seed, name in enumerate(["p01", "p02", "p03"]):
        write_recording(tmp_path / f"{name}.csv", simulate([("walk", 50), ("bus", 70)], seed))
    command("pair", "p01")
    with service("--record", store, *broker):
        command("replay", *sorted(tmp_path.glob("p0*.csv")), "--labels", "--speed", "max", *broker)
    assert "unseen subjects" in command("train", store, "-o", model).stdout
    with service("--model", model, "--record", store, *broker) as running:
        with Listener(mosquitto.url) as listener:
            for frame in frames(simulate([("bus", 20)], seed=9)):
                listener.send("p01", frame)
            assert list(
                eventually(lambda: listener.got("p01", "mode")[15:])[0]["probabilities"]
            ) == ["walk", "bus"]
        assert "no trace of 'p1'" in command("forget", "p1", *broker, status=1).stderr
        assert "its retained messages" in command("forget", "p01", *broker).stdout
        assert [device["device"] for device in httpx.get(f"{running.web}/api/devices").json()] == [
            "p02",
            "p03",
        ]
    assert sorted(entry.name for entry in store.iterdir()) == ["p02", "p03", "recording.json"]
    assert "p01" not in (state / "secrets.json").read_text()
    with Listener(mosquitto.url) as latecomer:
        eventually(lambda: latecomer.state("p03"))
        assert not [message for message in latecomer.messages if "p01" in message.topic]


def limited(kind, value):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (value, value))}


def test_a_thousand_devices_fit_in_1024_files_and_survive_a_kill(mosquitto, tmp_path):
    write_recording(file := tmp_path / "p.csv", WALK.rows(slice(600)))
    options = "--broker", mosquitto.url
    with service(
        "--record", store := tmp_path / "store", *options, **limited(resource.RLIMIT_NOFILE, 1024)
    ) as running:
        command("replay", file, "--copies", 1000, "--speed", "max", *options)
        with Listener(mosquitto.url) as listener:
            for frame in FRAMES:
                listener.send("open", frame)
        eventually(lambda: len(list(store.glob("*/*/*.samples.csv*"))) >= 1001)
        eventually(
            lambda: (
                len(list(store.glob("open/*/*.predictions.csv")))
                and len(table(store / "open", "predictions")) == 16
            )
        )
        running.kill()
        running.wait()
    assert len(table(store / "open", "samples")) == 2000
    assert {len(pd.read_csv(file)) for file in store.glob("p-*/*/*.samples.csv*")} == {600}


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs a limit on file size")
def test_a_full_disk_stops_the_recording_loudly_and_not_the_predictions(mosquitto, tmp_path, trip):
    with service("--broker", mosquitto.url, "--record", store := tmp_path / "store") as running:
        with Listener(mosquitto.url) as listener:
            listener.send("p", frames(trip)[0])
            eventually(lambda: list(store.glob("p/*/*.samples.csv")))
            resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
            for frame in frames(trip)[1:]:
                listener.send("p", frame)
            running.wait_for("RECORDING HAS STOPPED")
            assert httpx.get(f"{running.web}/healthz").status_code == 503
            eventually(lambda: len(listener.got("p", "mode")) == 126)
    assert table(store / "p", "samples").notna().all(axis=None)
    assert store.stat().st_mode & 0o077 == 0


BUS = simulate([("bus", 20)])


@pytest.mark.parametrize("shift", [0, 5000])
@pytest.mark.parametrize("how", ["timed", "two seconds in", "one batch"])
def test_labels_and_samples_stay_with_their_trip_when_the_clock_restarts_or_jumps(
    tmp_path, shift, how
):
    second = frames(streamer.Recording(BUS.t + shift, BUS.xyz))
    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder])
        bench.send_label("p", "walk", 0)
        bench.wait(130)  # a label may come long before the first sample
        bench.send("p", FRAMES[:10])
        if how == "one batch":
            for frame in FRAMES[10:] + second[:5]:
                bench.service.offer("p", frame, bench.now)
        else:
            bench.send("p", FRAMES[10:] + second[: 0 if how == "timed" else 2])
        bench.send_label("p", "bus", None if how == "two seconds in" else shift)
        bench.send("p", second[{"timed": 0, "two seconds in": 2, "one batch": 5}[how] :])
    mode, samples = streamer.read(tmp_path / "p").mode, table(tmp_path / "p", "samples")
    assert (set(mode[:2000]), set(mode[2200:])) == ({"walk"}, {"bus"})
    assert samples["trip"].tolist() == [1] * 2000 + [2] * 2000
    assert np.ptp((samples["utc"] - samples["t"])[2000:]) < 0.01


def test_another_worker_s_start_leaves_a_live_session_alone(tmp_path):
    with recording(tmp_path) as recorder:
        bench = Bench(sinks=[recorder])
        bench.send_label("p", "walk")
        bench.send("p", FRAMES)
        (labels,) = eventually(
            lambda: (
                list(tmp_path.glob("p/*/*.samples.csv")) and list(tmp_path.glob("p/*/*.labels.csv"))
            )
        )
        os.utime(labels, (0, 0))
        with recording(tmp_path):
            pass
        assert labels.exists()
