"""What models are scored on: each fold's windows and trips, with their features computed once."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.model.predictors import Evidence
from streamer.training.data.corpus import Corpus, Stretch
from streamer.training.data.examples import Examples, plain_examples
from streamer.training.data.folds import Folds
from streamer.training.data.trips import Stitcher, TripKind
from streamer.training.evaluate.validation_trips import ValidationTrips, stream_trips
from streamer.training.fit.fitted import Fitted
from streamer.training.parallel import run_all

# Slower recordings are nearly all of buses and trains, so their rate could give them away.
SCORED_RATE_HZ = 19.5  # a sensor set to 20 Hz runs a little off it


class TripEvidence(NamedTuple):
    """Test trips, and a model's evidence for each of their windows."""

    trips: ValidationTrips
    evidence: Evidence


class OutOfFold(NamedTuple):
    """Each window's probabilities, from a model that saw nothing of its fold."""

    plain: Array  # for the recordings' own windows, each taken alone
    by_kind: dict[TripKind, TripEvidence]  # for the kinds that have trips


class HeldOut:
    """The test data of one split of a corpus, for any models that draw on these features."""

    def __init__(
        self, corpus: Corpus, folds: Folds, names: Sequence[str], windowing: Windowing, seed: int
    ) -> None:
        self.corpus = corpus
        self.folds = folds
        self.names = list(names)
        self.windowing = windowing
        self._seed = seed
        self._trips: dict[TripKind, ValidationTrips | None] = {}

    @cached_property
    def plain(self) -> Examples:
        return plain_examples(self.corpus, self.folds.groups, self.names, self.windowing)

    def stretches_in(self, fold: int) -> list[Stretch]:
        return [stretch for stretch in self.corpus.stretches if self.folds.of(stretch) == fold]

    def trips(self, kind: TripKind) -> ValidationTrips | None:
        if kind not in self._trips:
            taxonomy = self.corpus.taxonomy
            trips = []
            for fold in self.folds.numbers:
                stitcher = Stitcher(self._scored(self.stretches_in(fold)), taxonomy, self._seed)
                trips += [(fold, legs) for legs in stitcher.trips(kind)]
            self._trips[kind] = stream_trips(trips, taxonomy, self.names, self.windowing)
        return self._trips[kind]

    def predict(self, models: Mapping[int, Fitted], kinds: Iterable[TripKind]) -> OutOfFold:
        """With each fold's own model."""
        plain = self.plain
        folds = self.folds.of_group[plain.group]
        alone = self._predict(models, plain.values, np.arange(len(folds)), folds)
        by_kind = {}
        for kind in kinds:
            if trips := self.trips(kind):
                evidence = self._predict(models, trips.values, trips.windows["track"], trips.fold)
                by_kind[kind] = TripEvidence(trips, evidence)
        return OutOfFold(alone.probabilities, by_kind)

    def _scored(self, stretches: list[Stretch]) -> list[Stretch]:
        """Slow recordings are left out, unless their mode has no others."""
        has_fast = {one.mode for one in self.corpus.stretches if one.rate >= SCORED_RATE_HZ}
        return [one for one in stretches if one.rate >= SCORED_RATE_HZ or one.mode not in has_fast]

    def _predict(
        self, models: Mapping[int, Fitted], values: Array, tracks: Array, folds: Array
    ) -> Evidence:
        shape = len(values), len(self.corpus.modes)
        evidence = Evidence(np.zeros(shape, np.float32), np.zeros(shape, np.float32))

        def fill(fold: int) -> None:
            model = models[fold]
            own = folds == fold
            columns = columns_of(model.description.features, self.names)
            found = model.predict_tracks(values[np.ix_(own, columns)], tracks[own])
            # A model that is to be improved may lack the corpus's last modes.
            for whole, part in zip(evidence, found, strict=True):
                whole[own, : part.shape[1]] = part

        run_all("Testing", fill, [(fold,) for fold in np.unique(folds).tolist()], threads=True)
        return evidence


def columns_of(features: Sequence[str], names: list[str]) -> Array:
    return np.array([names.index(feature) for feature in features])
