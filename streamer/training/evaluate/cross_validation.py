"""Grouped cross-validation, with features computed once for all the models compared."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.core.smoothing import usual_smoothing
from streamer.core.windows import Windowing
from streamer.model.description import FORMAT, Description
from streamer.training.data.corpus import Corpus, Stretch
from streamer.training.data.examples import Examples, plain_examples
from streamer.training.data.folds import Folds
from streamer.training.data.training_trips import TrainingTrips
from streamer.training.data.trips import Stitcher, TripKind
from streamer.training.evaluate.model_spec import ModelSpec, have_memory
from streamer.training.evaluate.validation_trips import ValidationTrips, stream_trips
from streamer.training.parallel import run_all
from streamer.training.selection.origin import Origin
from streamer.training.selection.selector import WINDOWS


class TripProbabilities(NamedTuple):
    """Test trips, and a model's probabilities for each of their windows."""

    trips: ValidationTrips
    probabilities: Array


class OutOfFold(NamedTuple):
    """Each window's probabilities, from a model that saw nothing of its fold."""

    plain: Array  # for the recordings' own windows
    by_kind: dict[TripKind, TripProbabilities]  # for the kinds that have trips


class _TestRows(NamedTuple):
    values: Array
    fold: Array


class CrossValidation:
    """One split of a corpus, on which any of the given models can be fitted and tested."""

    def __init__(
        self,
        corpus: Corpus,
        folds: Folds,
        windowing: Windowing,
        specs: Sequence[ModelSpec],
        seed: int,
    ) -> None:
        self.corpus = corpus
        self.folds = folds
        self.windowing = windowing
        self._seed = seed
        offered = [spec.offered for spec in specs]
        self._names = _union(offered)
        self._stitched_names = _union(names for names in offered if have_memory(names))
        self._stitched: dict[bool, Examples] = {}  # by whether they are augmented
        self._trips: dict[TripKind, ValidationTrips | None] = {}
        self._selected: dict[Origin, list[tuple[str, ...]]] = {}  # a list for each fold

    @cached_property
    def plain(self) -> Examples:
        return plain_examples(self.corpus, self.folds.groups, self._names, self.windowing)

    def stretches_in(self, fold: int) -> list[Stretch]:
        return [stretch for stretch in self.corpus.stretches if self.folds.of(stretch) == fold]

    def examples(self, spec: ModelSpec) -> Examples:
        """What the model learns from, in every fold."""
        if not spec.stitched:
            return self.plain.columns(_columns(spec.features, self._names))
        names = self._stitched_names
        if spec.augmented not in self._stitched:
            trips = TrainingTrips(self.corpus, self.folds, names, self.windowing, spec.augmented)
            self._stitched[spec.augmented] = trips.examples(self._seed)
        return self._stitched[spec.augmented].columns(_columns(spec.features, names))

    def examples_without(self, fold: int, spec: ModelSpec) -> Examples:
        return self.examples(spec).outside(self.folds.of_group, fold)

    def describe(self, spec: ModelSpec) -> Description:
        """The description of a model that is fitted here, with the usual smoothing."""
        return Description(
            format=FORMAT,
            features=spec.features,
            window=self.windowing.window,
            hop=self.windowing.hop,
            families=self.corpus.taxonomy.family_of,
            smoothing=usual_smoothing(self.corpus.taxonomy),
        )

    def fit(self, spec: ModelSpec) -> Any:
        """An estimator that saw the whole corpus."""
        job = (self.examples(spec), self.corpus.modes, self._seed)
        (estimator,) = run_all("Training", spec.fit, [job])
        return estimator

    def fit_folds(self, spec: ModelSpec) -> dict[int, Any]:
        """For each fold, an estimator that saw nothing of it."""
        folds = self.folds.numbers
        modes = self.corpus.modes
        jobs = [(self.examples_without(fold, spec), modes, self._seed) for fold in folds]
        return dict(zip(folds, run_all("Training", spec.fit, jobs), strict=True))

    def out_of_fold(self, spec: ModelSpec, kinds: Iterable[TripKind]) -> OutOfFold:
        tests = [_TestRows(self.plain.values, self.folds.of_group[self.plain.group])]
        found = {}
        for kind in kinds:
            if trips := self._validation_trips(kind):
                found[kind] = trips
                tests.append(_TestRows(trips.values, trips.fold))
        plain, *of_trips = self._predict(spec, tests)
        by_kind = {
            kind: TripProbabilities(found[kind], probabilities)
            for kind, probabilities in zip(found, of_trips, strict=True)
        }
        return OutOfFold(plain, by_kind)

    def _validation_trips(self, kind: TripKind) -> ValidationTrips | None:
        if kind not in self._trips:
            taxonomy = self.corpus.taxonomy
            trips = []
            for fold in self.folds.numbers:
                stitcher = Stitcher(self.stretches_in(fold), taxonomy, self._seed)
                trips += [(fold, legs) for legs in stitcher.trips(kind)]
            self._trips[kind] = stream_trips(trips, taxonomy, self._names, self.windowing)
        return self._trips[kind]

    def _predict(self, spec: ModelSpec, tests: list[_TestRows]) -> list[Array]:
        """For each test, its rows' out-of-fold probabilities."""
        folds = self.folds.numbers
        modes = self.corpus.modes
        jobs = []
        for fold, own in zip(folds, self._in_each_fold(spec), strict=True):
            columns = _columns(own.features, self._names)
            values = [test.values[np.ix_(test.fold == fold, columns)] for test in tests]
            jobs.append((own, self.examples_without(fold, own), modes, self._seed, values))
        by_fold = run_all(f"Testing {spec.name}, {spec.classifier}", _fit_and_predict, jobs)

        results = []
        for number, test in enumerate(tests):
            probabilities = np.zeros((len(test.fold), len(modes)), np.float32)
            for fold, of_fold in zip(folds, by_fold, strict=True):
                probabilities[test.fold == fold] = of_fold[number]
            results.append(probabilities)
        return results

    def _in_each_fold(self, spec: ModelSpec) -> list[ModelSpec]:
        """Features that were selected on this corpus are selected again, without the fold."""
        if spec.origin is None:
            return [spec] * len(self.folds.numbers)
        if spec.origin not in self._selected:
            self._selected[spec.origin] = self._select_again(spec.origin)
        return [spec._replace(features=features) for features in self._selected[spec.origin]]

    def _select_again(self, origin: Origin) -> list[tuple[str, ...]]:
        names = origin.features
        offered = self.plain.columns(_columns(names, self._names))
        jobs = [
            (offered.outside(self.folds.of_group, fold).sample(WINDOWS, self._seed),)
            for fold in self.folds.numbers
        ]
        selections = run_all("Selecting again in each fold", origin.selector.select, jobs)
        return [tuple(names[column] for column in selection.kept) for selection in selections]


def _union(lists: Iterable[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(lists)))


def _columns(features: Sequence[str], names: list[str]) -> Array:
    return np.array([names.index(feature) for feature in features])


def _fit_and_predict(
    spec: ModelSpec,
    examples: Examples,
    modes: Sequence[str],
    seed: int,
    tests: list[Array],
) -> list[Array]:
    estimator = spec.fit(examples, modes, seed)
    nothing = np.empty((0, len(modes)))
    return [estimator.predict_proba(values) if len(values) else nothing for values in tests]
