"""The published method as a baseline: all 376 features in a random forest, alone and with a plain HMM."""

import numpy as np

from streamer.core.samples import Array
from streamer.features.catalogue import SETS
from streamer.training.bench import Bench
from streamer.training.study import Candidate

BASELINE = Candidate("Baseline", SETS["ALL"], "forest")
STAY = 0.99
TEMPER = 0.5


def unsmoothed(bench: Bench, evidence: Array) -> Array:
    return evidence.argmax(axis=1)


def forward_filter(bench: Bench, evidence: Array) -> Array:
    modes, likelihoods = evidence.shape[1], (evidence.astype(float) + 1e-3) ** TEMPER
    leak, said = (1 - STAY) / (modes - 1), np.empty(len(evidence), np.int64)
    for trip in bench.trips:
        belief = np.full(modes, 1 / modes)
        for window in range(trip.windows.start, trip.windows.stop):
            belief = (belief * (STAY - leak) + leak) * likelihoods[window]
            belief /= belief.sum()
            said[window] = belief.argmax()
    return said
