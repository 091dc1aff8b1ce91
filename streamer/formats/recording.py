"""A recording, or a part of one, as read from a file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamer.core.samples import Array, Samples
from streamer.formats.wallclock import WallClock


@dataclass(frozen=True)
class Recording:
    t: Array  # seconds, (n,)
    xyz: Array  # m/s², (n, 3)
    mode: Array | None = None  # each sample's label, or "", if the file has labels
    clock: WallClock | None = None

    @property
    def samples(self) -> Samples:
        return Samples(self.t, self.xyz)

    def rows(self, which: Array | slice) -> "Recording":
        return Recording(
            self.t[which],
            self.xyz[which],
            None if self.mode is None else self.mode[which],
            self.clock,
        )

    @classmethod
    def joined(cls, parts: Sequence["Recording"]) -> "Recording":
        mode = None
        if any(part.mode is not None for part in parts):
            mode = np.concatenate(
                [np.full(len(p.t), "", object) if p.mode is None else p.mode for p in parts]
            )
        return cls(
            np.concatenate([p.t for p in parts]),
            np.concatenate([p.xyz for p in parts]),
            mode,
            parts[0].clock,
        )
