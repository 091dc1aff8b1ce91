"""The first half of the engine: from samples to the features of each window."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.clock import Clocks, Runs
from streamer.core.health import HEALTH, Condition, explain
from streamer.core.resample import Resampler
from streamer.core.samples import Array
from streamer.core.windows import Windowing, Windows
from streamer.features.extractor import Extractor


class Featured(NamedTuple):
    """Some windows, and a row of features for each."""

    windows: Array  # the BLOCK record that ends each
    values: Array

    @classmethod
    def joined(cls, parts: Sequence["Featured"]) -> "Featured":
        if len(parts) == 1:
            return parts[0]
        windows, values = zip(*parts, strict=True)
        # Told the type, NumPy does not compare the records' fields for each part.
        return cls(np.concatenate(windows, dtype=windows[0].dtype), np.concatenate(values))


class FeatureStream:
    """The clocks, resamplers, windows and features of up to `capacity` devices."""

    def __init__(self, names: Sequence[str], windowing: Windowing, capacity: int) -> None:
        self.health = np.zeros(capacity, HEALTH)
        self.clocks = Clocks(self.health)
        self._window_s = windowing.window
        self._resampler = Resampler(capacity, windowing.block)
        self._windows = Windows(self.health, windowing)
        self._extractor = Extractor(names, windowing, capacity)

    def features(self, runs: Runs) -> Iterator[Featured]:
        """The windows that `clocks.admit` completed, a chunk at a time."""
        for blocks in self._resampler.blocks(runs):
            windows = self._windows.mark(blocks)
            values = self._extractor.compute(blocks, len(windows))
            if len(windows):
                yield Featured(windows, values)

    def missing(self, row: int) -> float:
        """The seconds of the device's track that had no samples."""
        return float(self._resampler.grids["missing"][row])

    def why_nothing(self, row: int) -> str:
        """Why a whole recording gave no window."""
        health = self.health[row]
        if Condition(health["condition"]).refused:
            return explain(health, self._window_s)
        if health["late"] + health["duplicate"] > health["used"]:
            return (
                "its timestamps repeat or run backwards: "
                "sort it by time, in seconds with their fractions"
            )
        if health["invalid"] > health["used"]:
            return "most of its samples are not finite numbers"
        if health["gaps"] or health["isolated"]:
            return (
                "no stretch between its gaps is as long as one window: "
                f"record {self._window_s:g} s without a gap"
            )
        return f"it is shorter than one window: record at least {self._window_s:g} s"
