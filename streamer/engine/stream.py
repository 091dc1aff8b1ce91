"""The first half of the engine: from samples to the features of each window."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.clock import Clocks, Runs
from streamer.core.health import COUNTERS, HEALTH, Condition, explain
from streamer.core.limits import MAX_GAP_S
from streamer.core.resample import Resampler
from streamer.core.samples import Array
from streamer.core.windows import Windowing, Windows
from streamer.features.extractor import Extractor


class Featured(NamedTuple):
    """Some windows, and a row of features for each."""

    windows: Array  # the BLOCK record that ends each
    values: Array

    @classmethod
    def joined(cls, parts: Sequence[Featured]) -> Featured:
        if len(parts) == 1:
            return parts[0]
        windows, values = zip(*parts, strict=True)
        # Told the type, NumPy does not compare the records' fields for each part.
        return cls(np.concatenate(windows, dtype=windows[0].dtype), np.concatenate(values))


class Tails(NamedTuple):
    """For each of some tracks: where its usable part ends, and what is missing before that."""

    ends: Array
    missing: Array
    faults: Array  # why the rest is not usable


class FeatureStream:
    """The clocks, resamplers, windows and features of up to `capacity` devices."""

    def __init__(
        self, names: Sequence[str], windowing: Windowing, capacity: int, sets_aside: bool = False
    ) -> None:
        self.health = np.zeros(capacity, HEALTH)
        self.clocks = Clocks(self.health, sets_aside)
        self._window_s = windowing.window
        self._hop_s = windowing.hop
        self._resampler = Resampler(capacity, windowing.block)
        self._windows = Windows(self.health, windowing)
        self._extractor = Extractor(names, windowing, capacity)

    @property
    def memory(self) -> list[Array]:
        """The arrays that hold all that is remembered of each device, apart from its counts."""
        health = [
            self.health[name] for name in self.health.dtype.names or () if name not in COUNTERS
        ]
        stages = self._resampler, self._windows, self._extractor
        return [self.clocks.state, *health, *(array for one in stages for array in one.memory)]

    @property
    def brief_memory(self) -> list[Array]:
        return [self._windows.coverage, self.health["fault"]]

    def features(self, runs: Runs) -> Iterator[Featured]:
        """The windows that `clocks.admit` completed, a chunk at a time."""
        for blocks in self._resampler.blocks(runs):
            windows = self._windows.mark(blocks)
            values = self._extractor.compute(blocks, len(windows))
            if len(windows):
                yield Featured(windows, values)

    def begin_track(self, row: int, t: float, restarted: bool) -> None:
        self._windows.begin_track(row, t, restarted)

    def tails(self, rows: Array, lasts: Array) -> Tails:
        """How these tracks would end, were `lasts` their last samples."""
        coverage = self._windows.coverage[rows]
        is_usable = lasts - coverage["usable_until"] <= self._hop_s + MAX_GAP_S
        ends = np.where(is_usable, lasts, coverage["usable_until"])
        return Tails(ends, coverage["missing"].copy(), self.health["fault"][rows])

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
