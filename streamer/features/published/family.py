"""Computes the groups of published features that hold a wanted one, and no others."""

from collections.abc import Sequence

import numpy as np

from streamer.core.resample import Blocks
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.features.published.bands import Bands
from streamer.features.published.names import GROUP_OF, SIGNALS, Group
from streamer.features.published.peaks import Peaks
from streamer.features.published.signals import Signals
from streamer.features.published.statistics import COLUMNS, Statistics


class Published:
    """The family of the 376 published features."""

    columns: Sequence[str]

    def __init__(self, wanted: Sequence[str], windowing: Windowing, capacity: int) -> None:
        groups = {GROUP_OF[name] for name in wanted}
        statistical = _signals_in(groups, "statistical")
        frequency = _signals_in(groups, "frequency")
        peak = _signals_in(groups, "peak")
        self.columns = _columns(statistical, frequency, peak)
        self._signals = Signals(capacity)
        self._stages = [
            stage(np.array([SIGNALS.index(signal) for signal in chosen]), windowing, capacity)
            for stage, chosen in ((Statistics, statistical), (Bands, frequency), (Peaks, peak))
            if chosen
        ]

    @property
    def memory(self) -> list[Array]:
        return self._signals.memory + [array for stage in self._stages for array in stage.memory]

    def compute(self, blocks: Blocks, windows: int) -> Array:
        signals = self._signals.derive(blocks)
        parts = [stage.compute(blocks.info, signals, windows) for stage in self._stages]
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
