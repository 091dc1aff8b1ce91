"""Diaries from files and folders of simulated recordings."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from streamer import Recording, StreamerError, diary
from streamer.core.limits import NO_SAMPLES
from streamer.core.modes import RIDE
from streamer.diaries.merging import merged
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from streamer.timeline.entries import DiaryLeg, Hole, Timeline
from tests.diaries.stored import MORNING, columns, table
from tests.formats import exports
from tests.processes import streamer

WALK = simulate([("walk", 12)])
RELEASED = Path(__file__).parents[1] / "storage/released/0.1.0/recording"


def save(path, recording=WALK, start=MORNING):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_recording(path, replace(recording, t=recording.t + start))
    return path


def devices(*arguments, **options):
    return [row["device"] for row in diary(*arguments, **options)]


def test_a_folder_is_a_person(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Path("study")
    files = [
        save(study / "p01/monday.csv"),
        save(study / "p01/tuesday.parquet", start=MORNING + 86_400),
        save(study / "p02/monday.csv"),
    ]
    assert devices(files) == devices(["study/p01", "study/p02"]) == ["p01", "p01", "p02"]
    assert devices("study/p01", person="file") == ["monday", "tuesday"]
    assert devices(files, device="p02") == ["p02"]
    exports.sensor_logger(WALK, study / "p03/unzipped")
    exports.phyphox(WALK, study / "p03/phyphox")
    save(study / "p04.csv")
    save(study / "north/p05/monday.csv")
    save(study / "south/p05/monday.csv")
    (study / "loop").symlink_to(tmp_path / "study")
    everyone = ["north/p05", "p01", "p01", "p02", "p03", "p03", "p04", "south/p05"]
    assert devices([study, *files]) == everyone
    assert devices([save(Path("a.csv")), save(Path("b.csv"))]) == ["a", "b"]


def test_the_command_skips_what_is_no_recording_and_outlasts_a_damaged_one(tmp_path):
    save(tmp_path / "p01/monday.csv")
    (tmp_path / "p01/notes.csv").write_text("name,age\nAnn,40\n")
    (tmp_path / "p01/photo.jpg").write_bytes(b"\xff\xd8")
    assert devices(tmp_path) == ["p01"]
    (tmp_path / "p01/broken.zip").write_text("PK")
    done = streamer("diary", tmp_path, "--by", "day", "--tz", "UTC", status=1)
    assert columns(table(done.stdout), "device date trips") == [("p01", "2025-06-02", "1")]
    assert done.stderr.count("is skipped") == 2
    assert "broken.zip: it is damaged" in done.stderr
    with pytest.raises(StreamerError, match=r"broken\.zip"):
        diary(tmp_path)


@pytest.mark.parametrize(
    "spans",
    [
        [[(0, 130)], [(0, 130)]],
        [[(0, 80)], [(50, 130)]],
        [[(0, 60)], [(60, 130)]],
        [[(0, 50), (70, 130)], [(35, 90)]],
    ],
)
def test_overlapping_files_give_the_diary_of_the_whole(trip, tmp_path, spans):
    for number, kept in enumerate(spans):
        inside = np.any([(trip.t >= first) & (trip.t < last) for first, last in kept], axis=0)
        save(tmp_path / f"p/{number}.parquet", trip.rows(inside))
    rows = diary(tmp_path / "p")
    assert columns(rows, "mode label") == [("walk", "walk"), ("car", "car"), ("walk", "walk")]
    assert [row["end_utc"] - MORNING for row in rows] == pytest.approx([30, 100, 130], abs=6)
    assert [row["start_utc"] for row in rows[1:]] == [row["end_utc"] for row in rows[:-1]]
    assert min(row["coverage"] for row in rows) > 0.98


def test_exports_of_different_travel_at_one_time_are_not_merged(trip, tmp_path):
    save(tmp_path / "all/p01.parquet", trip)
    save(tmp_path / "all/p02.parquet", simulate([("still", 130)]))
    with pytest.raises(StreamerError, match=r"different travel at the same time.*--person file"):
        diary(tmp_path / "all")
    assert devices(tmp_path / "all", person="file") == ["p01", "p01", "p01", "p02"]


def test_local_time_is_in_the_zone_that_is_asked_for(tmp_path):
    (row,) = diary(exports.androsensor(WALK, tmp_path / "a.csv"), tz="Asia/Tokyo")
    assert row["start_time"] == "2024-03-25 23:59:30+09:00"
    (row,) = diary(exports.sensorlog(WALK, tmp_path / "b.csv"), tz="UTC")
    assert row["start_time"] == "2024-03-25 21:59:30+00:00"


def test_files_with_no_date_get_no_times_and_hide_nothing_of_each_other(tmp_path):
    run = simulate([("run", 30)])
    restarted = Recording.joined([replace(WALK, t=WALK.t + 500), run])
    save(tmp_path / "p/a.csv", restarted, start=0)
    save(tmp_path / "p/b.csv", start=0)
    assert columns(diary(tmp_path), "mode label start start_time start_utc") == [
        ("walk", "walk", 500, None, None),
        ("run", "run", 0, None, None),
        ("walk", "walk", 0, None, None),
    ]
    assert columns(diary(tmp_path, by="day"), "date trips") == [(None, 1), (None, 1)]
    assert diary(tmp_path, start="2025-06-02") == []


def test_an_export_joins_the_recorded_device_that_it_is_named_after(tmp_path):
    recorded = diary(RELEASED, device="p01")
    assert any(row["label"] for row in recorded)
    first, *rest = diary([RELEASED, save(tmp_path / "p01.csv")], device="p01")
    assert first["start_utc"] == MORNING
    assert rest == recorded


def test_a_stray_stamp_is_no_restart(trip, tmp_path):
    t = trip.t.copy()
    t[[4000, 9000]] = 1, 5000
    rows = diary(save(tmp_path / "a.parquet", replace(trip, t=t), start=0))
    assert columns(rows, "mode label") == [("walk", "walk"), ("car", "car"), ("walk", "walk")]
    assert sum(row["seconds"] for row in rows) == pytest.approx(130, abs=0.1)


def test_another_recording_fills_only_what_it_has_of_a_hole():
    holes = [Hole(100, 160, NO_SAMPLES), Hole(300, 340, "too slow")]
    fullest = Timeline([DiaryLeg(0, 500, "bus", RIDE, 0.9, 0.8, 0)], holes)
    other = Timeline([DiaryLeg(80, 320, "car", RIDE, 0.9, 1, 0, seam=True)])
    (leg,), holes, _ = merged([other, fullest])
    assert (leg.start, leg.end, leg.mode, leg.coverage) == (0, 500, "bus", 0.96)
    assert holes == [Hole(320, 340, "too slow")]
