"""Splits a corpus so that nothing in a test fold was seen in training."""

from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.training.data.corpus import Corpus, Stretch

LEVELS = ("source", "subject", "recording")  # fields of a stretch, widest first
FOLDS = 5
# Trips are stitched with walks, and buses are the scarcest mode.
IN_EVERY_FOLD = ("walk", "bus")
ENOUGH_S = 200
ATTEMPTS = 2000
UNTESTABLE_PENALTY = 100  # a mode in one fold only, against 1 for a fold short of a mode


class Groups(NamedTuple):
    """The sources, subjects or recordings that a split keeps whole."""

    level: str
    names: list[str]
    seconds: Array  # (groups, modes)
    to_learn: Array  # for each mode, whether it must be learnt from nothing

    def of(self, stretch: Stretch) -> int:
        return self.names.index(getattr(stretch, self.level))

    @property
    def can_split(self) -> bool:
        return len(self.names) > 1 and all(self.names) and not self.untestable.any()

    @property
    def untestable(self) -> Array:
        return _untestable(self.seconds) & self.to_learn


class Folds(NamedTuple):
    """A split of a corpus: its groups, and the fold that each is in."""

    groups: Groups
    of_group: Array

    @property
    def numbers(self) -> list[int]:
        return np.unique(self.of_group).tolist()

    def of(self, stretch: Stretch) -> int:
        return int(self.of_group[self.groups.of(stretch)])


def group(corpus: Corpus) -> Groups:
    """By the widest level at which every new mode is in two groups, or else by recording."""
    to_learn = ~np.isin(corpus.modes, corpus.known)
    for level in LEVELS:
        names = sorted({getattr(stretch, level) for stretch in corpus.stretches})
        groups = Groups(level, names, np.zeros((len(names), len(corpus.modes))), to_learn)
        for stretch in corpus.stretches:
            mode = corpus.modes.index(stretch.mode)
            groups.seconds[groups.of(stretch), mode] += stretch.seconds
        if groups.can_split:
            break
    return groups


def split(corpus: Corpus, groups: Groups, seed: int, folds: int = FOLDS) -> Folds:
    if len(groups.names) < 2:
        raise StreamerError("there is only one recording, so none can be left out: add another")
    if not groups.can_split:
        lone = [corpus.modes[mode] for mode in np.flatnonzero(groups.untestable)]
        raise StreamerError(
            f"only one recording has {', '.join(lone)}, so it cannot be both learnt and "
            "tested: add another, or leave the mode out with --modes"
        )
    in_every_fold = np.isin(corpus.modes, IN_EVERY_FOLD)
    return Folds(groups, assign(groups.seconds, in_every_fold, seed, folds))


def one_fold(groups: Groups) -> Folds:
    """For a corpus that is not split."""
    return Folds(groups, np.zeros(len(groups.names), np.int64))


def assign(amounts: Array, in_every_fold: Array, seed: int, folds: int) -> Array:
    """The fold of each group, given how much of each mode it has.

    Groups are dealt at random until each mode is in two folds, and the marked modes in all.
    """
    random = np.random.default_rng(seed)
    folds = min(folds, len(amounts))
    best = np.arange(len(amounts)) % folds
    least_penalty = np.inf
    for _ in range(ATTEMPTS):
        fold_of = random.permutation(len(amounts)) % folds
        totals = np.eye(folds)[fold_of].T @ amounts
        short = totals[:, in_every_fold] < ENOUGH_S
        penalty = UNTESTABLE_PENALTY * _untestable(totals).sum() + short.sum()
        if penalty < least_penalty:
            best = fold_of
            least_penalty = penalty
        if not penalty:
            break
    return best


def _untestable(amounts: Array) -> Array:
    """For each mode, whether fewer than two of the groups or folds have any."""
    return (amounts > 0).sum(axis=0) < 2
