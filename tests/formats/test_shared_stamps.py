"""Samples that share a stamp, on simulated values."""

import numpy as np
import pytest

from streamer.formats.shared_stamps import Spreader, spread

XYZ = np.random.default_rng(0).normal(size=(600, 3))
TRUE = np.arange(600) * 20.0


def stamped_every(size):
    return np.repeat(TRUE[::size], size)


@pytest.mark.parametrize("size", [1, 3, 25, 50])
@pytest.mark.parametrize("chunk", [1, 7, 50, 600])
def test_chunks_get_the_true_times(size, chunk):
    ticks = stamped_every(size)
    spreader = Spreader()
    parts = [
        spreader.add(ticks[at : at + chunk], XYZ[at : at + chunk]) for at in range(0, 600, chunk)
    ]
    times, xyz = map(np.concatenate, zip(*filter(None, [*parts, spreader.release()]), strict=True))
    assert times == pytest.approx(TRUE)
    assert (xyz == XYZ).all()


@pytest.mark.parametrize("size", [1, 3, 50])
@pytest.mark.parametrize(
    "rows",
    [
        np.repeat(np.arange(600), 2),
        np.r_[:300, 150:600],
        np.r_[:300, 299:600],
        np.r_[:150, 300:450, 150:300, 450:600],
        np.r_[:150, 450:600],
        np.r_[:299, 300, 299, 301:600],
        np.r_[31:580],
    ],
    ids=["doubled", "resent", "one repeat", "late", "gap", "swapped", "partial ends"],
)
def test_each_row_keeps_its_time(size, rows):
    assert spread(stamped_every(size)[rows], XYZ[rows]) == pytest.approx(TRUE[rows])


def test_equal_samples_of_a_sensor_at_rest_are_not_repeats():
    assert spread(stamped_every(50), XYZ.round()) == pytest.approx(TRUE)


def test_a_clock_that_stands_still_is_left_alone():
    assert not spread(np.zeros(600), XYZ).any()
