"""Runs a way of selecting features, and scores it on groups that it never saw."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.output.figures import new_figure, style
from streamer.training.classifiers import quick_classifier
from streamer.training.examples import Examples
from streamer.training.parallel import run_all
from streamer.training.scores import macro_f1
from streamer.training.selection.filters import FILTERS
from streamer.training.selection.wrappers import (
    Criterion,
    LikelihoodRatio,
    ValidationF1,
    backward,
    forward,
)

WINDOWS = 3000
FILTER_COUNT = 20
WRAPPER_WINDOWS = 1200  # a wrapper fits thousands of classifiers


class Selection(NamedTuple):
    kept: list[int]
    runners_up: list[int]  # best first


@dataclass(frozen=True)
class Selector:
    method: str  # a filter, forward or backward
    criterion: str = "likelihood"  # or f1
    classifier: str = "forest"
    count: int | None = None
    pool: int = 40
    pool_filter: str = "dependency"
    seed: int = 0

    def select(self, examples: Examples) -> Selection:
        if self.method in FILTERS:
            count = self.count or FILTER_COUNT
            ranked = FILTERS[self.method](examples.values, examples.mode, max(count, self.pool))
            return Selection(ranked[:count], ranked[count:])
        candidates = FILTERS[self.pool_filter](examples.values, examples.mode, self.pool)
        criterion, most = (
            self._criterion(examples.sample(WRAPPER_WINDOWS, self.seed)),
            self.count or self.pool,
        )
        if self.method == "forward":
            return Selection(forward(criterion, candidates, most), [])
        return Selection(*backward(criterion, candidates, most))

    def _criterion(self, examples: Examples) -> Criterion:
        if self.criterion == "likelihood":
            return LikelihoodRatio(examples)
        return ValidationF1(examples, quick_classifier(self.classifier, self.seed), self.seed)


class Validated(NamedTuple):
    kept: list[int]  # chosen on all the examples
    f1: float  # of what each fold's own selection kept
    curve: list[float]  # the same for its best 1, 2, 3 ... features


def validate(selector: Selector, examples: Examples, fold_of: Array) -> Validated:
    """Each fold is scored with features, scaling and a classifier that were fitted without it."""
    folds = np.unique(fold_of).tolist()
    jobs = [
        (selector, examples.outside(fold_of, f), examples.rows(fold_of[examples.group] == f))
        for f in folds
    ]
    *tested, (final, _) = run_all("Selecting", select_and_test, [*jobs, (selector, examples, None)])
    truth = np.concatenate([test.mode for _, _, test in jobs])

    def f1(counts: list[int]) -> float:
        chosen = [
            by_count[min(n, len(by_count)) - 1]
            for n, (_, by_count) in zip(counts, tested, strict=True)
        ]
        return macro_f1(truth, np.concatenate(chosen))

    longest = max(len(final.kept), *(len(by_count) for _, by_count in tested))
    curve = [f1([count] * len(folds)) for count in range(1, longest + 1)]
    return Validated(final.kept, f1([len(selection.kept) for selection, _ in tested]), curve)


def select_and_test(
    selector: Selector, train: Examples, test: Examples | None
) -> tuple[Selection, list[Array]]:
    """Also gives the modes predicted for `test` by the best 1, 2, 3 ... features."""
    with warnings.catch_warnings(action="ignore"):  # quick fits stop before they converge
        selection, predictions = selector.select(train), []
        ranked = selection.kept + selection.runners_up
        for count in range(1, len(ranked) + 1) if test else ():
            assert test
            fitted = quick_classifier(selector.classifier, selector.seed).fit(
                train.values[:, ranked[:count]], train.mode
            )
            predictions.append(fitted.predict(test.values[:, ranked[:count]]))
    return selection, predictions


def plot_curve(path: Path, validated: Validated, title: str) -> None:
    with style():
        figure = new_figure(7, 4)
        axes = figure.add_subplot(
            title=title, xlabel="Number of features", ylabel="Macro F1 on unseen groups"
        )
        axes.plot(range(1, len(validated.curve) + 1), validated.curve, marker="o", markersize=4)
        axes.axvline(
            len(validated.kept), color="grey", linestyle="--", label=f"{len(validated.kept)} kept"
        )
        axes.locator_params("x", integer=True)
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
        figure.savefig(path)
