"""Training and selection, beside scikit-learn on a table that is ready."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import streamer
from benchmarks.common import beside, command_time, wall_time
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import PROFILES, simulate

TRIP_S = 240
PEER = "one fit of a forest to every window's 376"
OUTPUT_OF = {
    "train": "made.onnx",
    "train --classifier mlp": "made.onnx",
    "train --set ALL --classifier forest": "made.onnx",
    "select": "made.txt",
}


def run(_xyz, folder):
    """Always on simulated trips, since it needs labels."""
    for people in (4, 40):
        trips = write_corpus(folder, people)
        hours = len(trips) * TRIP_S / 3600
        forest_s = forest_seconds(trips)
        for command, output in OUTPUT_OF.items():
            spent = command_time(*command.split(), folder, "-o", folder / output, times=1)
            yield beside(f"`{command}`, {hours:.1f} hours", spent, PEER, forest_s)


def write_corpus(folder, people):
    """Gives each trip with its mode."""
    trips = []
    manifest = "file,subject\n"
    for mode in PROFILES:
        for person in range(people):
            trip = simulate([(mode, TRIP_S)], seed=person)
            file = f"{mode}{person}.parquet"
            write_recording(folder / file, trip)
            manifest += f"{file},{person}\n"
            trips.append((mode, trip))
    (folder / "manifest.csv").write_text(manifest)
    return trips


def forest_seconds(trips):
    tables = []
    modes = []
    for mode, trip in trips:
        values = streamer.extract(*trip.samples).values
        tables.append(values)
        modes += [mode] * len(values)
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    return wall_time(forest.fit, np.concatenate(tables), np.array(modes), times=1)
