"""Scores a model's out-of-fold probabilities, on windows and on trips."""

from collections.abc import Callable
from itertools import compress

import msgspec
import numpy as np
from sklearn.linear_model import LogisticRegression

from streamer.core.modes import VEHICLE_FAMILIES
from streamer.core.samples import Array
from streamer.core.smoothing import Smoothed, Smoother, Smoothing
from streamer.training.data.trips import PARKED_S, STOP_S, TripKind
from streamer.training.evaluate.cross_validation import CrossValidation, OutOfFold
from streamer.training.evaluate.scores import Scores, TripScores
from streamer.training.evaluate.validation_trips import NO_WINDOW, ValidationTrips
from streamer.training.measures import (
    NO_PREDICTION,
    ModeScores,
    calibration_error,
    delays,
    extra_switches,
)

FEWEST_TO_CALIBRATE = 30  # right seconds, and wrong ones
RIDE_LEG = 1  # of a trip with a stop

# Gives each window's mode, from its probabilities.
DecisionRule = Callable[[ValidationTrips, Array], Array]


class Scorer:
    """The scorer of one model on one split.

    With a `rule` in place of the product's smoother, there are no legs and no
    confidence to score.
    """

    def __init__(
        self,
        validation: CrossValidation,
        out_of_fold: OutOfFold,
        smoothing: Smoothing,
        rule: DecisionRule | None = None,
    ) -> None:
        self._validation = validation
        self._plain = out_of_fold.plain
        self._by_kind = out_of_fold.by_kind
        self._smoothing = smoothing
        self._rule = rule
        self._taxonomy = validation.corpus.taxonomy
        # Looked up by mode. Each has one more entry, which NO_PREDICTION indexes.
        self._is_vehicle = np.append(self._taxonomy.within(*VEHICLE_FAMILIES), False)
        self._is_still = np.append(self._taxonomy.within("still"), False)
        self._family = np.append(self._taxonomy.family_index, NO_PREDICTION)

    def scores(self) -> Scores:
        truth = self._validation.plain.mode
        modes = len(self._taxonomy.modes)
        scores = Scores(windows=ModeScores.of(truth, self._plain.argmax(axis=1), modes))
        if TripKind.FIVE_LEGS in self._by_kind:
            scores.trips = self._live(TripKind.FIVE_LEGS)
            if self._rule is None:
                scores.legs = self._as_legs(TripKind.FIVE_LEGS)
                scores.calibration, scores.family_calibration = self._calibration_errors()
            if TripKind.HALF_RATE in self._by_kind:
                at_half_rate = self._live(TripKind.HALF_RATE).modes.macro_f1
                scores.lost_at_half_rate = scores.trips.modes.macro_f1 - at_half_rate
        if TripKind.ROUGH in self._by_kind:
            scores.rough = self._live(TripKind.ROUGH)
            if self._rule is None:
                scores.rough_legs = self._as_legs(TripKind.ROUGH)
        if TripKind.AT_REST in self._by_kind:
            rests = self.predictions(TripKind.AT_REST)
            # A hand is the hardest rest to tell from a ride.
            in_hand = list(compress(rests, self._by_kind[TripKind.AT_REST].trips.in_hand))
            scores.rest_from_the_start_as_vehicle = self._share_as_vehicle(rests)
            scores.rest_in_a_hand_as_vehicle = self._share_as_vehicle(in_hand)
        if TripKind.STOPS in self._by_kind:
            scores.stops_kept, scores.parked_still = self._stops()
        return scores

    def predictions(self, kind: TripKind) -> list[Array]:
        """For each trip of this kind, the live prediction at each scored second."""
        trips, probabilities = self._by_kind[kind]
        if self._rule:
            return trips.each_second(self._rule(trips, probabilities))
        return trips.each_second(self._smoothed(kind, self._smoothing).decisions["mode"])

    def calibrated(self, without_fold: int | None = None) -> Smoothing:
        """The smoothing, with Platt scaling fitted on the five-leg trips."""
        if TripKind.FIVE_LEGS not in self._by_kind:
            return self._smoothing
        trips = self._by_kind[TripKind.FIVE_LEGS].trips
        used = trips.window != NO_WINDOW
        if without_fold is not None:
            used &= trips.fold[trips.window] != without_fold
        window = trips.window[used]
        truth = trips.truth[used]
        smoothed = self._smoothed(TripKind.FIVE_LEGS, self._smoothing)
        predicted = smoothed.decisions["mode"][window]
        one_hot = np.eye(len(self._taxonomy.modes))[predicted]
        mode_odds, family_odds = smoothed.odds[window].T

        of_mode = _platt_scaling(mode_odds, one_hot, predicted == truth)
        right_family = self._family[predicted] == self._family[truth]
        of_family = _platt_scaling(family_odds, one_hot, right_family)
        if of_mode is None or of_family is None:
            return self._smoothing
        return msgspec.structs.replace(self._smoothing, calibration=(of_mode, of_family))

    def _smoothed(self, kind: TripKind, smoothing: Smoothing) -> Smoothed:
        trips, probabilities = self._by_kind[kind]
        smoother = Smoother(smoothing, self._taxonomy, self._validation.windowing, capacity=1)
        return smoother.smooth(trips.windows, probabilities)

    def _live(self, kind: TripKind) -> TripScores:
        return self._trip_scores(self._by_kind[kind].trips, self.predictions(kind))

    def _as_legs(self, kind: TripKind) -> TripScores:
        trips, probabilities = self._by_kind[kind]
        smoothed = self._smoothed(kind, self._smoothing)
        return self._trip_scores(trips, trips.with_hindsight(probabilities, smoothed))

    def _trip_scores(self, trips: ValidationTrips, by_trip: list[Array]) -> TripScores:
        switches = 0
        waits = []
        for seconds, own in zip(trips.seconds, by_trip, strict=True):
            switches += extra_switches(seconds.truth, own)
            waits += delays(seconds.truth, own)
        truth = trips.truth
        predicted = np.concatenate(by_trip)
        modes = ModeScores.of(truth, predicted, len(self._taxonomy.modes))
        families = ModeScores.of(
            self._family[truth],
            self._family[predicted],
            len(self._taxonomy.families),
        )
        return TripScores(
            modes=modes,
            vehicle_f1=_mean(np.array(modes.f1)[self._taxonomy.within(*VEHICLE_FAMILIES)]),
            family_f1=families.macro_f1,
            extra_switches=3600 * switches / len(truth),
            delay=float(np.median(waits)) if waits else None,
            rest_as_vehicle=self._share_as_vehicle([predicted[self._is_still[truth]]]),
        )

    def _share_as_vehicle(self, predictions: list[Array]) -> float | None:
        if not predictions:
            return None
        return _mean(self._is_vehicle[np.concatenate(predictions)])

    def _calibration_errors(self) -> tuple[float, float]:
        """Of the mode and the family. Each fold is scaled by a fit to the other folds."""
        trips = self._by_kind[TripKind.FIVE_LEGS].trips
        decisions = self._smoothed(TripKind.FIVE_LEGS, self._smoothing).decisions
        for fold in np.unique(trips.fold).tolist():
            smoothed = self._smoothed(TripKind.FIVE_LEGS, self.calibrated(without_fold=fold))
            own = trips.fold == fold
            decisions[own] = smoothed.decisions[own]
        used = trips.window != NO_WINDOW
        decided = decisions[trips.window[used]]
        truth = trips.truth[used]
        right_mode = decided["mode"] == truth
        right_family = decided["family"] == self._family[truth]
        return (
            calibration_error(decided["confidence"], right_mode),
            calibration_error(decided["family_confidence"], right_family),
        )

    def _stops(self) -> tuple[float | None, float | None]:
        """Of rides called a vehicle as they stop, the shares that stay it and turn still."""
        trips = self._by_kind[TripKind.STOPS].trips
        kept = []
        parked = []
        for seconds, predicted in zip(trips.seconds, self.predictions(TripKind.STOPS), strict=True):
            end_of_ride = np.flatnonzero(seconds.leg == RIDE_LEG)[-1]
            stopped = predicted[end_of_ride:]
            if self._is_vehicle[stopped[0]]:
                kept.append((stopped[: STOP_S + 1] == stopped[0]).all())
                parked.append(self._is_still[stopped[: PARKED_S + 1]].any())
        return _mean(np.array(kept)), _mean(np.array(parked))


def _platt_scaling(odds: Array, one_hot: Array, right: Array) -> tuple[float, ...] | None:
    """A slope, and an intercept for each predicted mode. None with too little to fit."""
    if min(right.sum(), (~right).sum()) < FEWEST_TO_CALIBRATE:
        return None
    regression = LogisticRegression(fit_intercept=False, max_iter=500)
    regression.fit(np.column_stack([odds, one_hot]), right)
    return tuple(regression.coef_[0].round(4).tolist())


def _mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) else None
