"""`classify` on simulated files with disorder and holes."""

import re
from dataclasses import replace

import numpy as np

from streamer.formats.recording import Recording
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from tests.processes import streamer

WALK = simulate([("walk", 120)])


def saved(folder, **recordings):
    paths = [folder / f"{name}.csv" for name in recordings]
    for path, recording in zip(paths, recordings.values(), strict=True):
        write_recording(path, recording)
    return paths


def tables(printed):
    """The mode and the duration in each row, for each file."""
    row = r"(?m)^  (\w+|\(.*\)) +[\d:]+ +[\d:]+ +([\d:]+)"
    return [re.findall(row, table) for table in printed.split("Coverage")[1:]]


def test_disorder_late_in_a_file_gives_the_legs_of_the_sorted_one(tmp_path):
    trip = simulate([("walk", 300), ("car", 300), ("walk", 300)])
    late_ride = trip.rows(np.r_[0:30_000, 60_000:90_000, 30_000:60_000])
    done = streamer("classify", *saved(tmp_path, late=late_ride, ordered=trip))
    late, ordered = tables(done.stdout)
    assert late == ordered
    assert [mode for mode, _ in late] == ["walk", "car", "walk"]
    assert "csv" not in done.stderr


def test_a_long_gap_is_shown_and_losses_are_warned_of(tmp_path):
    paths = saved(
        tmp_path,
        gap=Recording.joined([WALK, replace(WALK, t=WALK.t + 720)]),
        twice=WALK.rows(np.arange(len(WALK.t)).repeat(2)),
        blink=WALK.rows(np.r_[0:5000, 5300:12_000]),
    )
    done = streamer("classify", *paths)
    assert [mode for mode, _ in tables(done.stdout)[0]] == ["walk", "(no samples)", "walk"]
    gap, twice = done.stderr.splitlines()
    assert re.search("gap.csv: 10:0[01] could not be classified: no samples", gap)
    assert "twice.csv: dropped 12,000 of 24,000 samples: their timestamps repeat" in twice


def test_time_with_no_usable_window_is_a_hole(tmp_path):
    later = 120 + np.arange(72_000) / 100

    def after_a_walk(t, xyz):
        rest = Recording(t, np.broadcast_to(xyz, (len(t), 3)).astype(np.float32))
        return Recording.joined([WALK, rest])

    paths = saved(
        tmp_path,
        slow=after_a_walk(later[::20], WALK.xyz[:3600]),
        zeros=after_a_walk(later, 0),
        frozen=after_a_walk(later, WALK.xyz[-1]),
    )
    done = streamer("classify", *paths)
    reasons = ["rate too slow", "no gravity", "frozen sensor"]
    for reason, (leg, hole) in zip(reasons, tables(done.stdout), strict=True):
        assert re.fullmatch(r"walk (1:5|2:0)\d", " ".join(leg))
        assert hole[0] == f"({reason})"
        assert f"could not be classified: {reason}" in done.stderr
