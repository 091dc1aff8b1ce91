"""The engine, the features and the Python interface."""

import itertools
import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import streamer
from benchmarks import reference
from benchmarks.common import RATE, WARM_UP_S, cpu_time, faster, lasting
from streamer.core.samples import Batch, Samples
from streamer.engine.engine import Engine
from streamer.model.model import Model

NUMPY = "the 376 in NumPy"
WINDOW = 5 * RATE
BATCH = 250  # messages
PUSHES = 500


def run(xyz, _folder):
    starts = np.linspace(0, len(xyz) - WINDOW, 100, dtype=int)
    windows = [xyz[start : start + WINDOW].astype(float) for start in starts]
    numpy_s = cpu_time_each(reference.features, windows)
    for devices in (1000, 10_000):
        work = f"Engine, a second of one device among {devices:,}"
        yield faster(work, engine_seconds(xyz, devices), NUMPY, numpy_s)
    for seconds in (360, 3600):
        t, samples = lasting(xyz, seconds).samples
        extract_s = cpu_time(streamer.extract, t, samples) / (seconds - WARM_UP_S)
        yield faster(f"`extract` of the 376, a window of {seconds:,} s", extract_s, NUMPY, numpy_s)
    tsfel_s = tsfel_seconds(windows[::10])
    yield faster("The same", extract_s, "TSFEL, statistical and spectral", tsfel_s)
    peer_s = numpy_s + forest_seconds(windows)
    push_s = push_seconds(xyz)
    yield faster("`Classifier.push`, one second", push_s, f"{NUMPY} and a forest", peer_s)


def cpu_time_each(work, items, times=3):
    def work_on_all():
        for item in items:
            work(item)

    return cpu_time(work_on_all, times=times) / len(items)


def engine_seconds(xyz, devices):
    engine = Engine(Model.load(), devices)
    rows = [engine.row(str(number)) for number in range(devices)]
    starts = np.linspace(0, len(xyz) - 10 * RATE, devices, dtype=int)

    def push_all(batches):
        return sum(len(engine.push(batch).predictions) for batch in batches)

    spent = []
    for second in range(9):
        t = second + np.arange(RATE) / RATE
        messages = [Samples(t, xyz[start : start + RATE]) for start in starts + RATE * second]
        batches = [
            Batch.of(rows[first : first + BATCH], messages[first : first + BATCH])
            for first in range(0, devices, BATCH)
        ]
        spent.append(cpu_time(push_all, batches, times=1))
    return min(spent[WARM_UP_S + 1 :]) / devices


def push_seconds(xyz):
    classifier = streamer.Classifier()
    chunks = lasting(xyz, 3 * PUSHES).samples.chunks(RATE)

    def push_more():
        for t, samples in itertools.islice(chunks, PUSHES):
            classifier.push("p", t, samples)

    return cpu_time(push_more, times=3) / PUSHES


def forest_seconds(windows):
    rows = np.array([reference.features(window) for window in windows])
    modes = np.arange(len(rows)) % 7
    forest = RandomForestClassifier(100, random_state=0).fit(rows, modes)
    return cpu_time_each(forest.predict_proba, rows[:30, None])


def tsfel_seconds(windows):
    import tsfel

    wanted = tsfel.get_features_by_domain(["statistical", "spectral"])

    def extract(window):
        tsfel.calc_window_features(wanted, window, fs=RATE, verbose=0)

    with warnings.catch_warnings(action="ignore"):
        return cpu_time_each(extract, windows, times=2)
