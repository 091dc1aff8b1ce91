"""Tables in the shapes of real loggers' files, against their known readings."""

import csv
from datetime import datetime

import numpy as np
import pytest

import streamer

OPTIONS = {
    "long-format-no-header.csv": {"columns": "1,3,4,5"},
    "two-devices-one-file.csv": {"only": "AA:00:00:00:00:01"},
    "gcdc-semicolon-comments.csv": {"unit": 6554},
    "trailing-semicolon-wisdm.txt": {"columns": "3,4,5,6"},
    "actigraph-raw.csv": {"rate": 50},
    "aware.csv": {"columns": "timestamp,double_values_0,double_values_1,double_values_2"},
    "hyperimu-chip-names.csv": {"rate": 50, "start": "2024-03-14T09:15:20Z"},
    "no-header-datetime-axivity.csv": {"columns": "1,2,3,4"},
    "no-header-millis-serial.csv": {"columns": "1,2,3,4"},
}
SENSORS = {"Gravity.csv": "gravity sensor", "magnetometer-microtesla.csv": "magnetometer"}


def test_each_table_is_read_or_refused_as_expected(real_data):
    folder = real_data / "inputs"
    if not folder.is_dir():
        pytest.skip("needs inputs/ in STREAMER_TEST_DATA")
    for case in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        name = case["file"]
        if name.startswith("stream-") or name.endswith(".json"):
            continue
        if case["must"] == "refuse":
            with pytest.raises(streamer.StreamerError, match=f"from the {SENSORS[name]}"):
                streamer.read(folder / name)
            continue
        options = OPTIONS.get(name, {})
        if options:
            with pytest.raises(streamer.StreamerError, match=f"--{next(iter(options))}"):
                streamer.read(folder / name)
        assert_reads_as(streamer.read(folder / name, **options), case)


def assert_reads_as(read, case):
    assert len(read.t) == int(case["samples"]), case
    assert np.ptp(read.t) == pytest.approx(float(case["seconds"]), abs=0.011), case
    magnitude = np.linalg.norm(read.xyz, axis=1).mean()
    assert magnitude == pytest.approx(float(case["mean_magnitude"]), rel=0.01), case
    if case["start_utc"]:
        start = datetime.fromisoformat(case["start_utc"]).timestamp()
        assert read.clock.utc(read.t[0]) == pytest.approx(start, abs=0.02), case
