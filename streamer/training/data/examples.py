"""Labelled rows of features."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.engine.table import all_features
from streamer.training.data.corpus import Corpus, Stretch
from streamer.training.data.folds import Groups
from streamer.training.data.sequences import Sequences
from streamer.training.parallel import run_all

ROW_EVERY_S = 3  # of a trip


class Examples(NamedTuple):
    """Rows of features, each with the numbers of its mode, group and recording."""

    values: Array
    mode: Array
    group: Array
    recording: Array

    @classmethod
    def alike(cls, values: Array, mode: int, group: int, recording: int) -> Examples:
        """Rows that all come from one stretch."""
        count = len(values)
        return cls(values, np.full(count, mode), np.full(count, group), np.full(count, recording))

    @classmethod
    def empty(cls, features: int) -> Examples:
        return cls.alike(np.empty((0, features), np.float32), mode=0, group=0, recording=0)

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rows(self, which: Array) -> Examples:
        return Examples(*(field[which] for field in self))

    def columns(self, which: Sequence[int] | Array) -> Examples:
        return self._replace(values=self.values[:, which])

    def inside(self, fold_of_group: Array, fold: int) -> Examples:
        return self.rows(fold_of_group[self.group] == fold)

    def outside(self, fold_of_group: Array, fold: int) -> Examples:
        return self.rows(fold_of_group[self.group] != fold)

    def sample(self, cap: int, seed: int) -> Examples:
        return self.rows(balanced_rows(self.mode, self.recording, cap, seed))


def balanced_rows(mode: Array, recording: Array, cap: int, seed: int) -> Array:
    """At most `cap` rows, from the modes in turn, and from a mode's recordings in turn."""
    order = np.random.default_rng(seed).permutation(len(mode))
    recording_and_mode = recording * (mode.max() + 1) + mode
    for keys in (recording_and_mode, mode):
        order = order[np.argsort(_turns(keys[order]), kind="stable")]
    return np.sort(order[:cap])


def _turns(keys: Array) -> Array:
    """How many times each key has come before."""
    order = np.argsort(keys, kind="stable")
    first_of_key = np.searchsorted(keys[order], keys[order])
    turns = np.empty(len(keys), np.int64)
    turns[order] = np.arange(len(keys)) - first_of_key
    return turns


def plain_examples(
    corpus: Corpus,
    groups: Groups,
    names: Sequence[str],
    windowing: Windowing,
) -> Examples:
    """The windows of the recordings as they are, thinned so that none overlaps another."""
    recordings = corpus.recording_numbers()
    hops_in_window = math.ceil(windowing.samples / windowing.hop_samples)

    def examples(stretch: Stretch) -> Examples:
        values = all_features(stretch.samples, names, windowing).values
        return Examples.alike(
            values[::hops_in_window].copy(),
            mode=corpus.modes.index(stretch.mode),
            group=groups.of(stretch),
            recording=recordings[stretch.recording],
        )

    jobs = [(stretch,) for stretch in corpus.stretches]
    return Examples.joined(run_all("Computing features", examples, jobs, threads=True))


def thinned_examples(
    sequences: Sequences, corpus: Corpus, groups: Groups, windowing: Windowing
) -> Examples:
    """Some of the trips' windows, without those that only their history can explain."""
    rows = sequences.rows[:: max(round(ROW_EVERY_S / windowing.hop), 1)]
    windows = sequences.windows[rows]
    is_plain = windows["settled"] & (windows["mode"] == windows["looks"])
    stretch = windows["stretch"][is_plain]
    recordings = corpus.recording_numbers()
    return Examples(
        sequences.values[rows[is_plain]],
        windows["mode"][is_plain].astype(np.int64),
        np.array([groups.of(one) for one in corpus.stretches])[stretch],
        np.array([recordings[one.recording] for one in corpus.stretches])[stretch],
    )
