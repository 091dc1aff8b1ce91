"""The command line, in wall-clock time."""

import os
import subprocess
import sys

import pandas as pd

from benchmarks.common import Row, beside, command_time, shown, wall_time, write_csv

READ_WITH_PANDAS = [sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])"]


def run(xyz, folder):
    minute = write_csv(folder / "minute.csv", xyz, 60)
    yield Row("`--help`", shown(command_time("--help")))
    yield Row("`classify`, a minute", shown(command_time("classify", minute)))
    no_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    cold = command_time("classify", minute, times=1, env=no_cache)
    yield Row("The same, compiling first", shown(cold))
    for hours in (2.4, 24):
        path = write_csv(folder / "long.csv", xyz, 3600 * hours)
        ours = command_time("classify", path, times=5)
        script = wall_time(subprocess.run, [*READ_WITH_PANDAS, path], check=True, times=5)
        work = f"`classify`, a CSV of {hours} hours"
        yield beside(work, ours, "a script that only calls `pandas.read_csv`", script)
        call = wall_time(pd.read_csv, path, times=5)
        yield beside("The same", ours, "that call, without Python's start or its imports", call)
