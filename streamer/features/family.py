"""What every family of features provides."""

from collections.abc import Sequence
from typing import Protocol

from streamer.core.resample import Blocks
from streamer.core.samples import Array
from streamer.core.windows import Windowing


class Family(Protocol):
    """A group of features that share their per-device state."""

    columns: Sequence[str]
    """What `compute` gives: at least the wanted features, and any that come free with them."""

    def __init__(self, wanted: Sequence[str], windowing: Windowing, capacity: int) -> None: ...

    @property
    def memory(self) -> list[Array]:
        """The arrays, a row a device, that hold all that it remembers."""
        ...

    def compute(self, blocks: Blocks, windows: int) -> Array:
        """Take in the blocks, and return a float32 row for each of the windows that they end."""
        ...
