"""Signals that tend to break feature kernels."""

import numpy as np

from streamer.replay.simulation import simulate

WALK = simulate([("walk", 6), ("bus", 6)]).xyz
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal([1, 2, 9], 1, (1200, 3))
STEPS = RANDOM.integers(-2, 3, (20, 3)).repeat(25, axis=0)  # one window long
SIGNALS = {
    "simulated": WALK,
    "noise": NOISE,
    "flat": np.tile([0.3, -1.7, 9.6], (1200, 1)),
    "clipped": np.clip(WALK, np.percentile(WALK, 30, axis=0), np.percentile(WALK, 70, axis=0)),
    "coarse": np.round(WALK),
    # With a period of one window, gravity is constant and the plateaus are exactly flat.
    "plateaus": np.tile(STEPS, (3, 1)) + np.array([0, 0, 10]),
    "vertical": np.outer(9.8 + np.sin(np.arange(1200) / 9), [0, 0, 1]),
}
