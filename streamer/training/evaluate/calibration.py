"""Fits a model's confidence to how often it is right on trips that it never saw."""

import msgspec
import numpy as np
from sklearn.linear_model import LogisticRegression

from streamer.core.decisions import Smoothed
from streamer.core.samples import Array
from streamer.model.description import Description
from streamer.training.evaluate.held_out import TripEvidence
from streamer.training.evaluate.validation_trips import NO_WINDOW

FEWEST_TO_CALIBRATE = 30  # right seconds, and wrong ones
TEMPERATURES = np.geomspace(0.7, 2.8, 15).round(2).tolist()


def smoothed(description: Description, tested: TripEvidence) -> Smoothed:
    return description.decider(1).smooth(tested.trips.windows, tested.evidence.probabilities)


def calibrated(
    description: Description, tested: TripEvidence, without_fold: int | None = None
) -> Description:
    """The description as it was, if there is too little to fit."""
    trips = tested.trips
    used = trips.window != NO_WINDOW
    if without_fold is not None:
        used &= trips.fold[trips.window] != without_fold
    window = trips.window[used]
    truth = trips.truth[used]
    answers = smoothed(description, tested)
    predicted = answers.decisions["mode"][window]
    right = predicted == truth
    if not _is_enough(right):
        return description
    if description.is_recurrent:
        return _with_best_temperature(description, tested, window, right)
    family = description.taxonomy.family_index
    right_family = family[predicted] == family[truth]
    if not _is_enough(right_family):
        return description
    one_hot = np.eye(len(description.modes))[predicted]
    assert description.smoothing and answers.odds is not None
    mode_odds, family_odds = answers.odds[window].T
    fits = _platt(mode_odds, one_hot, right), _platt(family_odds, one_hot, right_family)
    smoothing = msgspec.structs.replace(description.smoothing, calibration=fits)
    return msgspec.structs.replace(description, smoothing=smoothing)


def _with_best_temperature(
    description: Description, tested: TripEvidence, window: Array, right: Array
) -> Description:
    """One constant, which cannot learn the corpus. The Brier score chooses it."""

    def at(temperature: float) -> Description:
        assert description.switching
        switching = msgspec.structs.replace(description.switching, temperature=temperature)
        return msgspec.structs.replace(description, switching=switching)

    def brier_score(candidate: Description) -> float:
        confidence = smoothed(candidate, tested).decisions["confidence"][window]
        return float(np.mean((confidence - right) ** 2))

    return min(map(at, TEMPERATURES), key=brier_score)


def _is_enough(right: Array) -> bool:
    return min(right.sum(), (~right).sum()) >= FEWEST_TO_CALIBRATE


def _platt(odds: Array, one_hot: Array, right: Array) -> tuple[float, ...]:
    """A slope, and an intercept for each predicted mode."""
    regression = LogisticRegression(fit_intercept=False, max_iter=500)
    regression.fit(np.column_stack([odds, one_hot]), right)
    return tuple(regression.coef_[0].round(4).tolist())
