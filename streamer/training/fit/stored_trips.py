"""A few training trips, kept in the model file so that further training keeps its modes.

They are features of augmented recordings, rounded to a byte each. No samples can be had from them.
"""

from collections.abc import Iterable
from itertools import cycle, islice

import numpy as np
import onnx
from onnx import numpy_helper

from streamer.errors import StreamerError
from streamer.training.data.sequences import TRIP, WINDOW, Sequences
from streamer.training.fit.network_graph import Ensemble

TRIPS_A_MODE = 12
LONGEST_TRIP = 700  # windows
STEPS_A_DEVIATION = 20
_PREFIX = "trips."


def choose_trips(sequences: Sequences, modes: Iterable[int], seed: int) -> Sequences:
    """Some trips that have each of these modes."""
    order = np.random.default_rng(seed).permutation(len(sequences.trips))
    trips = sequences.trips[order]
    # A whole trip has all of its walks and stops, so those that fit come first.
    trips = trips[np.argsort(trips["end"] - trips["start"] > LONGEST_TRIP, kind="stable")]
    unused = [slice(start, min(end, start + LONGEST_TRIP)) for start, end, _ in trips.tolist()]
    modes = list(modes)
    chosen = []
    for mode in islice(cycle(modes), TRIPS_A_MODE * len(modes)):
        rows = next((one for one in unused if mode in sequences.windows["mode"][one]), None)
        if rows:
            unused.remove(rows)
            chosen.append(Sequences.of_trip(sequences.values[rows], sequences.windows[rows], 0))
    return Sequences.joined(chosen)


def store_trips(graph: onnx.ModelProto, trips: Sequences, scaling: Ensemble) -> None:
    """As constants that no node uses, so they cost a prediction nothing."""
    steps = scaling.standardised(trips.values) * STEPS_A_DEVIATION
    arrays = {
        "values": steps.round().clip(-127, 127).astype(np.int8),
        "modes": trips.windows["mode"].astype(np.int8),
        "begins_step": trips.windows["begins_step"].copy(),
        "ends": trips.trips["end"].copy(),
    }
    for name, array in arrays.items():
        graph.graph.initializer.append(numpy_helper.from_array(array, _PREFIX + name))


def read_trips(graph: onnx.ModelProto, scaling: Ensemble) -> Sequences:
    arrays = {
        one.name.removeprefix(_PREFIX): numpy_helper.to_array(one)
        for one in graph.graph.initializer
        if one.name.startswith(_PREFIX)
    }
    if not arrays:
        raise StreamerError("it holds no training trips: give a model that `streamer train` made")
    values = arrays["values"].astype(np.float32) / STEPS_A_DEVIATION * scaling.spread + scaling.mean
    windows = np.zeros(len(values), WINDOW)
    windows["mode"] = arrays["modes"]
    windows["begins_step"] = arrays["begins_step"]
    trips = np.zeros(len(arrays["ends"]), TRIP)
    trips["start"][1:] = arrays["ends"][:-1]
    trips["end"] = arrays["ends"]
    return Sequences(values, windows, trips)
