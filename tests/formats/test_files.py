import gzip
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import streamer
from streamer.output.samples import write_recording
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
    assert streamer.read(exports.shl(trip, tmp_path)).mode[[999, 1000, 3000]].tolist() == [
        "",
        "walk",
        "subway",
    ]


VARIANTS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: "".join(
        f'"{line}"\n'
        for line in text.replace(",", '"_"').replace(".", ",").replace("_", ",").split()
    ),
    "aligned with spaces": lambda text: " " + text.replace(",", "   ").replace("\n", "\n "),
    "upper case and spaces": lambda text: text.upper().replace(",", " , "),
    "a title and empty rows": lambda text: 'My "trip", 5 km\n\n' + text.replace("\n", "\n,,,\n\n"),
    "a byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "a last line cut short": lambda text: text + '8.0,"0.3',
    "a stray quote in a note": lambda text: text.replace("z\n", "z,note\n").replace(
        "\n0.5,", ',"oops\n0.5,'
    ),
    "a repeated header and a total": lambda text: (
        text.replace("\n4.0,", "\nt,x,y,z\n4.0,") + "Total,,,\n"
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_reads_as_a_clean_one(variant, tmp_path):
    (path := tmp_path / "trip.csv").write_bytes(VARIANTS[variant](CLEAN).encode())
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
    read = streamer.read(
        exports.table(WALK, tmp_path / "a.csv", [header], map(stamp, range(0, 8000, 10)), scale)
    )
    np.testing.assert_allclose(
        np.c_[read.t - read.t[0], read.xyz], np.c_[WALK.t, WALK.xyz], atol=1e-5
    )


@pytest.mark.parametrize("name", ["trip.csv", "trip.parquet", "trip.csv.gz"])
def test_what_is_written_is_read_back_exactly(name, tmp_path):
    write_recording(path := tmp_path / name, WALK)
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    read = streamer.read(path)
    assert (read.t.tolist(), read.xyz.tolist(), set(read.mode)) == (
        WALK.t.tolist(),
        WALK.xyz.tolist(),
        {"walk"},
    )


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
        (
            rows([f"2024-01-31 08:00:0{int(t)}" for t in WALK.t]),
            "every 1 s, which is too coarse: give --rate, about 100",
        ),
        (rows([f"59:0{t:.1f}" for t in WALK.t]), "every 0.1 s, which is too coarse"),
        (rows(["1.7E+12"] * 800), "stands still"),
        (rows((45376 + WALK.t / 86400).tolist()), "minutes or days"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(content, cause, tmp_path):
    (path := tmp_path / "bad.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    with pytest.raises(streamer.StreamerError, match=f"bad.csv: .*{cause}"):
        streamer.read(path)


@pytest.mark.parametrize("suffix", [".zip", ".parquet", ".xlsx", ".json", ".csv.gz"])
def test_a_damaged_file_is_explained(suffix, tmp_path):
    (path := tmp_path / f"bad{suffix}").write_text(CLEAN)
    with pytest.raises(streamer.StreamerError, match=r"damaged|is not a"):
        streamer.read(path)


def test_options_say_what_the_file_does_not(tmp_path):
    path = exports.saved(
        tmp_path / "a.csv", exports.text(None, exports.rows_of(range(800), WALK.xyz * 3), ";", ",")
    )
    for options in {"columns": "1,2,3,4", "time_unit": "ms"}, {"columns": "2,3,4", "rate": 1000}:
        read = streamer.read(path, unit=3 * 9.80665, **options)
        np.testing.assert_allclose(
            np.column_stack([10 * read.t, read.xyz]), np.column_stack([WALK.t, WALK.xyz]), atol=1e-5
        )


EXPORTS = {
    "androsensor.csv": 7,
    "phyphox-decimal-comma-10hz.csv": "10 Hz, too slow",
    "phyphox-ios.csv": 10,
    "phyphox-no-gravity.csv": "no gravity",
    "phyphox-semicolon.csv": 21,
    "phyphox-tab-short.csv": "shorter than one window",
    "phyphox.zip": 26,
    "physics-toolbox-multi.csv": 24,
    "physics-toolbox.csv": "shorter than one window",
    "sensor-logger-android": 69,
    "sensor-logger-android/Accelerometer.csv": "no gravity",
    "sensor-logger.json": 7,
    "sensorlog-ios.csv": 43,
}


@pytest.mark.parametrize("name", EXPORTS)
def test_real_exports_are_read_or_refused_with_their_true_cause(name, real_data):
    try:
        assert (
            len(streamer.extract(*streamer.read(real_data / "exports" / name).samples).t)
            == EXPORTS[name]
        )
    except streamer.StreamerError as error:
        assert str(EXPORTS[name]) in str(error) and isinstance(EXPORTS[name], str)


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_a_day_long_csv_stays_under_500_mb(tmp_path):
    hour = simulate([("walk", 600), ("bus", 3000)])
    with (path := tmp_path / "day.csv").open("wb") as out:
        for number in range(24):
            table = pl.DataFrame(
                {"t": hour.t + 3600 * number, **dict(zip("xyz", hour.xyz.T, strict=True))}
            )
            table.write_csv(out, include_header=number == 0, float_precision=4)
    push_all([WALK.samples])  # compiling takes memory of its own, once
    script = (
        "import atexit, streamer.cli\n"
        "atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]))\n"
        "streamer.cli.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "classify", path], capture_output=True, text=True, check=True
    )
    path.unlink()
    assert "24:00:00" in done.stdout
    assert int(done.stdout.split()[-1]) < 500_000
