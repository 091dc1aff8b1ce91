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
    """Fisher's ratio: the spread between the modes' means over that within modes."""
    with warnings.catch_warnings(action="ignore"):  # constant features come last
        ratios, _ = f_classif(values.astype(float), mode)
    return _best_first(ratios)[:count]


def information(values: Array, mode: Array, count: int) -> list[int]:
    """Information gain about the mode."""
    return _best_first(mutual_info_classif(values, mode, random_state=0))[:count]


def dependency(values: Array, mode: Array, count: int) -> list[int]:
    """The strongest correlation with any one mode, without what a better feature says."""
    values = values.astype(float)
    indicators = [(mode == one).astype(float) for one in np.unique(mode)]
    with warnings.catch_warnings(action="ignore"):  # constant features come last
        with_modes = [r_regression(values, indicator) for indicator in indicators]
        with_each_other = np.atleast_2d(np.corrcoef(values, rowvar=False))
    relevance = np.abs(with_modes).max(axis=0)
    alike = np.abs(with_each_other) > REDUNDANT
    kept: list[int] = []
    for column in _best_first(relevance):
        if len(kept) < count and not alike[column, kept].any():
            kept.append(column)
    return kept


def consistency(values: Array, mode: Array, count: int) -> list[int]:
    """Liu and Setiono's: the fewest windows that look alike but differ in mode.

    Features are cut into quartiles, and added greedily until no such windows are left.
    """
    ranks = rankdata(values, "min", axis=0) - 1
    quartiles = (BINS * ranks // len(values)).astype(np.int64).T
    pattern = np.zeros(len(mode), np.int64)  # windows that look alike share a number
    inconsistent = len(mode)
    kept: list[int] = []
    while len(kept) < count and inconsistent:
        with_each = [_count_inconsistent(pattern * BINS + own, mode) for own in quartiles]
        best = int(np.argmin(with_each))
        if with_each[best] == inconsistent:
            break
        kept.append(best)
        inconsistent = with_each[best]
        _, pattern = np.unique(pattern * BINS + quartiles[best], return_inverse=True)
    return kept


def _count_inconsistent(pattern: Array, mode: Array) -> int:
    """The windows whose mode is not the commonest of their pattern."""
    modes = int(mode.max()) + 1
    counts = np.bincount(pattern * modes + mode, minlength=(pattern.max() + 1) * modes)
    return len(mode) - int(counts.reshape(-1, modes).max(axis=1).sum())


FILTERS: dict[str, Callable[[Array, Array, int], list[int]]] = {
    "distance": distance,
    "information": information,
    "dependency": dependency,
    "consistency": consistency,
}
