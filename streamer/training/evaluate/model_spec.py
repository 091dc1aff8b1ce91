"""What to train: features and a classifier."""

from collections.abc import Sequence
from typing import NamedTuple

from streamer.core.modes import Taxonomy
from streamer.core.smoothing import usual_smoothing
from streamer.core.switching import Switching
from streamer.core.windows import Windowing
from streamer.features.invariant.names import NAMES as INVARIANT
from streamer.model.description import RECURRENT_FORMAT, WINDOW_FORMAT, Description
from streamer.training.data.corpus import Corpus
from streamer.training.selection.origin import Origin, find_origin

RECURRENT = "recurrent"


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
    def is_recurrent(self) -> bool:
        return self.classifier == RECURRENT

    @property
    def stitched(self) -> bool:
        """Whether it learns from whole trips, as anything with a memory must."""
        return self.is_recurrent or have_memory(self.features)

    def with_origin(self, corpus: Corpus) -> ModelSpec:
        return self._replace(origin=find_origin(self.name, self.features, corpus))

    def describe(self, taxonomy: Taxonomy, windowing: Windowing) -> Description:
        """With the usual constants, and no calibration."""
        return Description(
            format=RECURRENT_FORMAT if self.is_recurrent else WINDOW_FORMAT,
            features=self.features,
            window=windowing.window,
            hop=windowing.hop,
            families=taxonomy.family_of,
            smoothing=None if self.is_recurrent else usual_smoothing(taxonomy),
            switching=Switching() if self.is_recurrent else None,
        )


def have_memory(features: Sequence[str]) -> bool:
    return not set(INVARIANT).isdisjoint(features)
