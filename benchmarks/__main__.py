"""Prints each benchmark's ratio to a peer that is measured in the same run."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import (
    backlog,
    commands,
    endurance,
    history,
    live,
    offline,
    paho_overrides,
    paths,
    readers,
    stop,
    training,
)
from benchmarks.common import load_samples

USUAL = {
    "engine": offline.run,
    "commands": commands.run,
    "history": history.run,
    "live": live.run,
    "backlog": backlog.run,
    "paths": paths.run,
    "paho": paho_overrides.run,
    "readers": readers.run,
    "stop": stop.run,
    "training": training.run,
}
LONG = {
    "capacity": endurance.capacity,
    "overload": endurance.overload,
    "soak": endurance.soak,
    "ids": endurance.ids,
}
SUITES = USUAL | LONG


def parse_options():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        default=list(USUAL),
        help=f"default: {' '.join(USUAL)}; also {' '.join(LONG)}",
    )
    parser.add_argument(
        "--recordings",
        nargs="+",
        type=Path,
        default=[],
        help="default: simulated ones",
    )
    options = parser.parse_args()
    unknown = set(options.suites) - set(SUITES)
    if unknown:
        parser.error(f"there is no suite {min(unknown)}")
    return options


def main():
    options = parse_options()
    xyz = load_samples(options.recordings)
    machine = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    kind = "recorded" if options.recordings else "simulated"
    print(f"{machine}; {kind} samples\n")
    print("| Work | Measured | Beside | Ratio |\n|---|---|---|---|")
    os.environ["STREAMER_WEB_PORT"] = "0"
    for name in options.suites:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["STREAMER_STATE"] = folder
            for row in SUITES[name](xyz, Path(folder)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
