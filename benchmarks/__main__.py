"""Prints each benchmark's ratio to a peer that is measured in the same run."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import commands, endurance, live, offline, paths, readers, training
from benchmarks.common import load_samples

USUAL = {"engine": offline.run, "commands": commands.run, "live": live.run, "paths": paths.run}
USUAL |= {"readers": readers.run, "training": training.run}
LONG = {
    "capacity": endurance.capacity,
    "overload": endurance.overload,
    "soak": endurance.soak,
    "ids": endurance.ids,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", help=f"default: {' '.join(USUAL)}; also {' '.join(LONG)}"
    )
    parser.add_argument(
        "--recordings", nargs="+", type=Path, default=[], help="default: simulated ones"
    )
    options = parser.parse_args()
    if unknown := set(options.suites) - set(USUAL | LONG):
        parser.error(f"there is no suite {min(unknown)}")
    xyz = load_samples(options.recordings)
    kind = "recorded" if options.recordings else "simulated"
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}; {kind} samples\n"
    )
    print("| Work | Measured | Beside | Ratio |\n|---|---|---|---|")
    for name in options.suites or USUAL:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["STREAMER_STATE"], os.environ["STREAMER_WEB_PORT"] = folder, "0"
            for row in (USUAL | LONG)[name](xyz, Path(folder)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
