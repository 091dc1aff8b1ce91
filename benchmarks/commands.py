"""The command line, in wall-clock time."""

import os
import subprocess
import sys
import time

import pandas as pd
import polars as pl

from benchmarks.common import beside, best_of, lasting, shown
from tests.processes import streamer


def wall(*arguments, times=3, **options):
    return best_of(lambda: streamer(*arguments, **options), times, time.perf_counter)


def write_csv(path, xyz, seconds):
    trip = lasting(xyz, seconds)
    pl.DataFrame({"t": trip.t, **dict(zip("xyz", trip.xyz.T, strict=True))}).write_csv(
        path, float_precision=6
    )
    return path


def run(xyz, folder):
    minute = write_csv(folder / "minute.csv", xyz, 60)
    yield "`--help`", shown(wall("--help")), "", ""
    yield "`classify`, a minute", shown(wall("classify", minute)), "", ""
    cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    yield "The same, compiling first", shown(wall("classify", minute, times=1, env=cold)), "", ""
    for hours in 2.4, 24:
        path = write_csv(folder / "long.csv", xyz, 3600 * hours)
        script = [sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path]
        whole = wall("classify", path, times=5)
        peer = best_of(
            lambda script=script: subprocess.run(script, check=True), 5, time.perf_counter
        )
        yield beside(
            f"`classify`, a CSV of {hours} hours",
            whole,
            "a script that only calls `pandas.read_csv`",
            peer,
        )
        peer = best_of(lambda path=path: pd.read_csv(path), 5, time.perf_counter)
        yield beside("The same", whole, "that call, without Python's start or its imports", peer)
