"""Each kind of file, beside pandas on a plain CSV of the same samples."""

import pandas as pd

import streamer
from benchmarks.common import beside, lasting, wall_time, write_csv
from streamer.output.recording_file import write_recording
from tests.formats.exports import WRITERS

EXPORTS = (
    "phyphox.zip",
    "phyphox semicolons.zip",
    "phyphox.xlsx",
    "sensor logger.zip",
    "sensor logger.json",
    "physics toolbox.csv",
    "androsensor.csv",
    "sensorlog.csv",
    "day first.csv",
    "shl",
)


def run(xyz, folder):
    for minutes in (6, 60):
        trip = lasting(xyz, 60 * minutes)
        plain = write_csv(folder / "plain.csv", xyz, 60 * minutes)
        parquet = folder / "plain.parquet"
        write_recording(parquet, trip)
        paths = {plain.name: plain, parquet.name: parquet}
        for name in EXPORTS:
            paths[name] = WRITERS[name](trip, folder / name)
        pandas_s = wall_time(pd.read_csv, plain)
        for name, path in paths.items():
            work = f"`read`, {minutes} minutes: {name}"
            yield beside(work, wall_time(streamer.read, path), "pandas on a plain CSV", pandas_s)
