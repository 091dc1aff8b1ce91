"""Labelled rows of features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.engine.table import all_features
from streamer.training.corpus import Corpus, Stretch
from streamer.training.folds import Groups
from streamer.training.parallel import run_all


class Examples(NamedTuple):
    values: Array
    mode: Array
    group: Array
    recording: Array

    def rows(self, which: Array) -> "Examples":
        return Examples(*(column[which] for column in self))

    def columns(self, which: Sequence[int] | Array) -> "Examples":
        return self._replace(values=self.values[:, which])

    def outside(self, fold_of: Array, fold: int) -> "Examples":
        return self.rows(fold_of[self.group] != fold)

    def sample(self, cap: int, seed: int) -> "Examples":
        """At most `cap` rows, taken from the modes in turn and, within a mode, from its recordings in turn."""
        order = np.random.default_rng(seed).permutation(len(self.mode))
        for keys in self.recording * (self.mode.max() + 1) + self.mode, self.mode:
            order = order[np.argsort(_turns(keys[order]), kind="stable")]
        return self.rows(np.sort(order[:cap]))

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _turns(keys: Array) -> Array:
    """How many times each key has come before."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), np.int64)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns


def plain_examples(
    corpus: Corpus, groups: Groups, names: Sequence[str], windowing: Windowing
) -> Examples:
    """The windows of the recordings as they are, thinned out so that none overlaps another."""
    recordings = corpus.recording_numbers()
    hops_in_window = -(-windowing.samples // windowing.hop_samples)

    def examples(stretch: Stretch) -> Examples:
        values = all_features(stretch.samples, names, windowing).values[::hops_in_window].copy()
        labels = corpus.modes.index(stretch.mode), groups.of(stretch), recordings[stretch.recording]
        return Examples(values, *(np.full(len(values), label) for label in labels))

    jobs = [(stretch,) for stretch in corpus.stretches]
    return Examples.joined(run_all("Computing features", examples, jobs, threads=True))
