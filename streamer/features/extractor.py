"""Computes a list of named features, with only the families that it draws on."""

from collections.abc import Sequence

import numpy as np

from streamer.core.resample import Blocks
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.features.family import Family
from streamer.features.invariant import names as invariant
from streamer.features.invariant.family import Invariant
from streamer.features.published import names as published
from streamer.features.published.family import Published

FAMILIES: dict[type[Family], frozenset[str]] = {
    Invariant: frozenset(invariant.NAMES),
    Published: frozenset(published.GROUP_OF),
}


class Extractor:
    """The stage that turns blocks into the named features, in the order given."""

    def __init__(self, names: Sequence[str], windowing: Windowing, capacity: int) -> None:
        self._families: list[Family] = []
        for family, offered in FAMILIES.items():
            wanted = [name for name in names if name in offered]
            if wanted:
                self._families.append(family(wanted, windowing, capacity))
        self.computed = [column for family in self._families for column in family.columns]
        self._order: Array | None = None
        if self.computed != list(names):
            places = {name: place for place, name in enumerate(self.computed)}
            self._order = np.array([places[name] for name in names])

    @property
    def memory(self) -> list[Array]:
        return [array for family in self._families for array in family.memory]

    def compute(self, blocks: Blocks, windows: int) -> Array:
        """Take in the blocks, and return a row for each of the windows that they end."""
        parts = [family.compute(blocks, windows) for family in self._families]
        values = parts[0] if len(parts) == 1 else np.hstack(parts)
        if self._order is None:
            return values
        return values.take(self._order, axis=1)
