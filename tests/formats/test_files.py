"""Tables and the exports of apps, as people save them."""

import gzip
import io
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import streamer
from streamer.formats.files.lines import Lines
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from tests.formats import exports
from tests.streams import agreement, push_all

WALK = simulate([("walk", 8)])
CLEAN = exports.text(list("txyz"), exports.rows_of(WALK.t.tolist(), WALK.xyz))


@pytest.mark.parametrize("name", exports.WRITERS)
def test_every_file_format_gives_the_clean_modes(name, either_trip, tmp_path):
    read = streamer.read(exports.WRITERS[name](either_trip, tmp_path / name))
    assert agreement(push_all([read.samples]), push_all([either_trip.samples])) >= 0.98


@pytest.mark.parametrize(
    ("name", "after_a_minute"),
    [
        ("phyphox.zip", "2025-06-04 13:42:44+02:00"),
        ("phyphox.xls", "2025-06-04 13:42:44+02:00"),
        ("sensor logger.zip", "2026-01-01 11:01:00+01:00"),
        ("physics toolbox.csv", "00:00:30"),
        ("androsensor.csv", "2024-03-26 00:00:30"),
        ("sensorlog.csv", "2024-03-26 00:00:30+02:00"),
        ("day first.csv", "2024-03-26 00:00:30"),
    ],
)
def test_the_time_of_day_is_kept(name, after_a_minute, trip, tmp_path):
    read = streamer.read(exports.WRITERS[name](trip, tmp_path / name))
    assert read.clock.text(read.t[6000]) == after_a_minute


def test_shl_labels_are_joined_on_time(trip, tmp_path):
    read = streamer.read(exports.shl(trip, tmp_path))
    assert read.mode[[999, 1000, 3000]].tolist() == ["", "walk", "subway"]


def with_quoted_decimal_commas(text):
    rows = [line.split(",") for line in text.splitlines()]
    quoted = [[f'"{cell}"'.replace(".", ",") for cell in row] for row in rows]
    return exports.text(None, quoted)


def with_a_stray_quote(text):
    with_notes = text.replace("z\n", "z,note\n")
    return with_notes.replace("\n0.5,", ',"oops\n0.5,')


def with_a_repeated_header_and_a_total(text):
    return text.replace("\n4.0,", "\nt,x,y,z\n4.0,") + "Total,,,\n"


VARIANTS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": with_quoted_decimal_commas,
    "aligned with spaces": lambda text: " " + text.replace(",", "   ").replace("\n", "\n "),
    "upper case and spaces": lambda text: text.upper().replace(",", " , "),
    "a title and empty rows": lambda text: 'My "trip", 5 km\n\n' + text.replace("\n", "\n,,,\n\n"),
    "a byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "a last line cut short": lambda text: text + '8.0,"0.3',
    "a stray quote in a note": with_a_stray_quote,
    "a repeated header and a total": with_a_repeated_header_and_a_total,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_reads_as_a_clean_one(variant, tmp_path):
    path = tmp_path / "trip.csv"
    path.write_bytes(VARIANTS[variant](CLEAN).encode())
    read = streamer.read(path)
    np.testing.assert_array_equal(read.t, WALK.t)
    np.testing.assert_allclose(read.xyz, WALK.xyz, atol=2e-6)


@pytest.mark.parametrize(
    ("header", "stamp", "scale"),
    [
        ("timeMs,AccX,AccY,AccZ", lambda ms: ms, 1),
        ("millis,acc_x_mg,acc_y_mg,acc_z_mg", lambda ms: ms, 1000 / exports.G),
        ("sample_time,Ax m/s2,Ay m/s2,Az m/s2", lambda ms: ms / 1000, 1),
        ("t,x,y,z,accuracy_x,accuracy_y,accuracy_z", lambda ms: ms / 1000, 1),
        ("Datum,Zeit,x_value,y_value,z_value", lambda ms: f"31.01.2024,08:00:{ms / 1000:06.3f}", 1),
        ("time,x,y,z", lambda ms: f"8:00:{ms // 1000:02}:{ms % 1000}", 1),
        ("time,x,y,z", lambda ms: f"{59 * (ms < 4000):02}:{(56 + ms / 1000) % 60:06.3f}", 1),
    ],
)
def test_columns_and_times_as_people_write_them(header, stamp, scale, tmp_path):
    times = map(stamp, range(0, 8000, 10))
    read = streamer.read(exports.table(WALK, tmp_path / "a.csv", [header], times, scale))
    np.testing.assert_allclose(read.t - read.t[0], WALK.t, atol=1e-5)
    np.testing.assert_allclose(read.xyz, WALK.xyz, atol=1e-5)


@pytest.mark.parametrize("name", ["trip.csv", "trip.parquet", "trip.csv.gz"])
def test_what_is_written_is_read_back_exactly(name, tmp_path):
    path = tmp_path / name
    write_recording(path, WALK)
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    read = streamer.read(path)
    np.testing.assert_array_equal(read.t, WALK.t)
    np.testing.assert_array_equal(read.xyz, WALK.xyz)
    assert set(read.mode) == {"walk"}


def rows(times):
    return exports.text(list("txyz"), exports.rows_of(times, WALK.xyz))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("t,x,y,z\n", "no samples"),
        ("a,b,c\n1,2,3\n", "no header with columns such as t, x, y and z"),
        ("x,y,z\n1,2,3\n", "give --rate"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace(".", "..", 200), "line 2 has '0..0'"),
        (
            rows([f'"{20 * row:,}"' for row in range(800)]),
            "from 980 to 1.000: save it without thousands separators",
        ),
        (rows(list(range(800))), "count of rows: give --time-unit ms"),
        (rows(list(range(0, 800_000, 1000))), "1 Hz .too slow."),
        (rows([f"01/02/2024 08:00:0{t:.2f}" for t in WALK.t]), "--day-first or --month-first"),
        (rows(["1.7E+12"] * 800), "stands still"),
        (rows((45376 + WALK.t / 86400).tolist()), "minutes or days"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(content, cause, tmp_path):
    path = tmp_path / "bad.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(streamer.StreamerError, match=f"bad.csv: .*{cause}"):
        streamer.read(path)


@pytest.mark.parametrize("suffix", [".zip", ".parquet", ".xlsx", ".json", ".csv.gz"])
def test_a_damaged_file_is_explained(suffix, tmp_path):
    path = exports.saved(tmp_path / f"bad{suffix}", CLEAN)
    with pytest.raises(streamer.StreamerError, match=r"damaged|is not a"):
        streamer.read(path)


@pytest.mark.parametrize(
    "options", [{"columns": "1,2,3,4", "time_unit": "ms"}, {"columns": "2,3,4", "rate": 1000}]
)
def test_options_say_what_the_file_does_not(options, tmp_path):
    tripled = exports.rows_of(range(800), WALK.xyz * 3)
    content = exports.text(None, tripled, separator=";", decimal=",")
    path = exports.saved(tmp_path / "a.csv", content)
    read = streamer.read(path, unit=3 * exports.G, **options)
    np.testing.assert_allclose(10 * read.t, WALK.t, atol=1e-5)
    np.testing.assert_allclose(read.xyz, WALK.xyz, atol=1e-5)


def count_windows(path):
    return len(streamer.extract(*streamer.read(path).samples).t)


@pytest.mark.parametrize(
    ("name", "windows"),
    [
        ("androsensor.csv", 7),
        ("phyphox-ios.csv", 10),
        ("phyphox-semicolon.csv", 21),
        ("phyphox.zip", 25),
        ("physics-toolbox-multi.csv", 24),
        ("sensor-logger-android", 69),
        ("sensor-logger.json", 7),
        ("sensorlog-ios.csv", 43),
    ],
)
def test_real_exports_are_read(name, windows, real_data):
    assert count_windows(real_data / "exports" / name) == windows


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("phyphox-decimal-comma-10hz.csv", "10 Hz, too slow"),
        ("phyphox-no-gravity.csv", "no gravity"),
        ("phyphox-tab-short.csv", "shorter than one window"),
        ("physics-toolbox.csv", "shorter than one window"),
        ("sensor-logger-android/Accelerometer.csv", "no gravity"),
    ],
)
def test_real_exports_that_will_not_do_are_refused_with_their_true_cause(name, cause, real_data):
    with pytest.raises(streamer.StreamerError, match=cause):
        count_windows(real_data / "exports" / name)


PRINT_PEAK_KB_AT_EXIT = """
import atexit, re, streamer.cli

@atexit.register
def print_peak():
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

streamer.cli.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
@pytest.mark.long
def test_a_day_long_csv_stays_under_500_mb(tmp_path):
    hour = simulate([("walk", 600), ("bus", 3000)])
    x, y, z = hour.xyz.T
    path = tmp_path / "day.csv"
    with path.open("wb") as out:
        for number in range(24):
            table = pl.DataFrame({"t": hour.t + 3600 * number, "x": x, "y": y, "z": z})
            table.write_csv(out, include_header=number == 0, float_precision=4)
    push_all([WALK.samples])  # compiling takes memory of its own, once
    command = [sys.executable, "-c", PRINT_PEAK_KB_AT_EXIT, "classify", path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    path.unlink()
    assert "24:00:00" in done.stdout
    assert int(done.stdout.split()[-1]) < 500_000


@pytest.mark.parametrize(
    "spelt",
    [
        lambda time: time.isoformat(),  # with no fraction on a whole second
        lambda time: f"{time:%d.%m.%Y %H:%M:%S.%f}".rstrip("0").rstrip("."),
        lambda time: f"{time:%Y-%m-%d} {time.hour}:{time:%M:%S}:{time.microsecond // 1000}",
        lambda time: f"{time:%d %b %Y %I:%M:%S.%f %p}".replace(" 0", " "),
        lambda time: f"{time - timedelta(hours=3.5):%Y-%m-%dT%H:%M:%S.%f}−03:30",
    ],
)
def test_stamps_whose_width_changes_are_read_exactly(spelt, tmp_path, monkeypatch):
    monkeypatch.setattr("streamer.formats.files.lines.BLOCK", 500)
    start = datetime(2024, 3, 25, 9, 59, 56)
    stamps = [spelt(start + timedelta(seconds=t)) for t in WALK.t]
    read = streamer.read(exports.table(WALK, tmp_path / "walk.csv", "txyz", stamps))
    assert read.t - start.replace(tzinfo=UTC).timestamp() == pytest.approx(WALK.t, abs=1e-6)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_block_of_text_ends_with_a_whole_line(end, monkeypatch):
    monkeypatch.setattr("streamer.formats.files.lines.BLOCK", 40)
    monkeypatch.setattr("streamer.formats.files.lines.MAX_LINE", 8)
    text = "".join("x" * (n % 37) + "\n" for n in range(500))
    _, *blocks = Lines(io.BytesIO(text.replace("\n", end).encode())).blocks()
    assert b"".join(blocks).decode() == text
    assert all(block.endswith(b"\n") for block in blocks)


@pytest.mark.parametrize("axis", ["gFx", "GFX", "G Fx"])
def test_physics_toolbox_repeats_no_sample(axis, tmp_path, monkeypatch):
    monkeypatch.setattr("streamer.formats.files.lines.BLOCK", 200)
    path = exports.physics_toolbox(WALK, tmp_path / "walk.csv")
    exports.saved(path, path.read_text("utf-8").replace("gFx", axis))
    assert streamer.read(path).xyz == pytest.approx(WALK.xyz, abs=1e-4)


def test_stamps_that_are_shared_only_late_in_a_file_are_spread(tmp_path):
    t = np.arange(40_000) / 100
    stamps = np.where(t < 350, t, np.floor(t))
    x, y, z = np.random.default_rng(0).normal([0, 0, 9.81], 0.1, (len(t), 3)).T
    pl.DataFrame({"t": stamps, "x": x, "y": y, "z": z}).write_csv(tmp_path / "late.csv")
    read = streamer.read(tmp_path / "late.csv")
    np.testing.assert_allclose(read.t[:-100], t[:-100], atol=1e-6)
