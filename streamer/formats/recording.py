"""A recording, or a part of one, as read from a file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamer.core.samples import Array, Samples


@dataclass(frozen=True)
class Recording:
    """`t` is in seconds, (n,); `xyz` in m/s², (n, 3); `mode`, if the file has labels, is "" where none."""

    t: Array
    xyz: Array
    mode: Array | None = None

    @property
    def samples(self) -> Samples:
        return Samples(self.t, self.xyz)

    @classmethod
    def joined(cls, parts: Sequence["Recording"]) -> "Recording":
        labels = [part.mode for part in parts if part.mode is not None]
        return cls(
            np.concatenate([part.t for part in parts]),
            np.concatenate([part.xyz for part in parts]),
            np.concatenate(labels) if labels else None,
        )
