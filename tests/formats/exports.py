"""One trip, as each app would save it. Each writer gives the path to open."""

import json
import zipfile
from datetime import datetime, timedelta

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

    return above + "".join(
        separator.join(map(cell, row)) + "\n" for row in [*([header] if header else []), *rows]
    )


def rows_of(times, *vectors):
    return [
        [time, *values]
        for time, values in zip(times, np.hstack(vectors).round(6).tolist(), strict=True)
    ]


def clock(trip, layout):
    return [f"{START + timedelta(seconds=t):{layout}}" for t in trip.t]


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
    files = {
        name: text([f'"{name}"' for name in PHYPHOX], rows_of(trip.t.tolist(), xyz), **dialect)
        for name, xyz in tables.items()
    }
    return bundle(path, files | {"meta/time.csv": text(None, PHYPHOX_TIMES, **dialect)})


def phyphox_excel(trip, path):
    book = xlwt.Workbook() if path.suffix == ".xls" else xlsxwriter.Workbook(path)
    for name, rows in (
        ("Raw Data", [PHYPHOX, *rows_of(trip.t.tolist(), trip.xyz)]),
        ("Metadata Time", PHYPHOX_TIMES),
    ):
        sheet = book.add_sheet(name) if path.suffix == ".xls" else book.add_worksheet(name)
        for (row, column), value in np.ndenumerate(np.array(rows, object)):
            sheet.write(row, column, value)
    book.save(path) if path.suffix == ".xls" else book.close()
    return path


def sensor_logger(trip, path, total=False):
    linear, gravity = split_gravity(trip.xyz)
    sensors = {"Accelerometer": linear} | (
        {"TotalAcceleration": trip.xyz} if total else {"Gravity": gravity}
    )
    header, times = (
        ["time", "seconds_elapsed", "z", "y", "x"],
        [EPOCH_NS + round(t * 1e9) for t in trip.t],
    )
    tables = {name: rows_of(times, trip.t[:, None], xyz[:, ::-1]) for name, xyz in sensors.items()}
    if path.suffix != ".json":
        metadata = (
            f"version,recording epoch time,recording timezone\n3,{EPOCH_NS // 10**6},Europe/Paris"
        )
        return bundle(
            path,
            {f"{name}.csv": text(header, rows) for name, rows in tables.items()}
            | {"Annotation.csv": "", "Metadata.csv": metadata},
        )
    items = [
        {"sensor": name} | dict(zip(header, map(str, row), strict=True))
        for name, rows in tables.items()
        for row in rows
    ]
    return saved(path, json.dumps([{"sensor": "Metadata", "platform": "ios"}, *items]))


def physics_toolbox(trip, path):
    rows = rows_of(clock(trip, "%H:%M:%S:%f"), trip.xyz / G, split_gravity(trip.xyz)[0])
    twice = [row for row in rows for _ in range(2)]
    return saved(
        path,
        text(["time", "gFx", "gFy", "gFz", "ax", "ay", "az"], twice, ";", ",", "\n").replace(
            "-", "−"
        ),
    )


def androsensor(trip, path):
    axes = [f"{sensor} {axis} (m/s²)" for sensor in ("ACCELEROMETER", "GRAVITY") for axis in "XYZ"]
    rows = rows_of(
        clock(trip, "%Y-%m-%d %H:%M:%S:%f"), trip.xyz, 0 * trip.xyz, 1000 * trip.t[:, None]
    )
    header = [*axes, "Time since start in ms ", "YYYY-MO-DD HH-MI-SS_SSS"]
    path.write_text(
        text(header, [[*row[1:], row[0][:-3]] for row in rows], ";", above="sep=;\n"), "cp1252"
    )
    return path


def sensorlog(trip, path):
    header = ["loggingTime(txt)", "loggingSample(N)", "accelerometerTimestamp_sinceReboot(s)"]
    header += [
        f"{sensor}Acceleration{axis}(G)"
        for sensor in ("motionUser", "accelerometer")
        for axis in "XYZ"
    ]
    numbers = np.stack([np.arange(len(trip.t)), 21571.5 + trip.t], axis=1)
    return saved(
        path,
        text(
            header,
            rows_of(
                clock(trip, "%Y-%m-%dT%H:%M:%S.%f+02:00"), numbers, 0 * trip.xyz, -trip.xyz / G
            ),
        ),
    )


def shl(trip, folder):
    times = [f"{1498120240000 + 1000 * t:.6f}" for t in trip.t]
    motion = rows_of(times, trip.xyz, np.full((len(times), 19), np.nan))
    labels = [
        [time, "0" if t < 10 else "2" if t < 30 else "8", *"000000"]
        for time, t in zip(times, trip.t, strict=True)
    ]
    return (
        bundle(
            folder,
            {"Hips_Motion.txt": text(None, motion, " "), "Label.txt": text(None, labels, " ")},
        )
        / "Hips_Motion.txt"
    )


def table(trip, path, header, times, scale=1):
    return saved(path, text(header, rows_of(times, trip.xyz * scale)))


WRITERS = {
    "phyphox.zip": phyphox,
    "phyphox tabs": lambda trip, path: phyphox(trip, path, separator="\t", decimal=","),
    "phyphox semicolons.zip": lambda trip, path: phyphox(trip, path, separator=";", decimal=","),
    "phyphox.xls": phyphox_excel,
    "phyphox.xlsx": phyphox_excel,
    "sensor logger.zip": sensor_logger,
    "sensor logger android": lambda trip, path: sensor_logger(trip, path, total=True),
    "sensor logger.json": sensor_logger,
    "physics toolbox.csv": physics_toolbox,
    "androsensor.csv": androsensor,
    "sensorlog.csv": sensorlog,
    "shl": shl,
    "counts.csv": lambda trip, path: table(
        trip, path, ["ts", "ax", "ay", "az"], (1000 * trip.t).tolist(), 8192 / G
    ),
    "wrapping.csv": lambda trip, path: table(
        trip, path, "TXYZ", ((1e6 * trip.t - 3e7) % 2**32).tolist(), 1 / G
    ),
    "day first.csv": lambda trip, path: table(
        trip, path, ["Timestamp", *"xyz"], clock(trip, "%d/%m/%Y %H:%M:%S.%f")
    ),
    "run together.csv": lambda trip, path: table(
        trip, path, "txyz", [t[:-3] for t in clock(trip, "%Y%m%d%H%M%S%f")]
    ),
    "uptime like a date.csv": lambda trip, path: table(
        trip, path, "txyz", [20240325000000 + round(1e9 * t) for t in trip.t]
    ),
    "minutes.csv": lambda trip, path: table(
        trip, path, ["Time (min)", *"xyz"], (trip.t / 60).tolist()
    ),
    "month name.csv": lambda trip, path: table(
        trip, path, ["Date", *"xyz"], clock(trip, "%d %b %Y %I:%M:%S.%f %p")
    ),
}
