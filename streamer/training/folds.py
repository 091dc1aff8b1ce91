"""Splits a corpus so that nothing a test fold holds was seen in training."""

from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.training.corpus import LEVELS, Corpus, Stretch

FOLDS = 5
IN_EVERY_FOLD = ("walk", "bus")  # trips are stitched with walks, and buses are the scarcest mode
ENOUGH_S = 200
ATTEMPTS = 2000


class Groups(NamedTuple):
    """The sources, subjects or recordings that a split keeps whole."""

    level: str
    names: list[str]
    seconds: Array  # (groups, modes)

    def of(self, stretch: Stretch) -> int:
        return self.names.index(getattr(stretch, self.level))

    @property
    def can_split(self) -> bool:
        return all(self.names) and bool(((self.seconds > 0).sum(axis=0) >= 2).all())


def group(corpus: Corpus) -> Groups:
    """By the widest level at which every mode is in two groups; failing that, by recording."""
    for level in LEVELS:
        names = sorted({getattr(stretch, level) for stretch in corpus.stretches})
        groups = Groups(level, names, np.zeros((len(names), len(corpus.modes))))
        for stretch in corpus.stretches:
            groups.seconds[groups.of(stretch), corpus.modes.index(stretch.mode)] += stretch.seconds
        if groups.can_split:
            break
    return groups


def split(corpus: Corpus, groups: Groups, seed: int, folds: int = FOLDS) -> Array:
    """The fold of each group."""
    if not groups.can_split:
        lone = [
            mode
            for mode, n in zip(corpus.modes, (groups.seconds > 0).sum(axis=0), strict=True)
            if n < 2
        ]
        raise StreamerError(
            f"only one recording has {', '.join(lone)}, so it cannot be both learnt and tested: "
            "add another, or leave the mode out with --modes"
        )
    return assign(groups.seconds, np.isin(corpus.modes, IN_EVERY_FOLD), seed, folds)


def assign(amounts: Array, in_every_fold: Array, seed: int, folds: int) -> Array:
    """Deal groups into folds at random, until each mode is in two folds and the marked modes in all."""
    random, folds = np.random.default_rng(seed), min(folds, len(amounts))
    best, fewest = np.arange(len(amounts)) % folds, np.inf
    for _ in range(ATTEMPTS):
        fold_of = random.permutation(len(amounts)) % folds
        totals = np.eye(folds)[fold_of].T @ amounts
        faults = (
            100 * ((totals > 0).sum(axis=0) < 2).sum() + (totals[:, in_every_fold] < ENOUGH_S).sum()
        )
        if faults < fewest:
            best, fewest = fold_of, faults
        if not faults:
            break
    return best
