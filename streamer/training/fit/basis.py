"""What a model carries for personal learning."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from streamer.core.samples import Array
from streamer.learning.bank import log_probabilities
from streamer.model.description import Anchor, Basis
from streamer.training.data.examples import Examples, balanced_rows
from streamer.training.data.sequences import Sequences
from streamer.training.fit.fitted import Fitted

WINDOWS = 7000
COMPONENTS = 16
ANCHORS_A_MODE = 30
# A recurrent model is so sure of its own training trips that, as they are, anchors hold nothing.
RECURRENT_TEMPERATURE = 2.0


def basis_of_examples(model: Fitted, examples: Examples, seed: int) -> Basis:
    sample = examples.sample(WINDOWS, seed)
    evidence = model.predict_tracks(sample.values, np.arange(len(sample.mode)))
    answers = log_probabilities(evidence.probabilities)
    return _basis(sample.values, answers, sample.mode, sample.recording, seed)


def basis_of_trips(model: Fitted, trips: Sequences, seed: int) -> Basis:
    """For a model whose answer depends on what came before."""
    values = trips.values[trips.rows]
    mode = trips.windows["mode"][trips.rows].astype(np.int64)
    trip = trips.trip_of_row
    probabilities = model.predict_tracks(values, trip).probabilities
    rows = balanced_rows(mode, trip, WINDOWS, seed)
    answers = log_probabilities(probabilities[rows]) / RECURRENT_TEMPERATURE
    return _basis(values[rows], answers, mode[rows], trip[rows], seed)


def _basis(values: Array, answers: Array, mode: Array, origin: Array, seed: int) -> Basis:
    """The leading components, and rows that keep a learner from forgetting any mode.

    `answers` are log probabilities. The components are half whitened, and of about unit length.
    """
    values = values.astype(float)
    scaler = StandardScaler().fit(values)
    _, spreads, directions = np.linalg.svd(scaler.transform(values), full_matrices=False)
    half_whitened = directions[:COMPONENTS].T / np.sqrt(spreads[:COMPONENTS] + 1e-3)
    projection = half_whitened / scaler.scale_[:, None]
    squared_lengths = (((values - scaler.mean_) @ projection) ** 2).sum(axis=1)
    projection /= np.sqrt(squared_lengths.mean()) + 1e-9

    rows = balanced_rows(mode, origin, ANCHORS_A_MODE * len(np.unique(mode)), seed)
    components = (values[rows] - scaler.mean_) @ projection
    anchors = map(
        Anchor,
        components.round(4).tolist(),
        answers[rows].astype(float).round(3).tolist(),
        mode[rows].tolist(),
        strict=True,
    )
    return Basis(scaler.mean_.tolist(), projection.tolist(), list(anchors))
