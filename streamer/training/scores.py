"""Scores of predicted modes against true ones. Modes are numbers, and -1 is no answer."""

import msgspec
import numpy as np

from streamer.core.samples import Array

CALIBRATION_BINS = 10


def confusion(truth: Array, predicted: Array, modes: int) -> Array:
    """True modes by row. The last column counts the missing answers."""
    cells = truth * (modes + 1) + np.where(predicted < 0, modes, predicted)
    return np.bincount(cells, minlength=modes * (modes + 1)).reshape(modes, modes + 1)


class ModeScores(msgspec.Struct):
    precision: list[float]
    recall: list[float]
    f1: list[float]
    macro_f1: float  # over the modes that occur
    accuracy: float
    confusion: list[list[int]]

    @classmethod
    def of(cls, matrix: Array) -> "ModeScores":
        right, said, true = matrix.diagonal(), matrix.sum(axis=0)[:-1], matrix.sum(axis=1)
        f1 = 2 * right / np.maximum(said + true, 1)
        return cls(
            precision=(right / np.maximum(said, 1)).tolist(),
            recall=(right / np.maximum(true, 1)).tolist(),
            f1=f1.tolist(),
            macro_f1=float(f1[true > 0].mean()),
            accuracy=float(right.sum() / true.sum()),
            confusion=matrix.tolist(),
        )


def macro_f1(truth: Array, predicted: Array) -> float:
    return ModeScores.of(
        confusion(truth, predicted, int(max(truth.max(), predicted.max())) + 1)
    ).macro_f1


def calibration_error(confidence: Array, right: Array) -> float:
    """The gap between confidence and accuracy, averaged over ten bins of confidence by their size."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def extra_switches(truth: Array, predicted: Array) -> int:
    return int(np.count_nonzero(np.diff(predicted)) - np.count_nonzero(np.diff(truth)))


def delays(truth: Array, predicted: Array) -> list[int]:
    """For each true change, the seconds to the first right answer; the whole leg if none comes."""
    starts = (np.flatnonzero(np.diff(truth)) + 1).tolist()
    found = []
    for start, end in zip(starts, [*starts[1:], len(truth)], strict=False):
        right = np.flatnonzero(predicted[start:end] == truth[start])
        found.append(int(right[0]) + 1 if len(right) else end - start)
    return found
