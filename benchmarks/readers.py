"""Each kind of file, beside pandas on a plain CSV of the same samples."""

import time

import pandas as pd

import streamer
from benchmarks.commands import write_csv
from benchmarks.common import beside, best_of, lasting
from streamer.output.samples import write_recording
from tests.formats.exports import WRITERS

EXPORTS = (
    "phyphox.zip",
    "phyphox semicolons.zip",
    "phyphox.xlsx",
    "sensor logger.zip",
    "sensor logger.json",
)
EXPORTS += "physics toolbox.csv", "androsensor.csv", "sensorlog.csv", "day first.csv", "shl"


def run(xyz, folder):
    for minutes in 6, 60:
        trip, plain = lasting(xyz, 60 * minutes), write_csv(folder / "plain.csv", xyz, 60 * minutes)
        write_recording(parquet := folder / "plain.parquet", trip)
        paths = {plain.name: plain, parquet.name: parquet} | {
            name: WRITERS[name](trip, folder / name) for name in EXPORTS
        }
        pandas_s = best_of(lambda plain=plain: pd.read_csv(plain), clock=time.perf_counter)
        for name, path in paths.items():
            spent = best_of(lambda path=path: streamer.read(path), clock=time.perf_counter)
            yield beside(
                f"`read`, {minutes} minutes: {name}", spent, "pandas on a plain CSV", pandas_s
            )
