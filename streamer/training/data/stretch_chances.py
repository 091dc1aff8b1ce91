"""Which recordings a training trip draws on, and at what sample rate."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamer.core.samples import Array
from streamer.training.data.corpus import Corpus
from streamer.training.data.folds import Folds

# Every mode gets these bands of rate equally often, so that the rate says nothing of the mode.
RATE_BANDS_HZ = np.array([(13, 19), (19, 35), (35, 60), (100, 100)])
RATE_CHANCES = np.array([0.2, 0.22, 0.18, 0.4])
# A recording serves a band if it is this fast. The features see little above 50 Hz.
NEEDED_HZ = np.array([0, 19, 35, 45])
BALANCING_ROUNDS = 3


class Drawn(NamedTuple):
    """A stretch, by its number in the corpus, and the rate at which it is to be sampled."""

    stretch: int
    rate: float


class StretchChances:
    """The chance of each stretch in each band of rate. A mode's chances add up to 1."""

    def __init__(self, corpus: Corpus, folds: Folds) -> None:
        stretches = corpus.stretches
        group = [folds.groups.of(one) for one in stretches]
        self.mode = np.array([corpus.modes.index(one.mode) for one in stretches])
        self.fold = folds.of_group[group]
        weight = _weights(group, self.mode, [one.seconds for one in stretches])
        serves = np.array([one.rate for one in stretches])[:, None] >= NEEDED_HZ
        self.chances = np.zeros(serves.shape)
        # Each fold's part of each mode.
        self.by_fold = np.zeros((self.fold.max() + 1, len(corpus.modes)))
        for mode in np.unique(self.mode):
            own = self.mode == mode
            self.chances[own] = _balanced(weight[own], serves[own])
        np.add.at(self.by_fold, (self.fold, self.mode), self.chances.sum(axis=1))


class TripDrawer:
    """The draws for one trip. It keeps to one fold where it can, so as to serve the others."""

    def __init__(self, chances: StretchChances, mode_shares: Array, random: Generator) -> None:
        by_fold = chances.by_fold * mode_shares
        fold = _choose(by_fold.sum(axis=1), random)
        self.mode_shares = by_fold[fold]
        self.folds = 1 << fold  # a bit for each that has been drawn on
        self._chances = chances
        self._random = random

    def draw(self, allowed: Array) -> Drawn:
        """One of the `allowed` stretches."""
        fold = self._chances.fold
        at_hand = allowed & (self.folds >> fold & 1 > 0)
        chances = self._chances.chances * (at_hand if at_hand.any() else allowed)[:, None]
        stretch, band = divmod(_choose(chances.ravel(), self._random), len(RATE_BANDS_HZ))
        self.folds |= 1 << int(fold[stretch])
        return Drawn(stretch, self._random.uniform(*RATE_BANDS_HZ[band]))


def _choose(weights: Array, random: Generator) -> int:
    return int(random.choice(len(weights), p=weights / weights.sum()))


def _weights(group: Sequence[int], mode: Array, seconds: Sequence[float]) -> Array:
    """Within a mode, a group counts as the root of its time, so that no one phone is the mode."""
    keys = list(zip(group, mode, strict=True))
    totals: dict[tuple[int, int], float] = defaultdict(float)
    for key, own in zip(keys, seconds, strict=True):
        totals[key] += own
    return seconds / np.sqrt([totals[key] for key in keys])


def _balanced(weight: Array, serves: Array) -> Array:
    """By iterative proportional fitting: each band gets its chance, and a stretch about its own."""
    chances = serves * RATE_CHANCES
    for _ in range(BALANCING_ROUNDS):
        chances *= (weight / chances.sum(axis=1))[:, None]
        chances *= RATE_CHANCES / chances.sum(axis=0).clip(1e-12)
    return chances / chances.sum()
