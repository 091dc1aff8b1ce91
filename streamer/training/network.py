"""The shipped model's perceptron."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from streamer.training.examples import Examples

ROW_SHARES = {"still": 1.5, "run": 0.4}  # any other mode has 1
ROUNDS, ROWS_A_ROUND = 80, 12_800


def fit_network(examples: Examples, modes: Sequence[str], seed: int) -> Any:
    """Adam on freshly drawn, balanced rows. The weights are averaged over the second half, which steadies them."""
    random, scaler = np.random.default_rng(seed), StandardScaler()
    values, mode = scaler.fit_transform(examples.values), examples.mode
    chance = np.array([ROW_SHARES.get(name, 1) for name in modes])[mode] / np.bincount(mode)[mode]
    network = MLPClassifier(
        (128, 64),
        alpha=1.3,
        batch_size=256,
        learning_rate_init=3e-3,
        shuffle=False,
        random_state=seed,
    )
    snapshots, rows = [], int(np.clip(len(values) // 8, 1024, ROWS_A_ROUND))
    for drawn in random.choice(len(values), (ROUNDS, rows), p=chance / chance.sum()):
        network.partial_fit(values[drawn], mode[drawn], classes=np.arange(len(modes)))
        for weights in network.coefs_:
            weights[np.abs(weights) < 1e-10] = (
                0  # a dead unit decays to denormals, which are slow to multiply
            )
        snapshots.append([weights.copy() for weights in network.coefs_ + network.intercepts_])
    for weights, *past in zip(
        network.coefs_ + network.intercepts_, *snapshots[ROUNDS // 2 :], strict=True
    ):
        weights[...] = np.mean(past, axis=0)
    return make_pipeline(scaler, network)
