"""What was acknowledged is recorded, through an overload and through a disk that fails."""

import json
import resource
import signal
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import streamer
from streamer.formats.hints import NO_HINTS, Hints
from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from streamer.sinks import recorder as recorder_module
from streamer.sinks import recording_eraser
from streamer.sinks.recording_eraser import RecordingEraser
from streamer.storage.recordings import compression, finisher, turns
from streamer.storage.recordings.backlog import size_of
from streamer.storage.recordings.lines import SentLabel, TrackSamples
from streamer.storage.recordings.writer import RecordingWriter
from streamer.timeline.labels import GivenLabel
from tests.processes import eventually
from tests.storage.recorded import OFFSET, assert_holds, recording, runs_of, seconds_of

TRIP = simulate([("walk", 10), ("train", 20)], rate=50)
SECONDS = seconds_of(TRIP)
FRAMES = [native.encode(samples) for samples in SECONDS]

needs_a_size_limit = pytest.mark.skipif(
    not hasattr(signal, "SIGXFSZ"), reason="needs a limit on file size"
)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(recorder_module, "FLUSH_S", 0.02)
    monkeypatch.setattr(recorder_module, "RECOVERED_S", 0.1)


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def send(recorder, messages):
    for samples in messages:
        recorder.samples("p", samples, 1, OFFSET)


def stored_samples(folder):
    return sum(len(part.read_bytes().splitlines()[1:]) for part in folder.glob("p/*/*.samples.csv"))


@needs_a_size_limit
def test_a_label_and_samples_during_failed_writes_are_kept(tmp_path):
    with recording(tmp_path) as recorder:
        recorder.label("p", GivenLabel(OFFSET, "walk"))
        send(recorder, SECONDS[:10])
        eventually(lambda: stored_samples(tmp_path) == 500)
        with files_limited_to(100):
            recorder.label("p", GivenLabel(OFFSET + 10, "train"))
            send(recorder, SECONDS[10:20])
            recorder.track_ended("p")
            problems = eventually(recorder.problems)
        send(recorder, SECONDS[20:])
        eventually(lambda: not recorder.problems())
    assert problems == ["the recording has stopped: File too large"]
    read = streamer.read(tmp_path / "p")
    assert_holds(read, TRIP)
    assert runs_of(read.mode) == [("walk", 500), ("train", 1000)]


@needs_a_size_limit
def test_no_sample_is_written_before_a_label_that_could_not_be(tmp_path):
    store = tmp_path / "store"
    with recording(store) as recorder:
        for _ in range(3000):  # so that only the log is too large
            recorder.label("p", GivenLabel(OFFSET, "walk"))
        send(recorder, SECONDS[:10])
        eventually(lambda: stored_samples(store) == 500)
        with files_limited_to((store / "p" / "labels.csv").stat().st_size + 5):
            recorder.label("p", GivenLabel(OFFSET + 10, "train"))
            send(recorder, SECONDS[10:15])
            recorder.shed("p", FRAMES[15], OFFSET)
            recorder.samples("other", SECONDS[0], 1, OFFSET)
            eventually(lambda: list(store.glob("other/*/*.samples.csv")))
            as_a_kill_would_leave_it = streamer.read(store / "p")
    assert runs_of(as_a_kill_would_leave_it.mode) == [("walk", 500)]
    assert runs_of(streamer.read(store / "p").mode) == [("walk", 500), ("train", 300)]


@needs_a_size_limit
def test_samples_are_dropped_only_when_memory_is_full_and_labels_never(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "MAX_UNWRITTEN_BYTES", 15_000)
    with recording(tmp_path) as recorder:
        with files_limited_to(10):
            send(recorder, SECONDS[:20])
            recorder.label("p", GivenLabel(OFFSET + 20, "train"))
            problem = recorder.problems()[-1]
        eventually(lambda: stored_samples(tmp_path) == 500 and len(recorder.problems()) == 1)
        send(recorder, SECONDS[20:25])
    assert problem.startswith("the recording has lost 500 samples")
    assert runs_of(streamer.read(tmp_path / "p").mode) == [("", 500), ("train", 250)]


def test_devices_take_turns_unless_they_are_labelled_ended_or_overdue(tmp_path, monkeypatch):
    def written():
        assert writer.write() == []
        return "".join(sorted(part.parts[-3] for part in tmp_path.glob("*/*/*.samples.csv")))

    monkeypatch.setattr(turns, "FEWEST_A_TURN", 1)
    monkeypatch.setattr(turns, "LONGEST_WAIT_S", 3600)
    monkeypatch.setattr(finisher, "compress", lambda *_: None)
    writer = RecordingWriter(tmp_path, ["walk"], NO_HINTS)
    second = TrackSamples(SECONDS[0], 1, OFFSET)
    for device in "abcdefgh":
        writer.add(device, second, size_of(second))
    assert written() == "a"
    writer.add_label("g", SentLabel(GivenLabel(OFFSET, "walk"), OFFSET))
    writer.end("h")
    writer.erase("c")
    assert written() == "abgh"
    monkeypatch.setattr(turns, "LONGEST_WAIT_S", 0)
    assert written() == "abdefgh"
    assert writer.released_bytes == 8 * size_of(second)
    writer.close()


def test_what_a_stop_has_no_time_to_compress_is_whole_and_left_to_the_next_run(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(finisher.Finisher, "finish", lambda *_: None)
    with recording(tmp_path) as recorder:
        send(recorder, SECONDS)
    (plain,) = tmp_path.glob("p/*/*")
    looks = iter([False, False])
    compression.compress(plain, interrupted=lambda: next(looks, True))
    assert list(tmp_path.glob("p/*/*")) == [plain]
    assert_holds(streamer.read(tmp_path / "p"), TRIP)
    monkeypatch.setattr(finisher, "ABANDONED_S", 0.2)
    monkeypatch.setattr(compression, "ABANDONED_S", 0.1)
    plain.touch()
    with recording(tmp_path):
        eventually(lambda: not plain.exists())
    assert_holds(streamer.read(tmp_path / "p"), TRIP)


def test_shed_messages_are_read_at_once_and_become_a_samples_file_later(tmp_path, monkeypatch):
    with recording(tmp_path) as recorder:
        recorder.label("p", GivenLabel(OFFSET + 10, "train"))
        send(recorder, SECONDS[:5])
        for payload in [*FRAMES[5:25], b"nonsense", FRAMES[7]]:
            recorder.shed("p", payload, OFFSET)
        send(recorder, SECONDS[25:])
    (raw,) = tmp_path.glob("p/*/*.shed.bin")
    raw.write_bytes(raw.read_bytes()[:-9])  # as a kill can leave it
    before = streamer.read(tmp_path / "p")
    monkeypatch.setattr(finisher, "SHED_SILENCE_S", 0)
    with recording(tmp_path):
        eventually(lambda: not raw.exists())
    for read in (before, streamer.read(tmp_path / "p")):
        assert_holds(read, TRIP)
        assert runs_of(read.mode) == [("", 500), ("train", 1000)]
    table = pd.concat(map(pd.read_csv, tmp_path.glob("p/*/*.samples.csv*")))
    np.testing.assert_allclose(np.sort(table["utc"]), TRIP.t + OFFSET, rtol=0, atol=1e-3)


def test_many_shed_devices_are_decoded_with_the_hints_once_the_load_has_passed(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(finisher, "CALM_S", 0.1)
    t, xyz = TRIP.rows(slice(100)).samples
    counts = dict(zip("xyz", (xyz.T * 300 / 9.80665).tolist(), strict=True))
    payload = json.dumps({"t": (t * 1000).tolist(), **counts}).encode()
    with recording(tmp_path, Hints.parse(unit=300, time_unit="ms")) as recorder:
        for number in range(100):
            recorder.shed(f"p{number}", payload, None)
        eventually(lambda: len(list(tmp_path.glob("*/*/*.samples.csv.gz"))) == 100)
    assert not list(tmp_path.glob("*/*/*.shed.bin"))
    read = streamer.read(tmp_path / "p99")
    np.testing.assert_allclose(read.xyz, xyz, atol=1e-4)
    assert read.clock.utc(read.t[-1]) == pytest.approx(time.time(), abs=60)


def test_a_clock_that_restarts_while_shed_does_not_take_the_old_one_s_time(tmp_path):
    offset = round(time.time()) - 30
    with recording(tmp_path) as recorder:
        recorder.label("p", GivenLabel(offset, "walk", offset + 10))
        recorder.samples("p", TRIP.rows(slice(500)).samples, 1, offset)
        recorder.shed("p", FRAMES[29], offset)
        recorder.shed("p", native.encode_frame(0, 50, TRIP.xyz[700:750]), offset)
    read = streamer.read(tmp_path / "p")
    assert read.t[[549, 550]].tolist() == [29.98, 0]
    assert runs_of(read.mode) == [("walk", 500), ("", 100)]


def test_erasing_a_device_costs_it_nothing_that_it_sends_afterwards(state, tmp_path, monkeypatch):
    monkeypatch.setattr(recording_eraser, "LOOK_S", 3600)  # so that it is the slower of the two
    store = tmp_path / "store"
    with RecordingEraser([store], state) as eraser, recording(store, NO_HINTS, eraser) as recorder:
        recorder.samples("p", SECONDS[0], 1, OFFSET)
        eventually(lambda: list(store.glob("p/*/*.samples.csv")))
        recorder.erase("p")
        recorder.samples("p", SECONDS[1], 2, OFFSET)
    assert streamer.read(store / "p").t == pytest.approx(SECONDS[1].t)
