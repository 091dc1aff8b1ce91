"""What a model carries for personal learning."""

from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from streamer.learning.learner import log_probabilities
from streamer.model.description import Anchor, Basis
from streamer.training.data.examples import Examples

WINDOWS = 7000
COMPONENTS = 16
ANCHORS_A_MODE = 30


def personal_basis(examples: Examples, estimator: Any, seed: int) -> Basis:
    """The leading components, and rows that keep a learner from forgetting any mode.

    The components are half whitened, and of about unit length.
    """
    sample = examples.sample(WINDOWS, seed)
    values = sample.values.astype(float)
    scaler = StandardScaler().fit(values)
    _, spreads, directions = np.linalg.svd(scaler.transform(values), full_matrices=False)
    half_whitened = directions[:COMPONENTS].T / np.sqrt(spreads[:COMPONENTS] + 1e-3)
    projection = half_whitened / scaler.scale_[:, None]
    squared_lengths = (((values - scaler.mean_) @ projection) ** 2).sum(axis=1)
    projection /= np.sqrt(squared_lengths.mean()) + 1e-9

    rows = sample.sample(ANCHORS_A_MODE * len(np.unique(sample.mode)), seed)
    components = (rows.values - scaler.mean_) @ projection
    base = log_probabilities(estimator.predict_proba(rows.values))
    anchors = map(
        Anchor,
        components.round(4).tolist(),
        base.astype(float).round(3).tolist(),
        rows.mode.tolist(),
    )
    return Basis(scaler.mean_.tolist(), projection.tolist(), list(anchors))
