"""Everything about a model but its weights."""

from typing import Annotated, Any

import msgspec

from streamer.core.modes import Taxonomy
from streamer.core.smoothing import Smoothing
from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.features.catalogue import resolve
from streamer.versioned import decode_versioned

METADATA_KEY = "streamer"
FORMAT = 1
MAX_MODES = 64

Finite = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]  # so that no product overflows


class Anchor(msgspec.Struct, array_like=True):
    """A training row, which a personal learner rehearses so as not to forget the modes that were never labelled."""

    components: list[Finite]
    log_probabilities: list[Finite]
    mode: int


class Basis(msgspec.Struct, frozen=True):
    """A personal learner works on `(features - mean) @ projection`."""

    mean: list[Finite]
    projection: list[list[Finite]]
    anchors: list[Anchor]

    def fits(self, features: int, modes: int) -> bool:
        widths = {*map(len, self.projection), *(len(anchor.components) for anchor in self.anchors)}
        sound = [
            len(anchor.log_probabilities) == modes and 0 <= anchor.mode < modes
            for anchor in self.anchors
        ]
        return (
            len(self.mean) == len(self.projection) == features
            and len(widths) == 1
            and any(sound)
            and all(sound)
        )


class Description(msgspec.Struct, frozen=True):
    format: int
    features: tuple[Annotated[str, msgspec.Meta(max_length=80)], ...]
    window: float
    hop: float
    # Each mode's family, in the order of the graph's output.
    families: Annotated[dict[str, str], msgspec.Meta(min_length=2, max_length=MAX_MODES)]
    smoothing: Smoothing
    personal: Basis | None = None
    training: dict[str, Any] = {}
    scores: dict[str, Any] = {}

    @property
    def modes(self) -> tuple[str, ...]:
        return tuple(self.families)

    @property
    def taxonomy(self) -> Taxonomy:
        return Taxonomy(self.families)

    @property
    def windowing(self) -> Windowing:
        return Windowing(self.window, self.hop)

    @classmethod
    def decode(cls, text: str) -> "Description":
        description = decode_versioned(text, cls, FORMAT, "its description", "train it again")
        if resolve(description.features) != description.features:
            raise StreamerError("its list of features is damaged: train it again")
        Windowing(description.window, description.hop)
        if any(
            len(fit) != 1 + len(description.modes)
            for fit in description.smoothing.calibration or ()
        ):
            raise StreamerError("its calibration does not fit its modes: train it again")
        if description.personal and not description.personal.fits(
            len(description.features), len(description.modes)
        ):
            raise StreamerError("its basis for learning is damaged: train it again")
        return description
