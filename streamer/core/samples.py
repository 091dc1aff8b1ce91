"""Samples as they enter the engine."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamer.core.limits import MAX_GAP_S

Array = NDArray[Any]

# Once glibc has freed a block this large, it reuses the memory of each chunk's arrays and does not
# map it afresh.
bytes(2**24)


class Samples(NamedTuple):
    """Times in seconds, float64 (n,), and total acceleration in m/s², float32 (n, 3)."""

    t: Array
    xyz: Array

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        if len(parts) == 1:
            return parts[0]
        times, axes = zip(*parts, strict=True)
        return cls(np.concatenate(times), np.concatenate(axes))

    def in_time_order(self) -> "Samples":
        """Of several samples with one time, the first is kept."""
        if (np.diff(self.t) > 0).all():
            return self
        t, places = np.unique(self.t, return_index=True)
        return Samples(t, self.xyz[places])

    def unbroken(self, longest_step: float = MAX_GAP_S) -> Iterator["Samples"]:
        """Cut at each gap. The times must rise."""
        cuts = np.flatnonzero(np.diff(self.t) > longest_step) + 1
        for start, end in pairwise([0, *cuts.tolist(), len(self.t)]):
            if start < end:
                yield Samples(self.t[start:end], self.xyz[start:end])

    def chunks(self, size: int = 2**16) -> Iterator["Samples"]:
        for start in range(0, len(self.t), size):
            yield Samples(self.t[start : start + size], self.xyz[start : start + size])


class Batch(NamedTuple):
    """The samples of many messages, from any devices, end to end.

    Message i is for the device in `rows[i]` and has `sizes[i]` samples.
    """

    rows: Array
    sizes: Array
    t: Array
    xyz: Array

    def messages(self) -> Iterator[tuple[int, Samples]]:
        """Each with its device's row."""
        bounds = pairwise([0, *self.sizes.cumsum().tolist()])
        for row, (start, end) in zip(self.rows.tolist(), bounds, strict=True):
            yield row, Samples(self.t[start:end], self.xyz[start:end])

    @classmethod
    def of(cls, rows: Sequence[int], messages: Sequence[Samples]) -> "Batch":
        times, axes = zip(*messages, strict=True)
        t = np.concatenate(times, dtype=np.float64)
        xyz = np.concatenate(axes, out=np.empty((len(t), 3), np.float32))
        sizes = np.array(list(map(len, times)), np.int64)
        return cls(np.array(rows, np.int64), sizes, t, xyz)
