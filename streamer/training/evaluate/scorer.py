"""Scores a model's out-of-fold probabilities, on windows and on trips."""

from collections.abc import Callable

import numpy as np

from streamer.core.modes import RIDE, VEHICLE_FAMILIES
from streamer.core.samples import Array
from streamer.model.description import Description
from streamer.training.data.trips import PARKED_S, STOP_S, TripKind
from streamer.training.evaluate.calibration import calibrated, smoothed
from streamer.training.evaluate.held_out import HeldOut, OutOfFold
from streamer.training.evaluate.scores import Scores, TripScores
from streamer.training.evaluate.validation_trips import NO_WINDOW, ValidationTrips
from streamer.training.measures import (
    NO_PREDICTION,
    ModeScores,
    calibration_error,
    confidence_bands,
    delays,
    extra_switches,
    macro_f1_interval,
)

RIDE_LEG = 1  # of a trip with a stop

# Gives each window's mode, from its probabilities.
DecisionRule = Callable[[ValidationTrips, Array], Array]


class Scorer:
    """The scorer of one model on one split.

    With a `rule` in place of the model's own, there are no legs and no confidence to score.
    With `recalibrate`, each fold's confidence is calibrated on the other folds.
    """

    def __init__(
        self,
        held_out: HeldOut,
        out_of_fold: OutOfFold,
        description: Description,
        rule: DecisionRule | None = None,
        recalibrate: bool = True,
    ) -> None:
        self._held_out = held_out
        self._plain = out_of_fold.plain
        self._by_kind = out_of_fold.by_kind
        self._description = description
        self._rule = rule
        self._recalibrate = recalibrate
        self._taxonomy = held_out.corpus.taxonomy
        # Looked up by mode. Each has one more entry, which NO_PREDICTION indexes.
        self._is_vehicle = np.append(self._taxonomy.within(*VEHICLE_FAMILIES), False)
        self._is_ride = np.append(self._taxonomy.kinds == RIDE, False)
        self._is_still = np.append(self._taxonomy.within("still"), False)
        self._family = np.append(self._taxonomy.family_index, NO_PREDICTION)

    def scores(self) -> Scores:
        truth = self._held_out.plain.mode
        modes = len(self._taxonomy.modes)
        scores = Scores(windows=ModeScores.of(truth, self._plain.argmax(axis=1), modes))
        if TripKind.FIVE_LEGS in self._by_kind:
            scores.trips = self._live(TripKind.FIVE_LEGS)
            scores.legs = self._as_legs(TripKind.FIVE_LEGS)
            self._score_groups(scores)
            if self._rule is None:
                self._score_confidence(scores)
        if TripKind.ROUGH in self._by_kind:
            scores.rough = self._live(TripKind.ROUGH)
            scores.rough_legs = self._as_legs(TripKind.ROUGH)
        if TripKind.SLOW in self._by_kind:
            scores.slow = self._live(TripKind.SLOW)
        if TripKind.REST in self._by_kind:
            self._score_rest(scores)
        if TripKind.STOPS in self._by_kind:
            self._score_stops(scores)
        return scores

    def predictions(self, kind: TripKind) -> list[Array]:
        """For each trip of this kind, the live prediction at each scored second."""
        tested = self._by_kind[kind]
        if self._rule:
            return tested.trips.each_second(self._rule(tested.trips, tested.evidence.probabilities))
        return tested.trips.each_second(smoothed(self._description, tested).decisions["mode"])

    def legs(self, kind: TripKind) -> list[Array]:
        """For each trip of this kind, its LEG records."""
        tested = self._by_kind[kind]
        return tested.trips.legs(tested.evidence.of_window, smoothed(self._description, tested))

    def _live(self, kind: TripKind) -> TripScores:
        return self._trip_scores(self._by_kind[kind].trips, self.predictions(kind))

    def _as_legs(self, kind: TripKind) -> TripScores | None:
        if self._rule:
            return None
        trips = self._by_kind[kind].trips
        return self._trip_scores(trips, trips.each_second_of_legs(self.legs(kind)))

    def _trip_scores(self, trips: ValidationTrips, by_trip: list[Array]) -> TripScores:
        switches = 0
        waits = []
        for seconds, own in zip(trips.seconds, by_trip, strict=True):
            switches += extra_switches(seconds.truth, own)
            waits += delays(seconds.truth, own)
        truth = trips.truth
        predicted = np.concatenate(by_trip)
        taxonomy = self._taxonomy
        modes = ModeScores.of(truth, predicted, len(taxonomy.modes))
        families = ModeScores.of(
            self._family[truth], self._family[predicted], len(taxonomy.families)
        )
        occurs = np.isin(range(len(taxonomy.modes)), truth)
        names = np.array([*taxonomy.modes, ""])
        return TripScores(
            modes=modes,
            vehicle_f1=_mean(np.array(modes.f1)[taxonomy.within(*VEHICLE_FAMILIES) & occurs]),
            family_f1=families.macro_f1,
            extra_switches=3600 * switches / len(truth),
            delay=float(np.median(waits)) if waits else None,
            rest_as_ride=_mean(self._is_ride[predicted[self._is_still[truth]]]),
            car_as_bus=_mean(names[predicted[names[truth] == "car"]] == "bus"),
        )

    def _score_groups(self, scores: Scores) -> None:
        """How much the score depends on which sources, subjects or recordings there are."""
        trips = self._by_kind[TripKind.FIVE_LEGS].trips
        groups = self._held_out.folds.groups
        group = trips.by_second(groups.of)
        predicted = np.concatenate(self.predictions(TripKind.FIVE_LEGS))
        modes = len(self._taxonomy.modes)
        scores.macro_f1_interval = macro_f1_interval(trips.truth, predicted, group, modes)
        right = predicted == trips.truth
        scores.accuracy_by_group = {
            groups.names[number]: float(right[group == number].mean())
            for number in np.unique(group)
        }

    def _score_confidence(self, scores: Scores) -> None:
        tested = self._by_kind[TripKind.FIVE_LEGS]
        trips = tested.trips
        decisions = smoothed(self._description, tested).decisions
        if self._recalibrate:
            for fold in np.unique(trips.fold).tolist():
                description = calibrated(self._description, tested, without_fold=fold)
                own = trips.fold == fold
                decisions[own] = smoothed(description, tested).decisions[own]
        used = trips.window != NO_WINDOW
        decided = decisions[trips.window[used]]
        truth = trips.truth[used]
        right = decided["mode"] == truth
        right_family = decided["family"] == self._family[truth]
        scores.calibration = calibration_error(decided["confidence"], right)
        scores.family_calibration = calibration_error(decided["family_confidence"], right_family)
        scores.overconfidence = confidence_bands(decided["confidence"], right)

    def _score_rest(self, scores: Scores) -> None:
        trips = self._by_kind[TripKind.REST].trips
        as_ride = self._is_ride[np.concatenate(self.predictions(TripKind.REST))]
        in_hand = trips.by_second(lambda stretch: stretch.placement == "hand")
        scores.rest_as_ride = _mean(as_ride)
        scores.rest_in_a_hand_as_ride = _mean(as_ride[in_hand])
        if self._rule is None:
            rides = self._is_ride[np.concatenate(self.legs(TripKind.REST))["mode"]].sum()
            scores.ride_legs_in_ten_hours = float(36_000 * rides / len(as_ride))

    def _score_stops(self, scores: Scores) -> None:
        """Of rides called a vehicle as they stop, the shares that stay it and that turn still."""
        trips = self._by_kind[TripKind.STOPS].trips
        kept = []
        parked = []
        for seconds, predicted in zip(trips.seconds, self.predictions(TripKind.STOPS), strict=True):
            end_of_ride = np.flatnonzero(seconds.leg == RIDE_LEG)[-1]
            stopped = predicted[end_of_ride:]
            if self._is_vehicle[stopped[0]]:
                kept.append((stopped[: STOP_S + 1] == stopped[0]).all())
                parked.append(self._is_still[stopped[: PARKED_S + 1]].any())
        scores.stops_kept = _mean(np.array(kept))
        scores.parked_still = _mean(np.array(parked))


def _mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) else None
