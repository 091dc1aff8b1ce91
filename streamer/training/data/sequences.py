"""The windows of many trips, in order, with their features and their truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array

WINDOW = np.dtype(
    [
        ("mode", "i2"),
        ("looks", "i2"),  # the mode that the window alone shows: a standing vehicle is at rest
        ("stretch", "i4"),  # the corpus's stretch that it came from
        ("begins_step", "?"),
        ("settled", "?"),  # the step before it hardly shows in it
    ]
)
TRIP = np.dtype([("start", "i8"), ("end", "i8"), ("folds", "i8")])  # a bit for each fold it uses


class Sequences(NamedTuple):
    """Trips, laid end to end. `values` and `windows` have a row for each window."""

    values: Array
    windows: Array
    trips: Array

    @classmethod
    def of_trip(cls, values: Array, windows: Array, folds: int) -> Sequences:
        return cls(values, windows, np.array([(0, len(windows), folds)], TRIP))

    @classmethod
    def joined(cls, parts: Sequence[Sequences]) -> Sequences:
        trips = []
        offset = 0
        for part in parts:
            moved = part.trips.copy()
            moved["start"] += offset
            moved["end"] += offset
            trips.append(moved)
            offset += len(part.windows)
        values = np.concatenate([part.values for part in parts])
        windows = np.concatenate([part.windows for part in parts])
        return cls(values, windows, np.concatenate(trips))

    @property
    def rows(self) -> Array:
        """The windows of its trips. There may be others in the arrays."""
        spans = [np.arange(start, end) for start, end, _ in self.trips.tolist()]
        return np.concatenate([np.empty(0, np.int64), *spans])

    @property
    def trip_of_row(self) -> Array:
        """For each of `rows`, the number of its trip."""
        return np.repeat(np.arange(len(self.trips)), self.trips["end"] - self.trips["start"])

    def without(self, fold: int) -> Sequences:
        """The trips that have nothing of this fold in them. The arrays are shared."""
        return self._replace(trips=self.trips[self.trips["folds"] & (1 << fold) == 0])

    def columns(self, which: Array) -> Sequences:
        if np.array_equal(which, np.arange(self.values.shape[1])):
            return self
        return self._replace(values=self.values.take(which, axis=1))
