"""What the tests of recording folders share."""

import itertools

import numpy as np

from streamer.sinks.recorder import Recorder
from tests.service_bench import MODEL

OFFSET = 1_790_000_000.123  # from the clock of a simulated trip to UTC


def recording(folder, *hints):
    return Recorder(folder, MODEL.description.modes, *hints)


def seconds_of(trip):
    """Its samples, a second at a time."""
    edges = np.flatnonzero(np.diff(np.floor(trip.t + 1e-9), prepend=-1, append=np.inf))
    return [trip.rows(slice(*pair)).samples for pair in itertools.pairwise(edges)]


def runs_of(modes):
    return [(mode, len(list(run))) for mode, run in itertools.groupby(modes)]


def assert_holds(read, trip):
    np.testing.assert_allclose(read.t, trip.t, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(read.xyz, trip.xyz)
