"""Files whose rows are not in time order. All the trips are simulated."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import streamer
from streamer.formats import time_order
from streamer.formats.recording import Recording
from streamer.replay.simulation import simulate
from tests.formats import exports

TRIP = simulate([("walk", 100), ("train", 200), ("walk", 100)], rate=25)
OTHER = simulate([("bike", 60)], seed=1, rate=25)
ROWS = np.arange(len(TRIP.t))


def shuffled(rows):
    return np.random.default_rng(0).permutation(rows)


def interleaved(size):
    late, live = ROWS[2000:].reshape(2, -1, size)
    return np.append(ROWS[:2000], np.stack([live, late], axis=1))


DISORDERS = {
    "a block at the end": np.r_[0:2500, 7500:10000, 2500:7500],
    "the first block at the end": np.r_[2500:10000, 0:2500],
    "newest row first": ROWS[::-1],
    "newest second first": ROWS.reshape(-1, 25)[::-1].ravel(),
    "newest ten rows first": ROWS.reshape(-1, 10)[::-1].ravel(),
    "interleaved rows": interleaved(1),
    "interleaved seconds": interleaved(25),
    "swapped neighbours": ROWS.reshape(-1, 2)[:, ::-1].ravel(),
    "shuffled rows": shuffled(ROWS),
    "shuffled blocks": shuffled(ROWS.reshape(-1, 125)).ravel(),
    "repeated blocks": np.r_[0:5000, 3010:8000, 0:500, 8000:10000],
}


def saved(path, trip, origin=0.0, per_second=1, wrap=None):
    t = (origin + trip.t) * per_second
    if per_second > 1:
        t = t.round().astype(np.int64)
    if wrap:
        t %= wrap
    table = pl.DataFrame({"t": t, **dict(zip("xyz", trip.xyz.T, strict=True))})
    table.with_columns(mode=pl.Series(trip.mode.tolist())).write_csv(path)
    return path


def assert_reads_as(path, trip, origin=0.0):
    read = streamer.read(path)
    np.testing.assert_allclose(read.t - origin, trip.t, atol=1e-5)
    np.testing.assert_array_equal(read.xyz, trip.xyz)
    np.testing.assert_array_equal(read.mode, trip.mode)


@pytest.mark.parametrize("disorder", DISORDERS)
@pytest.mark.parametrize(("origin", "per_second"), [(0, 1), (1.7e9, 1e3), (50, 1e6), (0, 1e9)])
def test_an_unsorted_file_reads_as_the_sorted_one(
    disorder, origin, per_second, tmp_path, monkeypatch
):
    monkeypatch.setattr(time_order, "BLOCK_ROWS", 999)
    path = saved(tmp_path / "a.csv", TRIP.rows(DISORDERS[disorder]), origin, per_second)
    assert_reads_as(path, TRIP, origin)


@pytest.mark.parametrize("disorder", ["newest row first", "newest second first", "repeated blocks"])
def test_a_counter_that_wraps_is_sorted_too(disorder, tmp_path):
    origin = 2**32 / 1e6 - 350.5
    path = saved(tmp_path / "a.csv", TRIP.rows(DISORDERS[disorder]), origin, 1e6, wrap=2**32)
    assert_reads_as(path, TRIP, origin)


@pytest.mark.parametrize(
    ("first_from", "second_from"), [(0, 0), (0, 100.013), (0, 390), (5000, 2), (1.7e9, 30)]
)
@pytest.mark.parametrize("disorder", [slice(None), DISORDERS["repeated blocks"]])
def test_a_clock_that_restarted_stays_in_file_order(first_from, second_from, disorder, tmp_path):
    first = replace(TRIP, t=TRIP.t + first_from)
    second = replace(OTHER, t=OTHER.t + second_from)
    path = saved(tmp_path / "a.csv", Recording.joined([first.rows(disorder), second]))
    assert_reads_as(path, Recording.joined([first, second]))


@pytest.mark.parametrize("wild", [-1.7e9, 4e12])
@pytest.mark.parametrize("order", [ROWS, DISORDERS["shuffled rows"]])
def test_a_wild_stamp_costs_only_its_row(wild, order, tmp_path):
    trip = replace(TRIP, t=np.where(ROWS == 700, wild, TRIP.t)).rows(order)
    assert_reads_as(saved(tmp_path / "a.csv", trip, 1.7e9), TRIP.rows(ROWS != 700), 1.7e9)


def test_gravity_is_added_to_sorted_samples(tmp_path):
    export = exports.sensor_logger(TRIP, tmp_path / "export")
    expected = streamer.read(export)
    for name in "Accelerometer.csv", "Gravity.csv":
        header, *lines = (export / name).read_text().splitlines()
        (export / name).write_text("\n".join([header, *reversed(lines), ""]))
    np.testing.assert_array_equal(streamer.read(export).xyz, expected.xyz)


def test_a_pause_in_a_phyphox_export_is_a_gap(tmp_path):
    export = exports.phyphox(OTHER, tmp_path / "export")
    with (export / "meta/time.csv").open("a") as events:
        events.write("PAUSE,20,1749037324.5,2025-06-04 13:42:04.500 UTC+02:00\n")
        events.write("START,20,1749037354.5,2025-06-04 13:42:34.500 UTC+02:00\n")
    read = streamer.read(export)
    np.testing.assert_allclose(read.t, OTHER.t + 30 * (OTHER.t >= 20))
    assert read.clock.utc(50) == 1749037354.5
