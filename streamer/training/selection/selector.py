"""A way of selecting features, with its settings."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

from streamer.training.data.examples import Examples
from streamer.training.fit.classifiers import quick_classifier
from streamer.training.selection.filters import FILTERS
from streamer.training.selection.wrappers import (
    Criterion,
    LikelihoodRatio,
    ValidationF1,
    backward,
    forward,
)

WINDOWS = 3000
FILTER_COUNT = 20
WRAPPER_WINDOWS = 1200  # a wrapper fits thousands of classifiers


class Selection(NamedTuple):
    """The column numbers that were kept, and those that came next."""

    kept: list[int]
    runners_up: list[int]  # best first


@dataclass(frozen=True)
class Selector:
    """A filter or a wrapper. Its fields are stored in the lists that it makes."""

    method: str  # a filter, forward or backward
    criterion: str = "likelihood"  # or f1
    classifier: str = "forest"
    count: int | None = None
    pool: int = 40
    pool_filter: str = "dependency"
    seed: int = 0

    @property
    def title(self) -> str:
        if self.method in FILTERS:
            return f"the {self.method} filter"
        return f"{self.method} selection by {self.criterion}"

    def select(self, examples: Examples) -> Selection:
        # Quick fits stop before they converge.
        with warnings.catch_warnings(action="ignore"):
            if self.method in FILTERS:
                return self._filter(examples)
            return self._wrap(examples)

    def _filter(self, examples: Examples) -> Selection:
        count = self.count or FILTER_COUNT
        ranked = FILTERS[self.method](examples.values, examples.mode, max(count, self.pool))
        return Selection(ranked[:count], ranked[count:])

    def _wrap(self, examples: Examples) -> Selection:
        pool = FILTERS[self.pool_filter](examples.values, examples.mode, self.pool)
        criterion = self._criterion(examples.sample(WRAPPER_WINDOWS, self.seed))
        most = self.count or self.pool
        if self.method == "forward":
            return Selection(forward(criterion, pool, most), [])
        kept, removed = backward(criterion, pool, most)
        return Selection(kept, removed)

    def _criterion(self, examples: Examples) -> Criterion:
        if self.criterion == "likelihood":
            return LikelihoodRatio(examples)
        return ValidationF1(examples, quick_classifier(self.classifier, self.seed), self.seed)
