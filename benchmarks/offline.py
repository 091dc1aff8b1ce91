"""The engine, the features and the Python interface."""

import itertools
import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import streamer
from benchmarks import reference
from benchmarks.common import best_of, faster, lasting
from streamer.core.samples import Batch, Samples
from streamer.engine.engine import Engine
from streamer.model.model import Model

NUMPY = "the 376 in NumPy"


def run(xyz, _folder):
    windows = [
        xyz[start : start + 500].astype(float)
        for start in np.linspace(0, len(xyz) - 500, 100, dtype=int)
    ]
    numpy_s = best_of(lambda: [reference.features(window) for window in windows]) / len(windows)
    for devices in 1000, 10_000:
        yield faster(
            f"Engine, a second of one device among {devices:,}",
            engine_seconds(xyz, devices),
            NUMPY,
            numpy_s,
        )
    for seconds in 360, 3600:
        samples = lasting(xyz, seconds).samples
        extract_s = best_of(lambda samples=samples: streamer.extract(*samples)) / (seconds - 4)
        yield faster(f"`extract` of the 376, a window of {seconds:,} s", extract_s, NUMPY, numpy_s)
    yield faster(
        "The same", extract_s, "TSFEL, statistical and spectral", tsfel_seconds(windows[::10])
    )
    rows = np.array([reference.features(window) for window in windows])
    forest = RandomForestClassifier(100, random_state=0).fit(rows, np.arange(len(rows)) % 7)
    forest_s = best_of(lambda: [forest.predict_proba(row[None]) for row in rows[:30]]) / 30
    yield faster(
        "`Classifier.push`, one second",
        push_seconds(xyz),
        f"{NUMPY} and a forest",
        numpy_s + forest_s,
    )


def engine_seconds(xyz, devices, batch=250):
    engine, starts = (
        Engine(Model.load(), devices),
        np.linspace(0, len(xyz) - 1000, devices, dtype=int),
    )
    rows, spent = [engine.row(str(number)) for number in range(devices)], []
    for second in range(9):
        t = second + np.arange(100) / 100
        messages = [Samples(t, xyz[start + 100 * second :][:100]) for start in starts]
        batches = [
            Batch.of(rows[i : i + batch], messages[i : i + batch]) for i in range(0, devices, batch)
        ]
        spent.append(
            best_of(
                lambda batches=batches: [len(engine.push(one).predictions) for one in batches],
                times=1,
            )
        )
    return min(spent[5:]) / devices


def push_seconds(xyz):
    classifier, chunks = streamer.Classifier(), lasting(xyz, 1500).samples.chunks(100)
    return (
        best_of(lambda: [classifier.push("p", *chunk) for chunk in itertools.islice(chunks, 500)])
        / 500
    )


def tsfel_seconds(windows):
    import tsfel

    wanted = tsfel.get_features_by_domain(["statistical", "spectral"])
    with warnings.catch_warnings(action="ignore"):
        spent = best_of(
            lambda: [
                tsfel.calc_window_features(wanted, window, fs=100, verbose=0) for window in windows
            ],
            2,
        )
    return spent / len(windows)
