"""Everything about a model but its weights."""

from typing import Annotated, Any

import msgspec

from streamer.core.decisions import Decider
from streamer.core.modes import Taxonomy
from streamer.core.smoothing import Smoother, Smoothing
from streamer.core.switching import Switcher, Switching
from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.features.catalogue import resolve
from streamer.versioned import decode_versioned

METADATA_KEY = "streamer"
# The formats of a model file.
WINDOW_FORMAT = 1  # a classifier of single windows, and a filter
RECURRENT_FORMAT = 2  # a recurrent network, and a switching rule
MAX_MODES = 64

Finite = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]  # so that no product overflows


class Anchor(msgspec.Struct, array_like=True):
    """A training row, replayed so that a learner does not forget modes that it is never taught."""

    components: list[Finite]
    log_probabilities: list[Finite]
    mode: int


class Basis(msgspec.Struct, frozen=True):
    """The space that a personal learner works in: `(features - mean) @ projection`."""

    mean: list[Finite]
    projection: list[list[Finite]]
    anchors: list[Anchor]

    def fits(self, features: int, modes: int) -> bool:
        """Whether all its shapes agree with a model of so many features and modes."""
        if not self.anchors or not len(self.mean) == len(self.projection) == features:
            return False
        widths = {len(row) for row in self.projection}
        widths |= {len(anchor.components) for anchor in self.anchors}
        return len(widths) == 1 and all(
            len(anchor.log_probabilities) == modes and 0 <= anchor.mode < modes
            for anchor in self.anchors
        )


class Description(msgspec.Struct, frozen=True, omit_defaults=True):
    """The metadata of a model file: all that is needed to serve its graph."""

    format: int
    features: tuple[Annotated[str, msgspec.Meta(max_length=80)], ...]
    window: float
    hop: float
    # Each mode's family, in the order of the graph's output.
    families: Annotated[dict[str, str], msgspec.Meta(min_length=2, max_length=MAX_MODES)]
    smoothing: Smoothing | None = None  # of a window classifier
    switching: Switching | None = None  # of a recurrent network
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

    @property
    def is_recurrent(self) -> bool:
        return self.format == RECURRENT_FORMAT

    def decider(self, capacity: int) -> Decider:
        """The stage that follows the graph, for this many devices."""
        if self.is_recurrent:
            assert self.switching
            return Switcher(self.switching, self.taxonomy, self.windowing, capacity)
        assert self.smoothing
        return Smoother(self.smoothing, self.taxonomy, self.windowing, capacity)

    @classmethod
    def decode(cls, text: str) -> Description:
        description = decode_versioned(
            text, cls, RECURRENT_FORMAT, "its description", "train it again"
        )
        description._check()
        return description

    def _check(self) -> None:
        if resolve(self.features) != self.features:
            raise StreamerError("its list of features is damaged: train it again")
        Windowing(self.window, self.hop)  # raises if they are not possible
        modes = len(self.modes)
        if not (self.switching if self.is_recurrent else self.smoothing):
            raise StreamerError("it does not say how its answers are smoothed: train it again")
        calibration = self.smoothing.calibration if self.smoothing else None
        if calibration and any(len(fit) != 1 + modes for fit in calibration):
            raise StreamerError("its calibration does not fit its modes: train it again")
        if self.personal and not self.personal.fits(len(self.features), modes):
            raise StreamerError("its basis for learning is damaged: train it again")
