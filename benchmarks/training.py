"""Training and selection, beside scikit-learn on a table that is ready."""

import time

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import streamer
from benchmarks.commands import wall
from benchmarks.common import beside, best_of
from streamer.output.samples import write_recording
from streamer.replay.simulation import PROFILES, simulate

COMMANDS = {
    "train": ["train"],
    "train --set ALL --classifier forest": ["train", "--set", "ALL", "--classifier", "forest"],
    "select": ["select"],
}


def run(_xyz, folder):
    """Always on simulated trips, since it needs labels."""
    for people in 4, 40:
        trips = {
            (mode, person): simulate([(mode, 240)], seed=person)
            for mode in PROFILES
            for person in range(people)
        }
        for (mode, person), trip in trips.items():
            write_recording(folder / f"{mode}{person}.parquet", trip)
        rows = "".join(f"{mode}{person}.parquet,{person}\n" for mode, person in trips)
        (folder / "manifest.csv").write_text(f"file,subject\n{rows}")
        forest_s, hours = forest_seconds(trips), len(trips) * 240 / 3600
        for name, command in COMMANDS.items():
            spent = wall(
                *command,
                folder,
                "-o",
                folder / ("made.onnx" if "train" in command else "made.txt"),
                times=1,
            )
            yield beside(
                f"`{name}`, {hours:.1f} hours",
                spent,
                "one fit of a forest to every window's 376",
                forest_s,
            )


def forest_seconds(trips):
    tables = [streamer.extract(*trip.samples).values for trip in trips.values()]
    modes = np.repeat([mode for mode, _ in trips], list(map(len, tables)))
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    return best_of(lambda: forest.fit(np.concatenate(tables), modes), 1, time.perf_counter)
