"""Stepwise selection, which asks a classifier about each feature in turn.

scikit-learn's SequentialFeatureSelector has neither the likelihood-ratio test nor the
order of the steps.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from scipy.stats import chi2
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from streamer.training.data.examples import Examples
from streamer.training.data.folds import assign
from streamer.training.measures import NO_PREDICTION, macro_f1

P_TO_ENTER = 0.05
P_TO_STAY = 0.10
INNER_FOLDS = 3


class Criterion(Protocol):
    """A score of a set of features, and the gains in it that earn one a place."""

    to_enter: float
    to_stay: float

    def score(self, columns: Sequence[int]) -> float: ...


class LikelihoodRatio:
    """Twice the log-likelihood of a logistic regression.

    A useless feature's gain in it is chi-squared.
    """

    def __init__(self, examples: Examples) -> None:
        self._values = scale(examples.values.astype(float))
        modes, self._mode = np.unique(examples.mode, return_inverse=True)
        self.to_enter = chi2.isf(P_TO_ENTER, df=len(modes) - 1)
        self.to_stay = chi2.isf(P_TO_STAY, df=len(modes) - 1)

    def score(self, columns: Sequence[int]) -> float:
        values = self._values[:, columns]
        # The slight penalty keeps the fit finite when a feature separates two modes.
        model = LogisticRegression(C=100, solver="newton-cholesky").fit(values, self._mode)
        of_truth = model.predict_proba(values)[np.arange(len(values)), self._mode]
        return 2 * np.log(of_truth).sum()


class ValidationF1:
    """A classifier's macro F1 on groups that it was not fitted to."""

    to_enter = 0.005
    to_stay = 0.0

    def __init__(self, examples: Examples, estimator: Any, seed: int) -> None:
        self._examples = examples
        self._estimator = estimator
        groups, group = np.unique(examples.group, return_inverse=True)
        modes = examples.mode.max() + 1
        amounts = np.zeros((len(groups), modes))
        np.add.at(amounts, (group, examples.mode), 1)
        in_every_fold = np.zeros(modes, bool)
        self._fold = assign(amounts, in_every_fold, seed, INNER_FOLDS)[group]

    def score(self, columns: Sequence[int]) -> float:
        values = self._examples.values[:, columns]
        mode = self._examples.mode
        predicted = np.full_like(mode, NO_PREDICTION)
        for fold in np.unique(self._fold):
            test = self._fold == fold
            if len(np.unique(mode[~test])) > 1:
                fitted = clone(self._estimator).fit(values[~test], mode[~test])
                predicted[test] = fitted.predict(values[test])
        return macro_f1(mode, predicted)


def forward(criterion: Criterion, pool: Sequence[int], most: int) -> list[int]:
    """Add the best feature, and then the best next one while it earns its place."""
    kept: list[int] = []
    others = list(pool)
    current = -np.inf
    while others and len(kept) < most:
        scores = [criterion.score([*kept, column]) for column in others]
        best = int(np.argmax(scores))
        if scores[best] - current <= criterion.to_enter:
            break
        kept.append(others.pop(best))
        current = scores[best]
    return kept


def backward(criterion: Criterion, pool: Sequence[int], most: int) -> tuple[list[int], list[int]]:
    """Remove the least useful feature until all earn their place.

    Gives those that were kept and, last first, those that were removed.
    """
    kept = list(pool)
    removed: list[int] = []
    current = criterion.score(pool)
    while len(kept) > 1:
        worst_first = kept[::-1]  # so that a tie removes the worst-ranked
        scores = [
            criterion.score([other for other in kept if other != column]) for column in worst_first
        ]
        best = int(np.argmax(scores))
        if current - scores[best] > criterion.to_stay and len(kept) <= most:
            break
        kept.remove(worst_first[best])
        removed.insert(0, worst_first[best])
        current = scores[best]
    return kept, removed
