"""Filters rank features without a classifier. Each gives column numbers, best first."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata
from sklearn.feature_selection import f_classif, mutual_info_classif, r_regression

from streamer.core.samples import Array

REDUNDANT = 0.9  # of two features that correlate more than this, the weaker is dropped
BINS = 4


def _best_first(scores: Array) -> list[int]:
    return np.argsort(-np.nan_to_num(scores), kind="stable").tolist()


def distance(values: Array, mode: Array, count: int) -> list[int]:
    """Fisher's ratio: the spread between the modes' means over the spread within modes."""
    with warnings.catch_warnings(action="ignore"):  # constant features come last
        return _best_first(f_classif(values.astype(float), mode)[0])[:count]


def information(values: Array, mode: Array, count: int) -> list[int]:
    """Information gain about the mode."""
    return _best_first(mutual_info_classif(values, mode, random_state=0))[:count]


def dependency(values: Array, mode: Array, count: int) -> list[int]:
    """The strongest correlation with any one mode, leaving out what a better feature already says."""
    values = values.astype(float)
    with warnings.catch_warnings(action="ignore"):
        relevance = np.abs(
            [r_regression(values, (mode == one).astype(float)) for one in np.unique(mode)]
        ).max(0)
        alike = np.abs(np.atleast_2d(np.corrcoef(values, rowvar=False))) > REDUNDANT
    kept: list[int] = []
    for column in _best_first(relevance):
        if len(kept) < count and not alike[column, kept].any():
            kept.append(column)
    return kept


def consistency(values: Array, mode: Array, count: int) -> list[int]:
    """Adds whichever feature leaves the fewest windows that look alike but differ in mode (Liu and Setiono).

    Features are cut into quartiles. It stops early once no such windows are left.
    """
    bins = (BINS * (rankdata(values, "min", axis=0) - 1) // len(values)).astype(np.int64).T
    modes, pattern, left = int(mode.max()) + 1, np.zeros(len(mode), np.int64), len(mode)

    def inconsistent(column: int) -> int:
        cells = (pattern * BINS + bins[column]) * modes + mode
        counts = np.bincount(cells, minlength=(pattern.max() + 1) * BINS * modes).reshape(-1, modes)
        return len(mode) - int(counts.max(axis=1).sum())

    kept: list[int] = []
    while len(kept) < count and left:
        fewest, column = min((inconsistent(column), column) for column in range(len(bins)))
        if fewest == left:
            break
        kept.append(column)
        pattern, left = np.unique(pattern * BINS + bins[column], return_inverse=True)[1], fewest
    return kept


FILTERS: dict[str, Callable[[Array, Array, int], list[int]]] = {
    rank.__name__: rank for rank in (distance, information, dependency, consistency)
}
