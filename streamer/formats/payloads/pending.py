"""Samples that wait until something about them is known."""

from streamer.core.samples import Samples

MAX_PENDING_SAMPLES = 40_000


class Pending:
    """A queue of samples. Past a limit, those that are in it are dropped."""

    def __init__(self, limit: int = MAX_PENDING_SAMPLES) -> None:
        self._limit = limit
        self.count = 0
        self.dropped = 0
        self._parts: list[Samples] = []

    def add(self, samples: Samples) -> None:
        if self.count > self._limit:
            self.drop()
        self._parts.append(samples)
        self.count += len(samples.t)

    def peek(self) -> Samples:
        self._parts = [Samples.joined(self._parts)]
        return self._parts[0]

    def take(self) -> Samples:
        samples = self.peek()
        self._clear()
        return samples

    def drop(self) -> None:
        self.dropped += self.count
        self._clear()

    def take_dropped(self) -> int:
        """How many were dropped since the last call."""
        dropped = self.dropped
        self.dropped = 0
        return dropped

    def _clear(self) -> None:
        self._parts = []
        self.count = 0
