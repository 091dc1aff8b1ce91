"""What the engine needs of personal learners."""

from typing import Protocol

from streamer.core.samples import Array


class Adapter(Protocol):
    """A learner as the engine sees it: one device's correction of the model's answers."""

    @property
    def learnt(self) -> dict[str, int]:
        """The windows that it has learnt from, by mode."""
        ...

    def adapt(self, values: Array, evidence: Array) -> tuple[Array, Array]:
        """One window's probabilities now, and as they would have been before this stretch."""
        ...

    def learn(self, values: Array, evidence: Array, mode: int) -> None: ...

    def begin_stretch(self) -> None:
        """The windows that follow are under another label."""


class Learners(Protocol):
    """The place where the learners are kept."""

    def open(self, device: str, create: bool) -> Adapter | None:
        """The device's stored learner or, if asked, a new one."""
        ...

    def close(self, device: str, erase: bool) -> None: ...

    def problems(self) -> list[str]:
        """What is wrong now, a sentence each. Any thread may ask."""
        ...
