"""What the engine needs of personal learners."""

from collections.abc import Callable
from typing import Protocol

from streamer.core.samples import Array


class Adapters(Protocol):
    """A bank of learners that take a batch of windows together."""

    def adapt(self, lessons: Array, values: Array, evidence: Array) -> Array:
        """The windows' probabilities now, and as they would have been before each one's stretch.

        Each window has a LESSON, and is learnt from once it has been answered.
        """
        ...


class Adapter(Protocol):
    """A learner as the engine sees it: one device's correction of the model's answers."""

    slot: int  # in its bank

    @property
    def bank(self) -> Adapters: ...

    @property
    def learnt(self) -> dict[str, int]:
        """The windows that it has learnt from, by mode."""
        ...

    def learn_new(
        self, values: Array, evidence: Array, mode: int, utc: Array, was_labelled: Array
    ) -> None:
        """Learn the windows that it has not had. `was_labelled` marks those that it may have."""
        ...

    def unlearn(self, is_wrong: Callable[[str, Array], Array]) -> None:
        """Forget the windows that `is_wrong` picks, given their mode and their ends in UTC."""
        ...


class Learners(Protocol):
    """The place where the learners are kept."""

    def open(self, device: str, create: bool) -> Adapter | None:
        """The device's stored learner or, if asked, a new one."""
        ...

    def close(self, device: str, erase: bool) -> None: ...

    def problems(self) -> list[str]:
        """What is wrong now, a sentence each. Any thread may ask."""
        ...
