"""The features of a whole recording."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.clock import Clocks
from streamer.core.health import HEALTH
from streamer.core.resample import Resampler
from streamer.core.samples import Array, Batch, Samples
from streamer.core.windows import Windowing
from streamer.engine.stream import Featured, FeatureStream
from streamer.errors import StreamerError

__all__ = ["FeatureTable", "Featured", "admitted", "all_features", "on_grid", "stream_features"]


class FeatureTable(NamedTuple):
    """`values` has a row for each window, which ends at `t`, and a column for each of `names`."""

    t: Array
    names: tuple[str, ...]
    values: Array


def stream_features(
    chunks: Iterable[Samples], names: Sequence[str], windowing: Windowing
) -> Iterator[Featured]:
    """Raises if the recording gives no window at all."""
    stream, found = FeatureStream(names, windowing, capacity=1), False
    for samples in chunks:
        for featured in stream.features(stream.clocks.admit(Batch.of([0], [samples]))):
            found = True
            yield featured
    if not found:
        stream.clocks.end(0)
        raise StreamerError(stream.why_nothing(0))


def all_features(samples: Samples, names: Sequence[str], windowing: Windowing) -> Featured:
    windows, values = zip(*stream_features(samples.chunks(), names, windowing), strict=True)
    return Featured(np.concatenate(windows), np.concatenate(values))


def admitted(samples: Samples) -> Samples:
    """The samples that the engine would use: no duplicates, late ones or wild timestamps."""
    runs, t, xyz = Clocks(np.zeros(1, HEALTH)).admit(Batch.of([0], [samples]))
    used = runs["end"].max(initial=0)
    return Samples(t[:used], xyz[:used])


def on_grid(samples: Samples) -> Array:
    """The samples at 100 Hz, (n, 3), with any gaps closed up."""
    runs = Clocks(np.zeros(1, HEALTH)).admit(Batch.of([0], [samples]))
    parts = [
        blocks.xyz.transpose(0, 2, 1).reshape(-1, 3).copy()
        for blocks in Resampler(1, 10).blocks(runs)
    ]
    return np.concatenate([np.empty((0, 3), np.float32), *parts])
