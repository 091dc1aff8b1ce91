"""One split of a corpus, with its features computed once for every model that is compared on it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.features.invariant.names import NAMES as INVARIANT
from streamer.training.bench import Bench
from streamer.training.classifiers import fit_classifier
from streamer.training.corpus import Corpus
from streamer.training.examples import Examples, plain_examples
from streamer.training.folds import Groups
from streamer.training.network import fit_network
from streamer.training.parallel import run_all
from streamer.training.rehearsal import Rehearsal
from streamer.training.selection.origin import Origin
from streamer.training.selection.selector import WINDOWS, select_and_test
from streamer.training.trips import Stitcher

PLAIN = "plain"  # the recordings' own windows, beside the kinds of trip


class Candidate(NamedTuple):
    name: str
    features: tuple[str, ...]
    classifier: str
    augmented: bool = True  # where it is trained on stitched trips
    origin: Origin | None = None  # where the features were selected on this same corpus

    @property
    def offered(self) -> tuple[str, ...]:
        """The features that any fold may use."""
        return self.origin.features if self.origin else self.features

    @property
    def stitched(self) -> bool:
        """Features with a memory are learnt from whole trips."""
        return _have_memory(self.features)


class Study:
    def __init__(
        self,
        corpus: Corpus,
        groups: Groups,
        fold_of: Array,
        windowing: Windowing,
        candidates: Sequence[Candidate],
        seed: int,
    ) -> None:
        self.corpus, self.groups, self.fold_of, self.windowing, self._seed = (
            corpus,
            groups,
            fold_of,
            windowing,
            seed,
        )
        self._names = list(
            dict.fromkeys(name for candidate in candidates for name in candidate.offered)
        )
        rehearsed = [one.offered for one in candidates if _have_memory(one.offered)]
        self._rehearsed_names = list(dict.fromkeys(name for names in rehearsed for name in names))
        self._rehearsed: dict[bool, Examples] = {}
        self._benches: dict[str, Bench] = {}
        self._selected: dict[Origin, list[tuple[str, ...]]] = {}  # by fold

    @cached_property
    def plain(self) -> Examples:
        return plain_examples(self.corpus, self.groups, self._names, self.windowing)

    def bench(self, kind: str) -> Bench:
        """`kind` names a method of `Stitcher`."""
        if kind not in self._benches:
            trips = []
            for fold in np.unique(self.fold_of).tolist():
                own = [
                    one
                    for one in self.corpus.stretches
                    if self.fold_of[self.groups.of(one)] == fold
                ]
                trips += [
                    (fold, legs)
                    for legs in getattr(Stitcher(own, self.corpus.taxonomy, self._seed), kind)()
                ]
            self._benches[kind] = Bench(trips, self.corpus.taxonomy, self._names, self.windowing)
        return self._benches[kind]

    def examples(self, candidate: Candidate) -> Examples:
        if not candidate.stitched:
            return self.plain.columns(self._columns(candidate.features))
        if candidate.augmented not in self._rehearsed:
            rehearsal = Rehearsal(self.corpus, self.groups, self.fold_of, candidate.augmented)
            self._rehearsed[candidate.augmented] = rehearsal.examples(
                self._rehearsed_names, self.windowing, self._seed
            )
        return self._rehearsed[candidate.augmented].columns(
            [self._rehearsed_names.index(n) for n in candidate.features]
        )

    def fit(self, candidate: Candidate) -> Any:
        """On the whole corpus."""
        return run_all(
            "Training", _fit, [(candidate, self.examples(candidate), self.corpus.modes, self._seed)]
        )[0]

    def fit_folds(self, candidate: Candidate) -> dict[int, Any]:
        """For each fold, a model that saw nothing of it."""
        examples, folds = self.examples(candidate), np.unique(self.fold_of).tolist()
        jobs = [
            (candidate, examples.outside(self.fold_of, fold), self.corpus.modes, self._seed)
            for fold in folds
        ]
        return dict(zip(folds, run_all("Training", _fit, jobs), strict=True))

    def out_of_fold(self, candidate: Candidate, kinds: Sequence[str]) -> dict[str, Array]:
        """Each window's probabilities from a model that saw nothing of its fold, for the kinds that have trips."""
        tests = {PLAIN: (self.plain.values, self.fold_of[self.plain.group])}
        tests |= {
            kind: (bench.values, bench.fold) for kind in kinds if (bench := self.bench(kind)).trips
        }
        folds, modes = np.unique(self.fold_of).tolist(), self.corpus.modes
        jobs = [
            (
                own,
                self.examples(own).outside(self.fold_of, fold),
                modes,
                self._seed,
                [
                    values[np.ix_(fold_of == fold, self._columns(own.features))]
                    for values, fold_of in tests.values()
                ],
            )
            for fold, own in zip(folds, self._in_each_fold(candidate, folds), strict=True)
        ]
        evidence = {
            kind: np.zeros((len(fold_of), len(modes)), np.float32)
            for kind, (_, fold_of) in tests.items()
        }
        answers = run_all(
            f"Testing {candidate.name}, {candidate.classifier}", _fit_and_answer, jobs
        )
        for fold, of_fold in zip(folds, answers, strict=True):
            for (kind, (_, fold_of)), probabilities in zip(tests.items(), of_fold, strict=True):
                evidence[kind][fold_of == fold] = probabilities
        return evidence

    def _columns(self, features: Sequence[str]) -> Array:
        return np.array([self._names.index(name) for name in features])

    def _in_each_fold(self, candidate: Candidate, folds: list[int]) -> list[Candidate]:
        """Features that were selected on this corpus are selected again, without the fold."""
        if (origin := candidate.origin) is None:
            return [candidate] * len(folds)
        if origin not in self._selected:
            offered = self.plain.columns(self._columns(origin.features))
            samples = [
                offered.outside(self.fold_of, fold).sample(WINDOWS, self._seed) for fold in folds
            ]
            found = run_all(
                "Selecting again in each fold",
                select_and_test,
                [(origin.selector, one, None) for one in samples],
            )
            self._selected[origin] = [
                tuple(origin.features[column] for column in one.kept) for one, _ in found
            ]
        return [candidate._replace(features=features) for features in self._selected[origin]]


def _have_memory(features: Sequence[str]) -> bool:
    return not set(INVARIANT).isdisjoint(features)


def _fit(candidate: Candidate, examples: Examples, modes: Sequence[str], seed: int) -> Any:
    if len(present := np.unique(examples.mode)) < len(modes):
        lacking = ", ".join(mode for number, mode in enumerate(modes) if number not in present)
        raise StreamerError(
            f"too little of {lacking} is left to learn from: record more, or leave it out with --modes"
        )
    if candidate.stitched and candidate.classifier == "mlp":
        return fit_network(examples, modes, seed)
    return fit_classifier(candidate.classifier, examples, seed)


def _fit_and_answer(
    candidate: Candidate, examples: Examples, modes: Sequence[str], seed: int, tests: list[Array]
) -> list[Array]:
    estimator = _fit(candidate, examples, modes, seed)
    return [
        estimator.predict_proba(values) if len(values) else np.empty((0, len(modes)))
        for values in tests
    ]
