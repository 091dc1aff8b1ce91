"""Lets a device leave the engine, and carry on later or in another process."""

from collections.abc import Iterator
from itertools import batched

import numpy as np

from streamer.core.jit import SOURCE_DIGEST
from streamer.core.pending import NODE
from streamer.core.samples import Array, Samples
from streamer.engine.memory import Memory
from streamer.engine.output import samples_of
from streamer.engine.stream import FeatureStream
from streamer.model.model import Model

CLOCK_VERSION = "1"  # of the fingerprints
SNAPSHOTS_AT_ONCE = 64


class Snapshots:
    """The saver and loader of devices.

    With a snapshot, a device carries on as if it had never left. A brief is small enough to save
    every few seconds: with it the open leg carries on, and the window and the model start afresh.
    Its clock outlasts any change of model, and its settled mode one that keeps the same modes.
    """

    def __init__(
        self,
        stream: FeatureStream,
        settled: list[Array],
        legs: list[Array],
        others: list[Array],
        model: Model,
    ) -> None:
        version = model.digest + SOURCE_DIGEST
        self._stream = stream
        self._clock = Memory(stream.clocks.brief_memory, CLOCK_VERSION)
        self._settled = Memory(settled, repr(model.description.modes))
        self._leg = Memory([*stream.brief_memory, *legs], version)
        self._whole = Memory([*stream.memory, *settled, *legs, *others], version)

    def briefs(self, rows: Array) -> list[bytes]:
        parts = self._clock.save(rows), self._settled.save(rows), self._leg.save(rows)
        return list(map(b"".join, zip(*parts, strict=True)))

    def snapshots(self, rows: Array) -> Iterator[bytes]:
        for some in batched(rows.tolist(), SNAPSHOTS_AT_ONCE, strict=False):
            for row, whole in zip(some, self._whole.save(np.array(some)), strict=True):
                yield whole + self._stream.clocks.pending_of(row).tobytes()

    def load_snapshot(self, row: int, snapshot: bytes | None) -> Samples | None:
        """Gives the samples that were pending, to be pushed again. None if it does not fit."""
        if snapshot is None or not self._whole.load(row, snapshot):
            return None
        return samples_of(np.frombuffer(snapshot, NODE, offset=self._whole.size))

    def load_brief(self, row: int, brief: bytes | None, opened: float, last: float) -> bool:
        """Carry on the clock that has run from `opened` to `last`. True if its leg does too."""
        self._whole.clear(row)
        self._stream.begin_track(row, last, restarted=True)
        knows_opening = self._clock.load(row, brief)
        self._stream.clocks.resume(row, opened, last, knows_opening)
        rest = (brief or b"")[self._clock.size :]
        self._settled.load(row, rest)
        return self._leg.load(row, rest[self._settled.size :])
