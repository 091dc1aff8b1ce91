"""Tables with several sensors, devices or clocks, and tables of another sensor."""

import numpy as np
import pytest

import streamer
from streamer.diaries.files import FileSource
from streamer.diaries.table import Query
from streamer.formats.hints import NO_HINTS
from streamer.server.classify import classify_files
from streamer.training.data.manifest import read_manifest
from tests.formats.exports import G
from tests.formats.logger_tables import DATED, SHAPES, START, STILL, WALK, mixed, table


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="trip.csv", **options):
        (tmp_path / name).write_text(text, "utf-8")
        return streamer.read(tmp_path / name, **options)

    return read_text


def plain(header="t,x,y,z", scale=1):
    return table(header, lambda t, xyz: f"{t},{xyz}", scale)


def assert_is_the_walk(recording):
    np.testing.assert_allclose(recording.t - recording.t[0], WALK.t, atol=1e-3)
    np.testing.assert_allclose(recording.xyz, WALK.xyz, atol=1e-3)


@pytest.mark.parametrize("shape", DATED)
def test_a_loggers_table_gives_its_samples_and_its_clock(shape, read):
    recording = read(DATED[shape])
    assert_is_the_walk(recording)
    day = "" if shape == "serial monitor" else "2024-03-14 "
    assert recording.clock.text(recording.t[0]).startswith(f"{day}09:15:20")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("Gravity.csv", plain(), "from the gravity sensor, as its name says"),
        ("MagnetometerUncalibrated.csv", plain(), "from the magnetometer"),
        ("Orientation.csv", "time,yaw,roll\n1,2,3\n", "from the orientation sensor"),
        ("a.csv", plain("t,x (deg/s),y (deg/s),z (deg/s)"), "from the gyroscope"),
        ("a.csv", plain("t,X [µT],Y [µT],Z [µT]"), "from the magnetometer"),
        ("a.csv", plain("t,GyX,GyY,GyZ"), "gyroscope, as its column 'GyX' says"),
        ("a.csv", mixed("t,sensor,x,y,z", "gyro", "gyro"), "gyroscope, as its column 'sensor'"),
        ("a.csv", SHAPES["no header"], "column 2 names each row's sensor: give --columns"),
        ("a.csv", SHAPES["devices"], "'device_id' names several devices .*--only"),
        ("a.csv", mixed("t,sensor,x,y,z", "acc_hip", "acc_arm"), "'sensor' names several"),
        ("a.csv", mixed("t,code,x,y,z", 1, 2), "'code' names several sensors or devices"),
        ("a.csv", plain("t,lin_acc_x,lin_acc_y,lin_acc_z", 0.01), "no gravity in 'lin_acc_x'"),
        ("a.csv", mixed("t,note,x,y,z", "", ""), "take turns among 2 sensors or devices"),
        ("a.csv", mixed("t,sensor,x,y,z", "LIS3DH", "GYRO"), "names no accelerometer .*--only"),
        ("a.csv", plain(scale=6554 / G), "fits no usual unit: give --unit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_true_cause(name, text, cause, read):
    with pytest.raises(streamer.StreamerError, match=cause):
        read(text, name)


@pytest.mark.parametrize("name", ["gravel.csv", "Magda.csv", "gps_walk.csv", "acc_gyro.csv"])
def test_a_name_that_only_resembles_a_sensors_is_no_sign(name, read):
    assert_is_the_walk(read(plain(), name))


@pytest.mark.parametrize(
    "cell", [lambda row: row % 3, lambda row: ("acceleration", "braking")[row // 100 % 2]]
)
def test_a_counter_or_a_label_splits_nothing(cell, read):
    text = table("t,type,x,y,z", lambda t, xyz: f"{t},{cell(round(t * 50))},{xyz}")
    assert_is_the_walk(read(text))


def test_options_choose_the_rows(read):
    assert_is_the_walk(read(SHAPES["no header"], columns="1,3,4,5"))
    assert_is_the_walk(read(SHAPES["devices"], only="left"))
    assert_is_the_walk(read(mixed("t,sensor,x,y,z", "LIS3DH", "GYRO"), only="LIS3DH"))
    assert_is_the_walk(read(DATED["sensor column"].replace("ACC", "acc.", 1)))
    assert_is_the_walk(read(mixed("", 1, 4), columns="1,3,4,5", only=1))
    with pytest.raises(streamer.StreamerError, match="--only one of 'left', 'right'"):
        read(SHAPES["devices"], only="middle")


def test_devices_that_share_a_file_are_classified_apart(tmp_path, capsys):
    path = tmp_path / "trip.csv"
    path.write_text(SHAPES["devices"])
    assert classify_files([path], NO_HINTS, None, "table", None)
    left, right = capsys.readouterr().out.split("(right)")
    assert "walk" in left
    assert "still" in right
    query = Query.parse("leg", (), None, None, "UTC", 5, False)
    timelines = FileSource(NO_HINTS, None, "file", pytest.fail).timelines([path], query)
    assert [one.device for one in timelines] == ["trip-left", "trip-right"]


def test_a_logger_in_g_that_is_turned_over_is_still_in_g(read):
    signs = np.where((STILL.t > 1) & (STILL.t < 5), -1, 1)[:, None]
    xyz = np.concatenate([STILL.xyz * signs, STILL.xyz[:250]])
    turned = streamer.Recording(np.arange(len(xyz)) / 50, xyz)
    recording = read(table("t,x,y,z", lambda t, xyz: f"{t},{xyz}", 1 / G, turned))
    np.testing.assert_allclose(recording.xyz, xyz, atol=1e-3)


def test_start_gives_the_clock(read):
    recording = read(plain(), start="2024-03-14T10:15:20+01:00")
    assert recording.clock.utc(recording.t[0]) == START
    assert read(plain(), start="2024-03-14 10:15").clock.text(5) == "2024-03-14 10:15:05"
    with pytest.raises(streamer.StreamerError, match="'noon' is not a start"):
        read(plain(), start="noon")


def test_a_manifest_is_found_in_any_case_and_its_slips_are_reported(tmp_path):
    (tmp_path / "manifest.CSV").write_text("file,mode\na.csv,walk.\nb.csv,walk\n")
    with pytest.raises(streamer.StreamerError, match=r"a\.csv has the mode 'walk\.'"):
        read_manifest(tmp_path)
