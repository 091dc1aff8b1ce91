"""Made-up examples, and short ways to a cross-validation."""

import numpy as np

from streamer.core.windows import Windowing
from streamer.training.data.corpus import load_corpus
from streamer.training.data.examples import Examples
from streamer.training.data.folds import group, split
from streamer.training.evaluate.cross_validation import CrossValidation

PLANTED = {3, 11, 17}


def made_up(strength=2.5, rows=600, columns=24):
    """Each planted feature marks one of four modes. The others are noise, or constant."""
    mode = np.arange(rows) % 4
    values = np.random.default_rng(0).normal(size=(rows, columns))
    for marked, column in enumerate(sorted(PLANTED)):
        values[:, column] += strength * (mode == marked)
    values[:, 5] = 1
    six_groups = np.arange(rows) * 6 // rows
    return Examples(values.astype(np.float32), mode, group=six_groups, recording=six_groups)


def load(folder):
    return load_corpus(folder, [], Windowing())


def cross_validation(folder, *specs):
    corpus = load(folder)
    folds = split(corpus, group(corpus), seed=0)
    return CrossValidation(corpus, folds, Windowing(), specs, seed=0)
