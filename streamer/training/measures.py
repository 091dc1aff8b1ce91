"""Measures of predicted modes against true ones. Modes are numbers."""

from itertools import pairwise

import msgspec
import numpy as np

from streamer.core.samples import Array

NO_PREDICTION = -1
CALIBRATION_BINS = 10
CONFIDENCE_BANDS = (0.5, 0.8, 0.95, 1.01)
RESAMPLINGS = 1000
INTERVAL = (5, 95)  # percentiles


def confusion(truth: Array, predicted: Array, modes: int) -> Array:
    """True modes by row. The last column counts the missing predictions."""
    columns = modes + 1
    column = np.where(predicted == NO_PREDICTION, modes, predicted)
    counts = np.bincount(truth * columns + column, minlength=modes * columns)
    return counts.reshape(modes, columns)


class ModeScores(msgspec.Struct):
    """A confusion matrix and the scores that follow from it, by mode and overall."""

    precision: list[float]
    recall: list[float]
    f1: list[float]
    macro_f1: float  # over the modes that occur
    accuracy: float
    confusion: list[list[int]]

    @classmethod
    def of(cls, truth: Array, predicted: Array, modes: int) -> ModeScores:
        return cls.of_matrix(confusion(truth, predicted, modes))

    @classmethod
    def of_matrix(cls, matrix: Array) -> ModeScores:
        right = matrix.diagonal()
        times_predicted = matrix.sum(axis=0)[:-1]
        times_true = matrix.sum(axis=1)
        f1 = 2 * right / np.maximum(times_predicted + times_true, 1)
        return cls(
            precision=(right / np.maximum(times_predicted, 1)).tolist(),
            recall=(right / np.maximum(times_true, 1)).tolist(),
            f1=f1.tolist(),
            macro_f1=float(f1[times_true > 0].mean()),
            accuracy=float(right.sum() / times_true.sum()),
            confusion=matrix.tolist(),
        )


def macro_f1(truth: Array, predicted: Array) -> float:
    modes = int(max(truth.max(), predicted.max())) + 1
    return ModeScores.of(truth, predicted, modes).macro_f1


def calibration_error(confidence: Array, right: Array) -> float:
    """The gap between confidence and accuracy, averaged over bins by their size."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gaps = np.bincount(bins, weights=confidence - right)
    return float(np.abs(gaps).sum() / len(right))


def confidence_bands(confidence: Array, right: Array) -> list[float | None]:
    """In each band, the mean confidence less the accuracy."""
    gaps: list[float | None] = []
    for low, high in pairwise(CONFIDENCE_BANDS):
        inside = (low <= confidence) & (confidence < high)
        gaps.append(float(np.mean(confidence[inside] - right[inside])) if inside.any() else None)
    return gaps


def macro_f1_interval(
    truth: Array, predicted: Array, group: Array, modes: int
) -> tuple[float, float]:
    """The range of nine in ten of the scores, when whole groups are drawn with replacement."""
    matrices = np.array(
        [confusion(truth[group == one], predicted[group == one], modes) for one in np.unique(group)]
    )
    draws = np.random.default_rng(0).integers(len(matrices), size=(RESAMPLINGS, len(matrices)))
    scores = [ModeScores.of_matrix(matrices[draw].sum(axis=0)).macro_f1 for draw in draws]
    low, high = np.percentile(scores, INTERVAL).tolist()
    return low, high


def extra_switches(truth: Array, predicted: Array) -> int:
    return int(np.count_nonzero(np.diff(predicted)) - np.count_nonzero(np.diff(truth)))


def delays(truth: Array, predicted: Array) -> list[int]:
    """For each true change, the seconds to a right prediction, or else the whole leg."""
    changes = (np.flatnonzero(np.diff(truth)) + 1).tolist()
    seconds = []
    for start, end in pairwise([*changes, len(truth)]):
        right = np.flatnonzero(predicted[start:end] == truth[start])
        if len(right):
            seconds.append(int(right[0]) + 1)
        else:
            seconds.append(end - start)
    return seconds
