"""What `streamer replay` makes of a file."""

import pytest

from streamer.formats.hints import Hints
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from streamer.server.replay import read_for_replay


@pytest.mark.parametrize(("start", "first"), [(None, 0), ("2024-03-14T09:15:20+01:00", 1710404120)])
def test_start_dates_the_samples(start, first, tmp_path):
    path = tmp_path / "trip.csv"
    write_recording(path, simulate([("walk", 8)]))
    t = read_for_replay(path, Hints.parse(started=start)).t
    assert (t[0], t[-1]) == pytest.approx((first, first + 7.99), abs=1e-3)
