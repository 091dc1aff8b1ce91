"""The perceptron for features with a memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from streamer.core.samples import Array
from streamer.training.data.examples import Examples

ROW_SHARES = {"still": 1.5, "run": 0.4}  # any other mode has 1
ROUNDS = 80
FEWEST_ROWS_A_ROUND = 1024
MOST_ROWS_A_ROUND = 12_800
NEGLIGIBLE_WEIGHT = 1e-10


def fit_perceptron(examples: Examples, modes: Sequence[str], seed: int) -> Any:
    """Adam on freshly drawn, balanced rows.

    The weights are averaged over the second half of the rounds, which steadies them.
    """
    scaler = StandardScaler()
    values = scaler.fit_transform(examples.values)
    network = MLPClassifier(
        (128, 64),
        alpha=1.3,
        batch_size=256,
        learning_rate_init=3e-3,
        shuffle=False,
        random_state=seed,
    )
    snapshots = []
    for rows in _draw_rows(examples.mode, modes, seed):
        network.partial_fit(values[rows], examples.mode[rows], classes=np.arange(len(modes)))
        for weights in network.coefs_:
            # A dead unit decays to denormals, which are slow to multiply.
            weights[np.abs(weights) < NEGLIGIBLE_WEIGHT] = 0
        snapshots.append([weights.copy() for weights in _parameters(network)])
    second_half = snapshots[ROUNDS // 2 :]
    for number, weights in enumerate(_parameters(network)):
        weights[...] = np.mean([snapshot[number] for snapshot in second_half], axis=0)
    return make_pipeline(scaler, network)


def _draw_rows(mode: Array, modes: Sequence[str], seed: int) -> Array:
    """The row numbers of each round."""
    shares = np.array([ROW_SHARES.get(name, 1) for name in modes])
    weight = shares[mode] / np.bincount(mode)[mode]
    rows = int(np.clip(len(mode) // 8, FEWEST_ROWS_A_ROUND, MOST_ROWS_A_ROUND))
    return np.random.default_rng(seed).choice(len(mode), (ROUNDS, rows), p=weight / weight.sum())


def _parameters(network: Any) -> list[Array]:
    return network.coefs_ + network.intercepts_
