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
    def joined(cls, parts: Sequence[Samples]) -> Samples:
        if len(parts) == 1:
            return parts[0]
        times, axes = zip(*parts, strict=True)
        return cls(np.concatenate(times), np.concatenate(axes))

    def in_time_order(self) -> Samples:
        """Of several samples with one time, the first is kept."""
        if (np.diff(self.t) > 0).all():
            return self
        t, places = np.unique(self.t, return_index=True)
        return Samples(t, self.xyz[places])

    def unbroken(self, longest_step: float = MAX_GAP_S) -> Iterator[Samples]:
        """Cut at each gap. The times must rise."""
        cuts = np.flatnonzero(np.diff(self.t) > longest_step) + 1
        for start, end in pairwise([0, *cuts.tolist(), len(self.t)]):
            if start < end:
                yield Samples(self.t[start:end], self.xyz[start:end])

    def chunks(self, size: int = 2**16) -> Iterator[Samples]:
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
    def of(cls, rows: Sequence[int], messages: Sequence[Samples]) -> Batch:
        sizes = [len(message.t) for message in messages]
        return cls.of_joined(rows, sizes, Samples.joined(messages))

    @classmethod
    def of_joined(cls, rows: Sequence[int], sizes: Sequence[int], samples: Samples) -> Batch:
        t = _for_kernels(samples.t, np.float64)
        xyz = _for_kernels(samples.xyz, np.float32)
        return cls(np.array(rows, np.int64), np.array(sizes, np.int64), t, xyz)


def _for_kernels(array: Array, dtype: type) -> Array:
    """numba would compile them again for another type or layout, or a read-only array."""
    if array.flags.writeable:
        return np.ascontiguousarray(array, dtype)
    return np.array(array, dtype, order="C")
