"""Stepwise selection, which asks a classifier about each feature in turn.

scikit-learn's SequentialFeatureSelector has neither the likelihood-ratio test nor the order of the steps.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from scipy.stats import chi2
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from streamer.training.examples import Examples
from streamer.training.folds import assign
from streamer.training.scores import macro_f1

P_TO_ENTER, P_TO_STAY = 0.05, 0.10
F1_TO_ENTER, F1_TO_STAY = 0.005, 0.0
INNER_FOLDS = 3


class Criterion(Protocol):
    to_enter: float  # the gain in score that a feature must bring
    to_stay: float

    def score(self, columns: Sequence[int]) -> float: ...


class LikelihoodRatio:
    """Twice the log-likelihood of a logistic regression. A useless feature's gain in it is chi-squared."""

    def __init__(self, examples: Examples) -> None:
        self._values = scale(examples.values.astype(float))
        self._mode = np.unique(examples.mode, return_inverse=True)[1]
        self.to_enter, self.to_stay = chi2.isf((P_TO_ENTER, P_TO_STAY), df=self._mode.max())

    def score(self, columns: Sequence[int]) -> float:
        values = self._values[:, columns]
        # The slight penalty keeps the fit finite when a feature separates two modes entirely.
        model = LogisticRegression(C=100, solver="newton-cholesky").fit(values, self._mode)
        return 2 * np.log(model.predict_proba(values)[np.arange(len(values)), self._mode]).sum()


class ValidationF1:
    """A classifier's macro F1 on groups that it was not fitted to."""

    to_enter, to_stay = F1_TO_ENTER, F1_TO_STAY

    def __init__(self, examples: Examples, estimator: Any, seed: int) -> None:
        self._examples, self._estimator = examples, estimator
        group = np.unique(examples.group, return_inverse=True)[1]
        amounts = np.zeros((group.max() + 1, examples.mode.max() + 1))
        np.add.at(amounts, (group, examples.mode), 1)
        self._fold = assign(amounts, np.zeros(amounts.shape[1], bool), seed, INNER_FOLDS)[group]

    def score(self, columns: Sequence[int]) -> float:
        values, mode = self._examples.values[:, columns], self._examples.mode
        predicted = np.full_like(mode, -1)
        for fold in np.unique(self._fold):
            test = self._fold == fold
            if len(np.unique(mode[~test])) > 1:
                predicted[test] = (
                    clone(self._estimator).fit(values[~test], mode[~test]).predict(values[test])
                )
        return macro_f1(mode, predicted)


def forward(criterion: Criterion, candidates: Sequence[int], most: int) -> list[int]:
    """Add the best feature, and then the best next one for as long as it earns its place."""
    kept: list[int] = []
    current = -np.inf
    while len(kept) < most and (others := [column for column in candidates if column not in kept]):
        scores = [criterion.score([*kept, column]) for column in others]
        if max(scores) - current <= criterion.to_enter:
            break
        kept.append(others[int(np.argmax(scores))])
        current = max(scores)
    return kept


def backward(
    criterion: Criterion, candidates: Sequence[int], most: int
) -> tuple[list[int], list[int]]:
    """Remove the least useful feature until all earn their place. Gives those kept and, last first, the rest."""
    kept, current = list(candidates), criterion.score(candidates)
    removed: list[int] = []
    while len(kept) > 1:
        # Worst-ranked first, so that a tie removes that one.
        scores = [
            criterion.score([other for other in kept if other != column])
            for column in reversed(kept)
        ]
        if current - max(scores) > criterion.to_stay and len(kept) <= most:
            break
        removed.insert(0, kept.pop(-1 - int(np.argmax(scores))))
        current = max(scores)
    return kept, removed
