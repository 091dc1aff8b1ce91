"""Computes the groups of published features that hold a wanted one, and no others."""

from collections.abc import Sequence

import numpy as np

from streamer.core.resample import Blocks
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.features.published.bands import band_energies
from streamer.features.published.names import DIRECTIONAL, DOMAINS, GROUP_OF, SIGNALS, Group
from streamer.features.published.peaks import Peaks
from streamer.features.published.signals import Signals
from streamer.features.published.statistics import COLUMNS, Statistics
from streamer.features.sliding import Sliding


class Published:
    columns: Sequence[str]

    def __init__(self, wanted: Sequence[str], windowing: Windowing, capacity: int) -> None:
        groups = {GROUP_OF[name] for name in wanted}
        statistical, frequency, peak = (
            [s for s in SIGNALS if Group(s, d) in groups] for d in DOMAINS
        )
        windowed = [signal for signal in SIGNALS if signal in statistical + frequency]
        self.columns = [
            *(
                name
                for s in statistical
                for name in (*Group(s, "statistical").names, *[""] * COLUMNS)[:COLUMNS]
            ),
            *(name for s in frequency for name in Group(s, "frequency").names),
            *(name for s in peak for name in Group(s, "peak").names),
        ]
        self._windowed, self._peaked = _Pick(windowed, SIGNALS), _Pick(peak, SIGNALS)
        self._described, self._banded = _Pick(statistical, windowed), _Pick(frequency, windowed)
        self._signals = Signals(capacity)
        self._windows = Sliding(
            capacity, windowing.blocks, len(windowed), windowing.block, np.float32
        )
        self._statistics = Statistics(np.isin(statistical, DIRECTIONAL), windowing, capacity)
        self._peaks = Peaks(len(peak), windowing, capacity)

    def compute(self, blocks: Blocks, windows: int) -> Array:
        signals, parts = self._signals.derive(blocks), []
        windowed = self._windowed(signals)
        whole = self._windows.slide(blocks.info, windowed, windows)
        if self._banded:
            parts.append(band_energies(self._banded(whole)))
        if self._described:  # after the bands, since it sorts the windows in place
            parts.insert(
                0,
                self._statistics.compute(
                    blocks.info, self._described(windowed), self._described(whole)
                ),
            )
        if self._peaked:
            parts.append(self._peaks.compute(blocks.info, self._peaked(signals), windows))
        return np.hstack([part.reshape(windows, part.shape[1] * part.shape[2]) for part in parts])


class _Pick:
    """Takes some of the signals from an array that holds more."""

    def __init__(self, some: Sequence[str], of: Sequence[str]) -> None:
        self._indices = np.array([of.index(signal) for signal in some], np.intp)

    def __bool__(self) -> bool:
        return len(self._indices) > 0

    def __call__(self, signals: Array) -> Array:
        return (
            signals
            if len(self._indices) == signals.shape[1]
            else signals.take(self._indices, axis=1)
        )
