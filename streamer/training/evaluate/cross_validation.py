"""Grouped cross-validation, with features computed once for all the models compared."""

import logging
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.model.description import Description
from streamer.training.data.corpus import Corpus
from streamer.training.data.examples import Examples, thinned_examples
from streamer.training.data.folds import Folds
from streamer.training.data.sequences import Sequences
from streamer.training.data.training_trips import TrainingTrips
from streamer.training.evaluate.held_out import HeldOut, columns_of
from streamer.training.evaluate.model_spec import ModelSpec, have_memory
from streamer.training.fit.classifiers import fit_classifier
from streamer.training.fit.ensemble import fit_ensemble
from streamer.training.fit.fitted import FittedEnsemble, FittedEstimator
from streamer.training.fit.perceptron import fit_perceptron
from streamer.training.parallel import run_all
from streamer.training.selection.origin import Origin
from streamer.training.selection.selector import WINDOWS

log = logging.getLogger(__name__)

Trained = FittedEstimator | FittedEnsemble


class CrossValidation:
    """One split of a corpus, on which any of the given models can be fitted.

    A `fold` argument is the one that is left out. With None, the whole corpus is used.
    """

    def __init__(
        self,
        corpus: Corpus,
        folds: Folds,
        windowing: Windowing,
        specs: Sequence[ModelSpec],
        seed: int,
    ) -> None:
        self.held_out = HeldOut(
            corpus, folds, _union(one.offered for one in specs), windowing, seed
        )
        self._corpus = corpus
        self._folds = folds
        self._windowing = windowing
        self._seed = seed
        stitched = [one for one in specs if one.is_recurrent or have_memory(one.offered)]
        self._stitched_names = _union(one.offered for one in stitched)
        self._sequences: dict[bool, Sequences] = {}  # by whether they are augmented
        self._selected: dict[Origin, list[tuple[str, ...]]] = {}  # a list for each fold

    def sequences(self, spec: ModelSpec, fold: int | None = None) -> Sequences:
        names = self._stitched_names
        if spec.augmented not in self._sequences:
            trips = TrainingTrips(self._corpus, self._folds, names, self._windowing, spec.augmented)
            self._sequences[spec.augmented] = trips.sequences(self._seed)
        sequences = self._sequences[spec.augmented].columns(columns_of(spec.features, names))
        return sequences if fold is None else sequences.without(fold)

    def examples(self, spec: ModelSpec, fold: int | None = None) -> Examples:
        """Single windows to learn from."""
        if spec.stitched:
            sequences = self.sequences(spec, fold)
            return thinned_examples(sequences, self._corpus, self._folds.groups, self._windowing)
        examples = self.held_out.plain.columns(columns_of(spec.features, self.held_out.names))
        return examples if fold is None else examples.outside(self._folds.of_group, fold)

    def fit(self, spec: ModelSpec) -> Trained:
        """A model that saw the whole corpus."""
        (model,) = self._fit_each([(spec, None)])
        return model

    def fit_folds(self, spec: ModelSpec) -> dict[int, Trained]:
        """For each fold, a model that saw nothing of it."""
        folds = self._folds.numbers
        models = self._fit_each(list(zip(self._in_each_fold(spec), folds, strict=True)))
        return dict(zip(folds, models, strict=True))

    def _fit_each(self, jobs: Sequence[tuple[ModelSpec, int | None]]) -> Sequence[Trained]:
        first, _ = jobs[0]
        if first.is_recurrent:  # its members take all the cores
            return [self._fit_recurrent(spec, fold) for spec, fold in jobs]
        material = [
            (spec, self._describe(spec), self.examples(spec, fold), self._seed)
            for spec, fold in jobs
        ]
        return run_all(f"Training {first.name}, {first.classifier}", _fit_estimator, material)

    def _fit_recurrent(self, spec: ModelSpec, fold: int | None) -> FittedEnsemble:
        sequences = self.sequences(spec, fold)
        if fold is None:
            log.info("Training on the whole corpus.")
        else:
            log.info("Training without fold %d of %d.", fold + 1, len(self._folds.numbers))
        _require_all_modes(sequences.windows["mode"][sequences.rows], self._corpus.modes)
        ensemble = fit_ensemble(sequences, self._corpus.taxonomy, self._seed)
        return FittedEnsemble(self._describe(spec), ensemble)

    def _describe(self, spec: ModelSpec) -> Description:
        return spec.describe(self._corpus.taxonomy, self._windowing)

    def _in_each_fold(self, spec: ModelSpec) -> list[ModelSpec]:
        """Features that were selected on this corpus are selected again, without the fold."""
        if spec.origin is None:
            return [spec] * len(self._folds.numbers)
        if spec.origin not in self._selected:
            self._selected[spec.origin] = self._select_again(spec.origin)
        return [spec._replace(features=features) for features in self._selected[spec.origin]]

    def _select_again(self, origin: Origin) -> list[tuple[str, ...]]:
        names = origin.features
        offered = self.held_out.plain.columns(columns_of(names, self.held_out.names))
        jobs = [
            (offered.outside(self._folds.of_group, fold).sample(WINDOWS, self._seed),)
            for fold in self._folds.numbers
        ]
        selections = run_all("Selecting again in each fold", origin.selector.select, jobs)
        return [tuple(names[column] for column in selection.kept) for selection in selections]


def _union(lists: Iterable[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(lists)))


def _require_all_modes(present: np.ndarray, modes: Sequence[str]) -> None:
    lacking = [mode for number, mode in enumerate(modes) if number not in present]
    if lacking:
        raise StreamerError(
            f"too little of {', '.join(lacking)} is left to learn from: "
            "record more, or leave it out with --modes"
        )


def _fit_estimator(
    spec: ModelSpec, description: Description, examples: Examples, seed: int
) -> FittedEstimator:
    _require_all_modes(examples.mode, description.modes)
    if spec.stitched and spec.classifier == "mlp":
        return FittedEstimator(description, fit_perceptron(examples, description.modes, seed))
    return FittedEstimator(description, fit_classifier(spec.classifier, examples, seed))
