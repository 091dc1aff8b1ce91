"""Samples as they enter the engine."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Once glibc has freed a block this large, it reuses the memory of each chunk's arrays and does not
# map it afresh.
bytes(2**24)


class Samples(NamedTuple):
    """Times in seconds, float64 (n,), and total acceleration in m/s², float32 (n, 3)."""

    t: Array
    xyz: Array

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

    @classmethod
    def of(cls, rows: Sequence[int], messages: Sequence[Samples]) -> "Batch":
        times, axes = zip(*messages, strict=True)
        t = np.concatenate(times, dtype=np.float64)
        xyz = np.concatenate(axes, out=np.empty((len(t), 3), np.float32))
        sizes = np.array(list(map(len, times)), np.int64)
        return cls(np.array(rows, np.int64), sizes, t, xyz)
