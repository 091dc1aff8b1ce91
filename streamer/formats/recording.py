"""A recording, or a part of one, as read from a file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamer.core.samples import Array, Samples
from streamer.formats.wallclock import WallClock


@dataclass(frozen=True)
class Recording:
    """Samples, with their labels and time of day where the file has them."""

    t: Array  # seconds, (n,)
    xyz: Array  # m/s², (n, 3)
    mode: Array | None = None  # each sample's label, or "", if the file has labels
    clock: WallClock | None = None

    @property
    def samples(self) -> Samples:
        return Samples(self.t, self.xyz)

    def rows(self, which: Array | slice) -> Recording:
        mode = None if self.mode is None else self.mode[which]
        return Recording(self.t[which], self.xyz[which], mode, self.clock)

    @classmethod
    def joined(cls, parts: Sequence[Recording]) -> Recording:
        t = np.concatenate([part.t for part in parts])
        xyz = np.concatenate([part.xyz for part in parts])
        mode = None
        if any(part.mode is not None for part in parts):
            mode = np.concatenate([part._mode_or_blanks() for part in parts])
        return cls(t, xyz, mode, parts[0].clock)

    def _mode_or_blanks(self) -> Array:
        if self.mode is None:
            return np.full(len(self.t), "", object)
        return self.mode
