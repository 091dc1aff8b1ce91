"""A recording folder reads back in time order and under the right labels, however it was sent."""

import gzip
import random

import numpy as np
import pandas as pd
import pytest

import streamer
from streamer.core.samples import Samples
from streamer.inputs.paths import by_device
from streamer.replay.simulation import simulate
from streamer.storage.recordings import compression, merging, parts, text
from streamer.storage.recordings.reader import read_span
from streamer.timeline.labels import GivenLabel
from streamer.training.data.manifest import read_manifest
from tests.processes import eventually
from tests.processes import streamer as command
from tests.storage.recorded import OFFSET, assert_holds, recording, runs_of, seconds_of

TRIP = simulate([("walk", 100), ("train", 300), ("walk", 100)], rate=50)
SECONDS = seconds_of(TRIP)
BEFORE = SECONDS[:100]
RIDE = SECONDS[100:400]
AFTER = SECONDS[400:]
INTERLEAVED = [one for at in range(100) for one in (AFTER[at], *RIDE[3 * at : 3 * at + 3])]
SHUFFLED = random.Random(0).choices(SECONDS, k=300) + random.Random(1).sample(SECONDS, 500)
# The messages of each capture.
ARRIVALS = {
    "in order": [BEFORE, RIDE, AFTER],
    "late": [BEFORE, AFTER[:10] + RIDE + AFTER[10:]],
    "newest first": [BEFORE + AFTER + RIDE[::-1]],
    "interleaved": [BEFORE, INTERLEAVED],
    "in a later capture": [BEFORE, AFTER, RIDE],
    "shuffled and repeated": [SHUFFLED[:400], SHUFFLED[400:], [TRIP.samples]],
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that minutes of samples take the ways that days of them do."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 2**17)
    monkeypatch.setattr(text, "PACKED_BYTES", 2**14)
    monkeypatch.setattr(merging, "BATCH_SAMPLES", 5000)
    monkeypatch.setattr(parts, "MAX_KEPT_SAMPLES", 4000)


def record(folder, captures, labels=(), offset=OFFSET):
    with recording(folder) as recorder:
        for messages in captures:
            for samples in messages:
                recorder.samples("p", samples, 1, offset)
            recorder.track_ended("p")
        for label in labels:
            recorder.label("p", label)


def labels_of(folder):
    return [(mode, count / 50) for mode, count in runs_of(streamer.read(folder / "p").mode)]


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("arrival", ARRIVALS)
def test_a_ride_reads_back_as_it_was_measured(tmp_path, monkeypatch, arrival, indexed):
    monkeypatch.setattr(compression, "WORTH_AN_INDEX_BYTES", 0 if indexed else np.inf)
    labels = [GivenLabel(OFFSET + 100, "train"), GivenLabel(OFFSET + 400, "walk")]
    record(tmp_path, ARRIVALS[arrival], labels)
    assert bool(list(tmp_path.rglob("*.index.json"))) == indexed
    (path,) = by_device([tmp_path])["p"]
    for read in map(streamer.read, (path, tmp_path / "p", tmp_path)):
        assert_holds(read, TRIP)
        assert runs_of(read.mode) == [("", 5000), ("train", 15_000), ("walk", 5000)]
        assert read.clock.utc(450) == OFFSET + 450
    (row,) = read_manifest(tmp_path)
    assert_holds(streamer.read(tmp_path / row.file), TRIP)


def test_classify_gives_the_three_legs(tmp_path):
    record(tmp_path, [BEFORE, AFTER, RIDE[::-1]])
    words = command("classify", tmp_path).stdout.split()
    assert [word for word in words if word in ("walk", "train")] == ["walk", "train", "walk"]


def test_late_samples_that_format_1_took_for_restarts_fill_their_hole(tmp_path):
    with recording(tmp_path) as recorder:
        for samples in BEFORE:
            recorder.samples("p", samples, 1, OFFSET)
        recorder.track_ended("p")
        for samples in AFTER[:50]:
            recorder.samples("p", samples, 2, OFFSET + 0.3)
        for track, samples in enumerate(RIDE[::-1], 3):
            recorder.samples("p", samples, track, OFFSET + 50 + track)
        for samples in AFTER[50:]:
            recorder.samples("p", samples, 400, OFFSET + 0.2)
    read = streamer.read(tmp_path / "p")
    assert_holds(read, TRIP)
    assert read.clock.utc(200) == pytest.approx(OFFSET + 200, abs=0.5)


@pytest.mark.parametrize("offset", [OFFSET, OFFSET + 100])
def test_a_clock_that_starts_again_stays_apart(tmp_path, offset):
    again = Samples(TRIP.t[:3000], TRIP.xyz[10_000:13_000])
    with recording(tmp_path) as recorder:
        recorder.samples("p", TRIP.rows(slice(5000)).samples, 1, OFFSET)
        recorder.samples("p", again, 2, offset)
    expected = np.concatenate([TRIP.xyz[:5000], again.xyz])
    np.testing.assert_array_equal(streamer.read(tmp_path / "p").xyz, expected)


def test_captures_far_apart_are_recordings_of_their_own_in_time_order(tmp_path):
    record(tmp_path, [AFTER, BEFORE])
    assert [streamer.read(path).t[0] for path in by_device([tmp_path])["p"]] == [0, 400]
    assert streamer.read(tmp_path / "p").t[[0, -1]].tolist() == [0, 499.98]


def test_an_open_label_holds_across_runs_and_ends_at_a_long_gap(tmp_path):
    record(tmp_path, [BEFORE], [GivenLabel(OFFSET + 50, "bus")])
    record(tmp_path, [AFTER])
    record(tmp_path, [BEFORE], offset=OFFSET + 3500)
    assert labels_of(tmp_path) == [("", 50), ("bus", 150), ("", 100)]


def test_labels_are_given_afterwards_replaced_and_removed(tmp_path):
    ended = GivenLabel(OFFSET + TRIP.t[-1], "")
    record(tmp_path, [SECONDS], [GivenLabel(OFFSET, "=walk"), ended])
    (path,) = by_device([tmp_path])["p"]
    assert set(streamer.read(path).mode) == {"=walk"}
    corrections = [
        GivenLabel(OFFSET + 100, "bus", OFFSET + 400, correction=True),
        GivenLabel(OFFSET + 100, "train", OFFSET + 400, correction=True),
        GivenLabel(OFFSET + 390, "", OFFSET + 410, correction=True),
    ]
    record(tmp_path, [], corrections)
    assert labels_of(tmp_path) == [("=walk", 100), ("train", 290), ("", 20), ("=walk", 90)]
    assert streamer.read(path).mode[5000] == "train"
    log = pd.read_csv(tmp_path / "p" / "labels.csv")
    assert log["mode"].fillna("").tolist() == ["'=walk", "", "bus", "train", ""]
    assert log.loc[2, ["start_utc", "until_utc"]].tolist() == [OFFSET + 100, OFFSET + 400]


def test_a_span_is_read_in_utc_from_only_the_parts_that_hold_it(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "WORTH_AN_INDEX_BYTES", 0)
    record(tmp_path, [BEFORE, AFTER, RIDE[:200]])
    first, *_ = sorted(tmp_path.rglob("*.samples.csv.gz"))
    first.write_bytes(bytes(first.stat().st_size))

    def span():
        chunks = list(read_span(tmp_path, "p", OFFSET + 249.99, OFFSET + 419.99))
        return Samples(*map(np.concatenate, zip(*chunks, strict=True)))

    with recording(tmp_path) as recorder:
        for count, messages in [(6000, RIDE[250:]), (8500, RIDE[200:250])]:
            for samples in messages:
                recorder.samples("p", samples, 1, OFFSET)
            eventually(lambda count=count: len(span().t) == count)
        assert_holds(span(), Samples(TRIP.t[12_500:21_000] + OFFSET, TRIP.xyz[12_500:21_000]))
    assert list(read_span(tmp_path, "nobody", 0, np.inf)) == []


def test_a_damaged_capture_is_named_and_an_edited_one_is_indexed_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "WORTH_AN_INDEX_BYTES", 0)
    record(tmp_path, [BEFORE, AFTER])
    edited, damaged = sorted(tmp_path.rglob("*.samples.csv.gz"))
    header, *rows = gzip.decompress(edited.read_bytes()).splitlines(keepends=True)
    edited.write_bytes(gzip.compress(header) + gzip.compress(b"".join(rows[1000:])))
    damaged.write_bytes(damaged.read_bytes()[:-100])
    assert set(by_device([tmp_path])["p"]) == {edited, damaged}
    assert_holds(streamer.read(edited), TRIP.rows(slice(1000, 5000)))
    with pytest.raises(streamer.StreamerError, match=f"{damaged.name} is damaged"):
        streamer.read(tmp_path / "p")
