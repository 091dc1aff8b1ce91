"""The published method: all 376 features in a forest, alone and with a plain HMM."""

import numpy as np

from streamer.core.samples import Array
from streamer.features.catalogue import SETS
from streamer.training.evaluate.model_spec import ModelSpec
from streamer.training.evaluate.validation_trips import ValidationTrips

BASELINE = ModelSpec("Baseline", SETS["ALL"], "forest")
STAY = 0.99  # the chance that a window has the mode of the one before
TEMPER = 0.5  # overlapping windows are not independent evidence
FLOOR = 1e-3  # a forest gives exact zeros


def unsmoothed(trips: ValidationTrips, probabilities: Array) -> Array:
    return probabilities.argmax(axis=1)


def forward_filter(trips: ValidationTrips, probabilities: Array) -> Array:
    windows, modes = probabilities.shape
    likelihoods = (probabilities.astype(float) + FLOOR) ** TEMPER
    switch = (1 - STAY) / (modes - 1)
    predicted = np.empty(windows, np.int64)
    for rows in trips.rows:
        belief = np.full(modes, 1 / modes)
        for window in range(rows.start, rows.stop):
            belief = (belief * (STAY - switch) + switch) * likelihoods[window]
            belief /= belief.sum()
            predicted[window] = belief.argmax()
    return predicted
