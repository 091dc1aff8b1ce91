"""A learner as it is saved."""

from typing import Annotated

import msgspec
import numpy as np

from streamer.core.regression import ROWS_A_MODE
from streamer.core.samples import Array

FORMAT = 3  # 2 has its rows as lists and no `utc`, and 1 also lacks `has_old_basis`
PACKED = np.dtype("<i2")
PACKED_UTC = np.dtype("<f8")

ListedRow = tuple[list[float], list[float]]  # the inputs, and the model's log probabilities
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class Stored(msgspec.Struct):
    """A learner as plain numbers. Its rows are packed, since writing them out as text is slow."""

    format: int
    weights: list[list[float]]
    rows: list[bytes | list[ListedRow]]  # by mode
    seen: list[Count]
    has_old_basis: bool = False  # it was begun on the model that 0.1.0 shipped
    utc: list[bytes] | None = None  # by mode: when each row's window ended

    def fits(self, modes: int, width: int) -> bool:
        """Whether it has this many modes and inputs throughout."""
        if not len(self.weights) == len(self.rows) == len(self.seen) == modes:
            return False
        if any(len(weights) != width for weights in self.weights):
            return False
        if not all(_rows_fit(rows, modes, width) for rows in self.rows):
            return False
        if self.utc is None:
            return True
        counts = [len(self.rows_of(mode, np.ones(width + modes))) for mode in range(modes)]
        return [len(times) / PACKED_UTC.itemsize for times in self.utc] == counts

    def utc_of(self, mode: int) -> Array | float:
        return np.frombuffer(self.utc[mode], PACKED_UTC) if self.utc else 0.0

    def rows_of(self, mode: int, scales: Array) -> Array:
        """The mode's rows in whole numbers. Those that are listed are multiplied by `scales`."""
        rows = self.rows[mode]
        if isinstance(rows, bytes):
            return np.frombuffer(rows, PACKED).reshape(-1, len(scales))
        numbers = np.reshape([inputs + logs for inputs, logs in rows], (-1, len(scales)))
        limits = np.iinfo(PACKED)
        return np.rint(numbers * scales).clip(limits.min, limits.max).astype(PACKED)


def _rows_fit(rows: bytes | list[ListedRow], modes: int, width: int) -> bool:
    if isinstance(rows, bytes):
        count, rest = divmod(len(rows), (width + modes) * PACKED.itemsize)
        return count <= ROWS_A_MODE and not rest
    shapes = {(len(inputs), len(logs)) for inputs, logs in rows}
    return len(rows) <= ROWS_A_MODE and shapes <= {(width, modes)}
