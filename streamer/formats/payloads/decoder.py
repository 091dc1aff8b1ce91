"""What every format's decoder is, and the one result that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from streamer.core.samples import Samples
from streamer.formats.hints import Hints
from streamer.formats.units.timebase import LastHeard


class Annotation(NamedTuple):
    """A note that came among the samples. It is a label if it names a mode."""

    text: str
    t: float


class Decoded(msgspec.Struct, gc=False):
    """What a message, or the passing of time, has given."""

    samples: Sequence[Samples] = ()  # in seconds and m/s²
    labels: Sequence[Annotation] = ()
    drops: Sequence[tuple[str, int]] = ()  # a reason, and how many samples
    refusal: str = ""  # why the device's samples cannot be used, for as long as that holds
    end: bool = False  # of the track
    unit: str | None = None  # that the device sends in, once it is known
    waiting: bool = False  # samples are pending, so `flush` must be called

    def then(self, later: Decoded) -> Decoded:
        """This and a later result as one."""
        return msgspec.structs.replace(
            later,
            samples=[*self.samples, *later.samples],
            labels=[*self.labels, *later.labels],
            drops=[*self.drops, *later.drops],
        )


class Decoder(ABC):
    """The memory that one format needs for one device's messages."""

    @abstractmethod
    def __init__(self, hints: Hints) -> None:
        """`hints` are what the user says of samples that do not say it themselves."""

    @abstractmethod
    def feed(self, content: Any, now: float) -> Decoded:
        """Take what the format's `parse` made of a message. `now` is any steady clock."""

    def resume(self, last_heard: LastHeard) -> None:  # noqa: B027 (most formats need nothing)
        """The device has sent before, so its counter may have wrapped."""

    def flush(self, now: float) -> Decoded:
        """Give what has waited long enough.

        An infinite `now` ends the stream: give all that can be used, and count the rest as dropped.
        """
        return Decoded()

    @property
    def time_unit(self) -> str | None:
        """The unit of the device's own stamps, once it is known."""
        return "s"

    @property
    def pending(self) -> int:
        """How many samples are held back."""
        return 0

    def to_seconds(self, ticks: float) -> float:
        """The time that a sample with this stamp gets. It changes nothing."""
        return ticks
