"""Scores a model's out-of-fold probabilities, on windows and on trips."""

from collections.abc import Callable

import msgspec
import numpy as np
from sklearn.linear_model import LogisticRegression

from streamer.core.modes import VEHICLE_FAMILIES
from streamer.core.samples import Array
from streamer.core.smoothing import Smoothed, Smoother, Smoothing
from streamer.training.bench import Bench
from streamer.training.scores import (
    ModeScores,
    calibration_error,
    confusion,
    delays,
    extra_switches,
)
from streamer.training.study import PLAIN, Study
from streamer.training.trips import PARKED_S, STOP_S

FIVE_LEGS, ROUGH, STOPS, HALF_RATE = "five_legs", "rough", "stops", "half_rate"
AT_REST, IN_HAND = "at_rest", "in_hand"
ALL_KINDS = FIVE_LEGS, ROUGH, AT_REST, IN_HAND, STOPS, HALF_RATE
FEWEST_TO_CALIBRATE = 30  # wrong seconds


class TripScores(msgspec.Struct):
    modes: ModeScores
    vehicle_f1: float | None
    family_f1: float
    extra_switches: float  # an hour
    delay: float | None
    rest_as_vehicle: float | None


class Scores(msgspec.Struct, omit_defaults=True):
    windows: ModeScores  # the model's own answers, on recordings of one mode
    trips: TripScores | None = None
    legs: TripScores | None = None
    rough: TripScores | None = None
    rough_legs: TripScores | None = None
    calibration: float | None = None
    family_calibration: float | None = None
    rest_from_the_start_as_vehicle: float | None = None
    rest_in_a_hand_as_vehicle: float | None = None
    stops_kept: float | None = None
    parked_still: float | None = None
    lost_at_half_rate: float | None = None


Answers = Callable[[Bench, Array], Array]  # each window's mode, from its probabilities


class Judge:
    """With `answers` in place of the product's smoother, there are no legs and no confidence to score."""

    def __init__(
        self,
        study: Study,
        evidence: dict[str, Array],
        smoothing: Smoothing,
        answers: Answers | None = None,
    ) -> None:
        self._study, self._evidence, self._smoothing, self._answers = (
            study,
            evidence,
            smoothing,
            answers,
        )
        self._taxonomy = study.corpus.taxonomy
        self._vehicles = np.append(
            self._taxonomy.within(*VEHICLE_FAMILIES), False
        )  # -1 is no answer
        self._still = np.append(self._taxonomy.within("still"), False)

    def scores(self) -> Scores:
        plain, evidence = self._study.plain, self._evidence
        scores = Scores(
            ModeScores.of(
                confusion(plain.mode, evidence[PLAIN].argmax(axis=1), len(self._taxonomy.modes))
            )
        )
        if FIVE_LEGS in evidence:
            scores.trips, scores.legs = self._trips(FIVE_LEGS), self._legs(FIVE_LEGS)
            if not self._answers:
                scores.calibration, scores.family_calibration = self._calibration_errors()
            if HALF_RATE in evidence:
                scores.lost_at_half_rate = (
                    scores.trips.modes.macro_f1 - self._trips(HALF_RATE).modes.macro_f1
                )
        if ROUGH in evidence:
            scores.rough, scores.rough_legs = self._trips(ROUGH), self._legs(ROUGH)
        if AT_REST in evidence:
            scores.rest_from_the_start_as_vehicle = self._trips(AT_REST).rest_as_vehicle
        if IN_HAND in evidence:
            scores.rest_in_a_hand_as_vehicle = self._trips(IN_HAND).rest_as_vehicle
        if STOPS in evidence:
            scores.stops_kept, scores.parked_still = self._stops()
        return scores

    def calibrated(self, without_fold: int = -1) -> Smoothing:
        """The smoothing, with Platt scaling fitted on the five-leg trips."""
        if FIVE_LEGS not in self._evidence:
            return self._smoothing
        bench, family = self._study.bench(FIVE_LEGS), self._taxonomy.family_index
        used = (bench.window >= 0) & (bench.fold[bench.window] != without_fold)
        smoothed, window, truth = self._smoothed(FIVE_LEGS), bench.window[used], bench.truth[used]
        said, fits = smoothed.decisions["mode"][window], []
        for level, right in enumerate((said == truth, family[said] == family[truth])):
            if min(right.sum(), (~right).sum()) < FEWEST_TO_CALIBRATE:
                return self._smoothing
            inputs = np.column_stack([smoothed.odds[window, level], np.eye(len(family))[said]])
            fits.append(
                tuple(
                    LogisticRegression(fit_intercept=False, max_iter=500)
                    .fit(inputs, right)
                    .coef_[0]
                    .round(4)
                    .tolist()
                )
            )
        return msgspec.structs.replace(self._smoothing, calibration=(fits[0], fits[1]))

    def _smoothed(self, kind: str, smoothing: Smoothing | None = None) -> Smoothed:
        smoother = Smoother(
            smoothing or self._smoothing, self._taxonomy, self._study.windowing, capacity=1
        )
        return smoother.smooth(self._study.bench(kind).windows, self._evidence[kind])

    def _said(self, kind: str) -> list[Array]:
        bench = self._study.bench(kind)
        return bench.each_second(
            self._answers(bench, self._evidence[kind])
            if self._answers
            else self._smoothed(kind).decisions["mode"]
        )

    def _trips(self, kind: str) -> TripScores:
        return self._score(self._study.bench(kind), self._said(kind))

    def _legs(self, kind: str) -> TripScores | None:
        bench = self._study.bench(kind)
        return (
            None
            if self._answers
            else self._score(
                bench, bench.with_hindsight(self._evidence[kind], self._smoothed(kind))
            )
        )

    def _score(self, bench: Bench, answers: list[Array]) -> TripScores:
        truth, said, family = (
            bench.truth,
            np.concatenate(answers),
            np.append(self._taxonomy.family_index, -1),
        )
        modes = ModeScores.of(confusion(truth, said, len(self._taxonomy.modes)))
        pairs = [(trip.truth, own) for trip, own in zip(bench.trips, answers, strict=True)]
        waits, vehicles = (
            [wait for pair in pairs for wait in delays(*pair)],
            np.array(modes.f1)[self._vehicles[:-1]],
        )
        return TripScores(
            modes,
            vehicle_f1=_mean(vehicles),
            family_f1=ModeScores.of(
                confusion(family[truth], family[said], len(self._taxonomy.families))
            ).macro_f1,
            extra_switches=3600 * sum(extra_switches(*pair) for pair in pairs) / len(truth),
            delay=float(np.median(waits)) if waits else None,
            rest_as_vehicle=_mean(self._vehicles[said[self._still[truth]]]),
        )

    def _calibration_errors(self) -> tuple[float, float]:
        """Each fold's confidence is scaled by a fit to the other folds."""
        bench, family = self._study.bench(FIVE_LEGS), self._taxonomy.family_index
        decisions = self._smoothed(FIVE_LEGS).decisions
        for fold in np.unique(bench.fold).tolist():
            own = bench.fold == fold
            decisions[own] = self._smoothed(
                FIVE_LEGS, self.calibrated(without_fold=fold)
            ).decisions[own]
        said, truth = decisions[bench.window[bench.window >= 0]], bench.truth[bench.window >= 0]
        return (
            calibration_error(said["confidence"], said["mode"] == truth),
            calibration_error(said["family_confidence"], said["family"] == family[truth]),
        )

    def _stops(self) -> tuple[float | None, float | None]:
        """Of the rides called a vehicle as they stopped: the shares that stayed it, and that became still."""
        kept, parked = [], []
        for trip, said in zip(self._study.bench(STOPS).trips, self._said(STOPS), strict=True):
            stopped = said[np.flatnonzero(trip.leg == 1)[-1] :]
            if self._vehicles[stopped[0]]:
                kept.append((stopped[: STOP_S + 1] == stopped[0]).all())
                parked.append(self._still[stopped[: PARKED_S + 1]].any())
        return _mean(np.array(kept)), _mean(np.array(parked))


def _mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) else None
