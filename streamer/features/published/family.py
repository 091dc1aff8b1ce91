"""Computes the groups of published features that hold a wanted one, and no others."""

from collections.abc import Sequence

import numpy as np

from streamer.core.resample import Blocks
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.features.published.bands import band_energies
from streamer.features.published.names import DIRECTIONAL, GROUP_OF, SIGNALS, Group
from streamer.features.published.peaks import Peaks
from streamer.features.published.signals import Signals
from streamer.features.published.statistics import COLUMNS, Statistics
from streamer.features.sliding import Sliding


class Published:
    """The family of the 376 published features."""

    columns: Sequence[str]

    def __init__(self, wanted: Sequence[str], windowing: Windowing, capacity: int) -> None:
        groups = {GROUP_OF[name] for name in wanted}
        statistical = _signals_in(groups, "statistical")
        frequency = _signals_in(groups, "frequency")
        peak = _signals_in(groups, "peak")
        windowed = [signal for signal in SIGNALS if signal in statistical + frequency]
        self.columns = _columns(statistical, frequency, peak)
        self._for_windows = _Pick(windowed, SIGNALS)
        self._for_peaks = _Pick(peak, SIGNALS)
        self._for_statistics = _Pick(statistical, windowed)
        self._for_bands = _Pick(frequency, windowed)
        self._signals = Signals(capacity)
        self._windows = Sliding(
            capacity, windowing.blocks, len(windowed), windowing.block, np.float32
        )
        self._statistics = Statistics(np.isin(statistical, DIRECTIONAL), windowing, capacity)
        self._peaks = Peaks(len(peak), windowing, capacity)

    @property
    def memory(self) -> list[Array]:
        return [
            *self._signals.memory,
            *self._windows.memory,
            *self._statistics.memory,
            *self._peaks.memory,
        ]

    def compute(self, blocks: Blocks, windows: int) -> Array:
        signals = self._signals.derive(blocks)
        in_blocks = self._for_windows.take(signals)
        in_windows = self._windows.slide(blocks.info, in_blocks, windows)
        parts = []
        if self._for_bands.wanted:
            parts.append(band_energies(self._for_bands.take(in_windows)))
        if self._for_statistics.wanted:  # after the bands, since it sorts the windows in place
            statistics = self._statistics.compute(
                blocks.info,
                self._for_statistics.take(in_blocks),
                self._for_statistics.take(in_windows),
            )
            parts.insert(0, statistics)
        if self._for_peaks.wanted:
            parts.append(self._peaks.compute(blocks.info, self._for_peaks.take(signals), windows))
        return np.hstack([part.reshape(windows, part.shape[1] * part.shape[2]) for part in parts])


def _signals_in(groups: set[Group], domain: str) -> list[str]:
    return [signal for signal in SIGNALS if Group(signal, domain) in groups]


def _columns(statistical: list[str], frequency: list[str], peak: list[str]) -> list[str]:
    columns: list[str] = []
    for signal in statistical:
        names = Group(signal, "statistical").names
        columns += names
        columns += [""] * (COLUMNS - len(names))  # a magnitude leaves some columns unused
    for signal in frequency:
        columns += Group(signal, "frequency").names
    for signal in peak:
        columns += Group(signal, "peak").names
    return columns


class _Pick:
    """A choice of signals, to take from an array that holds more."""

    def __init__(self, some: Sequence[str], of: Sequence[str]) -> None:
        self.wanted = len(some) > 0
        self._indices = np.array([of.index(signal) for signal in some], np.intp)

    def take(self, signals: Array) -> Array:
        if len(self._indices) == signals.shape[1]:
            return signals
        return signals.take(self._indices, axis=1)
