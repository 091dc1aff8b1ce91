"""Reads a second table in step with a first."""

from collections.abc import Iterator

import numpy as np

from streamer.core.samples import Array


class Alongside:
    """A table of times and values, read just far enough to cover each chunk of another."""

    def __init__(self, chunks: Iterator[tuple[Array, Array]]) -> None:
        self._chunks = chunks
        self._t, self._values = next(chunks)

    def covering(self, t: Array) -> tuple[Array, Array]:
        first = max(int(np.searchsorted(self._t, t[0])) - 1, 0)
        self._t = self._t[first:]
        self._values = self._values[first:]
        while self._t[-1] < t[-1] and (chunk := next(self._chunks, None)):
            more_t, more_values = chunk
            self._t = np.concatenate([self._t, more_t])
            self._values = np.concatenate([self._values, more_values])
        return self._t, self._values
