"""Scores a way of selecting features on groups that it never saw."""

import warnings
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.training.data.examples import Examples
from streamer.training.fit.classifiers import quick_classifier
from streamer.training.measures import macro_f1
from streamer.training.parallel import run_all
from streamer.training.selection.selector import Selector


class ValidatedSelection(NamedTuple):
    """A selection, and the out-of-fold scores of the method that made it."""

    kept: list[int]  # chosen on all the examples
    f1: float  # of what each fold's own selection kept
    curve: list[float]  # the same for its best 1, 2, 3 ... features


class _FoldSelection(NamedTuple):
    kept: list[int]
    predictions: list[Array]  # for the test fold, by the best 1, 2, 3 ... features

    def predicted_by(self, count: int) -> Array:
        return self.predictions[min(count, len(self.predictions)) - 1]


def validate(selector: Selector, examples: Examples, fold_of_group: Array) -> ValidatedSelection:
    """Each fold is scored with features, scaling and a classifier fitted without it."""
    jobs = []
    truths = []
    for fold in np.unique(fold_of_group).tolist():
        test = examples.inside(fold_of_group, fold)
        jobs.append((selector, examples.outside(fold_of_group, fold), test))
        truths.append(test.mode)
    final_job = (selector, examples, None)
    *folds, final = run_all("Selecting", _select_and_test, [*jobs, final_job])

    def f1(predictions: list[Array]) -> float:
        return macro_f1(np.concatenate(truths), np.concatenate(predictions))

    longest = max(len(final.kept), *(len(fold.predictions) for fold in folds))
    curve = [f1([fold.predicted_by(count) for fold in folds]) for count in range(1, longest + 1)]
    of_kept = f1([fold.predicted_by(len(fold.kept)) for fold in folds])
    return ValidatedSelection(final.kept, of_kept, curve)


def _select_and_test(selector: Selector, train: Examples, test: Examples | None) -> _FoldSelection:
    kept, runners_up = selector.select(train)
    if test is None:
        return _FoldSelection(kept, [])
    ranked = kept + runners_up
    predictions = []
    with warnings.catch_warnings(action="ignore"):  # quick fits stop before they converge
        for count in range(1, len(ranked) + 1):
            best = ranked[:count]
            classifier = quick_classifier(selector.classifier, selector.seed)
            classifier.fit(train.values[:, best], train.mode)
            predictions.append(classifier.predict(test.values[:, best]))
    return _FoldSelection(kept, predictions)
