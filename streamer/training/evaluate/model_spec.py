"""What to train: features and a classifier."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from streamer.errors import StreamerError
from streamer.features.invariant.names import NAMES as INVARIANT
from streamer.training.data.corpus import Corpus
from streamer.training.data.examples import Examples
from streamer.training.fit.classifiers import fit_classifier
from streamer.training.fit.network import fit_network
from streamer.training.selection.origin import Origin, find_origin


class ModelSpec(NamedTuple):
    """The specification of a model, from which one is fitted for each fold."""

    name: str  # of the set of features, or of their file
    features: tuple[str, ...]
    classifier: str
    augmented: bool = True  # if it is trained on stitched trips
    origin: Origin | None = None  # if the features were selected on this same corpus

    @property
    def offered(self) -> tuple[str, ...]:
        """The features that any fold may use."""
        return self.origin.features if self.origin else self.features

    @property
    def stitched(self) -> bool:
        """Whether it learns from whole trips, as features with a memory must."""
        return have_memory(self.features)

    def with_origin(self, corpus: Corpus) -> "ModelSpec":
        return self._replace(origin=find_origin(self.name, self.features, corpus))

    def fit(self, examples: Examples, modes: Sequence[str], seed: int) -> Any:
        lacking = [mode for number, mode in enumerate(modes) if number not in examples.mode]
        if lacking:
            raise StreamerError(
                f"too little of {', '.join(lacking)} is left to learn from: "
                "record more, or leave it out with --modes"
            )
        if self.stitched and self.classifier == "mlp":
            return fit_network(examples, modes, seed)
        return fit_classifier(self.classifier, examples, seed)


def have_memory(features: Sequence[str]) -> bool:
    return not set(INVARIANT).isdisjoint(features)
