"""One trip, as each app would save it. Each writer gives the path to open."""

import json
import zipfile
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import xlsxwriter
import xlwt

from tests.formats.wire import EPOCH_NS, G, split_gravity

START = datetime(2024, 3, 25, 23, 59, 30)
PHYPHOX = ["Time (s)", *(f"Acceleration {axis} (m/s^2)" for axis in "xyz")]
PHYPHOX_TIMES = [
    ["event", "experiment time", "system time", "system time text"],
    ["START", 0, 1749037304.5, "2025-06-04 13:41:44.500 UTC+02:00"],
]


def text(header, rows, separator=",", decimal=".", above=""):
    def cell(value):
        return value if isinstance(value, str) else repr(value).replace(".", decimal)

    if header:
        rows = [header, *rows]
    lines = [separator.join(map(cell, row)) + "\n" for row in rows]
    return above + "".join(lines)


def rows_of(times, *vectors):
    values = np.hstack(vectors).round(6).tolist()
    return [[time, *row] for time, row in zip(times, values, strict=True)]


def clock(trip, layout):
    return [f"{START + timedelta(seconds=t):{layout}}" for t in trip.t]


def clock_in_ms(trip, layout):
    """For a layout that ends in microseconds."""
    return [time[:-3] for time in clock(trip, layout)]


def saved(path, content):
    path.write_text(content, "utf-8")
    return path


def bundle(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        for name, content in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            saved(path / name, content)
    return path


def phyphox(trip, path, **dialect):
    tables = {
        "Gyroscope.csv": 0 * trip.xyz,
        "Gravity.csv": trip.xyz * 0 + 9,
        "Accelerometer.csv": trip.xyz,
    }
    header = [f'"{column}"' for column in PHYPHOX]
    files = {
        name: text(header, rows_of(trip.t.tolist(), xyz), **dialect) for name, xyz in tables.items()
    }
    files["meta/time.csv"] = text(None, PHYPHOX_TIMES, **dialect)
    return bundle(path, files)


def fill_phyphox_sheets(trip, add_sheet):
    sheets = {
        "Raw Data": [PHYPHOX, *rows_of(trip.t.tolist(), trip.xyz)],
        "Metadata Time": PHYPHOX_TIMES,
    }
    for name, rows in sheets.items():
        sheet = add_sheet(name)
        for (row, column), value in np.ndenumerate(np.array(rows, object)):
            sheet.write(row, column, value)


def phyphox_xls(trip, path):
    book = xlwt.Workbook()
    fill_phyphox_sheets(trip, book.add_sheet)
    book.save(path)
    return path


def phyphox_xlsx(trip, path):
    with xlsxwriter.Workbook(path) as book:
        fill_phyphox_sheets(trip, book.add_worksheet)
    return path


def sensor_logger(trip, path, total=False):
    linear, gravity = split_gravity(trip.xyz)
    sensors = {"Accelerometer": linear}
    if total:
        sensors["TotalAcceleration"] = trip.xyz
    else:
        sensors["Gravity"] = gravity
    header = ["time", "seconds_elapsed", "z", "y", "x"]
    times = [EPOCH_NS + round(t * 1e9) for t in trip.t]
    tables = {name: rows_of(times, trip.t[:, None], xyz[:, ::-1]) for name, xyz in sensors.items()}
    if path.suffix == ".json":
        items = [
            {"sensor": name} | dict(zip(header, map(str, row), strict=True))
            for name, rows in tables.items()
            for row in rows
        ]
        return saved(path, json.dumps([{"sensor": "Metadata", "platform": "ios"}, *items]))
    files = {f"{name}.csv": text(header, rows) for name, rows in tables.items()}
    files["Annotation.csv"] = ""
    files["Metadata.csv"] = (
        f"version,recording epoch time,recording timezone\n3,{EPOCH_NS // 10**6},Europe/Paris"
    )
    return bundle(path, files)


def physics_toolbox(trip, path):
    linear, _ = split_gravity(trip.xyz)
    header = ["time", "gFx", "gFy", "gFz", "ax", "ay", "az"]
    rows = rows_of(clock(trip, "%H:%M:%S:%f"), trip.xyz / G, linear)
    twice = [row for row in rows for _ in range(2)]
    content = text(header, twice, separator=";", decimal=",", above="\n")
    return saved(path, content.replace("-", "−"))


def androsensor(trip, path):
    axes = [f"{sensor} {axis} (m/s²)" for sensor in ("ACCELEROMETER", "GRAVITY") for axis in "XYZ"]
    header = [*axes, "Time since start in ms ", "YYYY-MO-DD HH-MI-SS_SSS"]
    times = clock_in_ms(trip, "%Y-%m-%d %H:%M:%S:%f")
    rows = rows_of(times, trip.xyz, 0 * trip.xyz, 1000 * trip.t[:, None])
    time_last = [[*values, time] for time, *values in rows]
    path.write_text(text(header, time_last, separator=";", above="sep=;\n"), "cp1252")
    return path


def sensorlog(trip, path):
    header = ["loggingTime(txt)", "loggingSample(N)", "accelerometerTimestamp_sinceReboot(s)"]
    for sensor in ("motionUser", "accelerometer"):
        header += [f"{sensor}Acceleration{axis}(G)" for axis in "XYZ"]
    times = clock(trip, "%Y-%m-%dT%H:%M:%S.%f+02:00")
    count_and_uptime = np.stack([np.arange(len(trip.t)), 21571.5 + trip.t], axis=1)
    rows = rows_of(times, count_and_uptime, 0 * trip.xyz, -trip.xyz / G)
    return saved(path, text(header, rows))


def shl(trip, folder):
    """Unlabelled for 10 s, then a walk until 30 s, and then the subway."""
    times = [f"{1498120240000 + 1000 * t:.6f}" for t in trip.t]
    other_sensors = np.full((len(times), 19), np.nan)
    motion = rows_of(times, trip.xyz, other_sensors)
    codes = np.select([trip.t < 10, trip.t < 30], ["0", "2"], default="8")
    labels = [[time, code, *"000000"] for time, code in zip(times, codes, strict=True)]
    files = {
        "Hips_Motion.txt": text(None, motion, separator=" "),
        "Label.txt": text(None, labels, separator=" "),
    }
    return bundle(folder, files) / "Hips_Motion.txt"


def table(trip, path, header, times, scale=1):
    return saved(path, text(header, rows_of(times, trip.xyz * scale)))


def raw_counts(trip, path):
    milliseconds = (1000 * trip.t).tolist()
    return table(trip, path, ["ts", "ax", "ay", "az"], milliseconds, scale=8192 / G)


def wrapping_counter(trip, path):
    microseconds = (1e6 * trip.t - 3e7) % 2**32
    return table(trip, path, "TXYZ", microseconds.tolist(), scale=1 / G)


def day_first(trip, path):
    return table(trip, path, ["Timestamp", *"xyz"], clock(trip, "%d/%m/%Y %H:%M:%S.%f"))


def date_run_together(trip, path):
    return table(trip, path, "txyz", clock_in_ms(trip, "%Y%m%d%H%M%S%f"))


def uptime_like_a_date(trip, path):
    return table(trip, path, "txyz", [20240325000000 + round(1e9 * t) for t in trip.t])


def minutes(trip, path):
    return table(trip, path, ["Time (min)", *"xyz"], (trip.t / 60).tolist())


def month_name(trip, path):
    return table(trip, path, ["Date", *"xyz"], clock(trip, "%d %b %Y %I:%M:%S.%f %p"))


WRITERS = {
    "phyphox.zip": phyphox,
    "phyphox tabs": partial(phyphox, separator="\t", decimal=","),
    "phyphox semicolons.zip": partial(phyphox, separator=";", decimal=","),
    "phyphox.xls": phyphox_xls,
    "phyphox.xlsx": phyphox_xlsx,
    "sensor logger.zip": sensor_logger,
    "sensor logger android": partial(sensor_logger, total=True),
    "sensor logger.json": sensor_logger,
    "physics toolbox.csv": physics_toolbox,
    "androsensor.csv": androsensor,
    "sensorlog.csv": sensorlog,
    "shl": shl,
    "counts.csv": raw_counts,
    "wrapping.csv": wrapping_counter,
    "day first.csv": day_first,
    "run together.csv": date_run_together,
    "uptime like a date.csv": uptime_like_a_date,
    "minutes.csv": minutes,
    "month name.csv": month_name,
}
