"""The features of a whole recording, or of separate windows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.clock import Clocks, Runs
from streamer.core.health import HEALTH
from streamer.core.interpolate import REACH
from streamer.core.limits import GRID_HZ
from streamer.core.resample import Resampler
from streamer.core.samples import Array, Batch, Samples
from streamer.core.windows import Windowing
from streamer.engine.stream import Featured, FeatureStream
from streamer.errors import StreamerError

__all__ = [
    "FeatureTable",
    "Featured",
    "admitted",
    "all_features",
    "on_grid",
    "stream_features",
    "window_features",
]

WINDOWS_AT_ONCE = 128
GRID_BLOCK = 10  # samples; what `on_grid` loses at the end of a segment is less than this


class FeatureTable(NamedTuple):
    """A table with a row of `values` for each window, which ends at `t`, and columns of `names`."""

    t: Array
    names: tuple[str, ...]
    values: Array


def stream_features(
    chunks: Iterable[Samples], names: Sequence[str], windowing: Windowing
) -> Iterator[Featured]:
    """Raises if the recording gives no window at all."""
    stream = FeatureStream(names, windowing, capacity=1)
    found = False
    for samples in chunks:
        runs = stream.clocks.admit(Batch.of([0], [samples]))
        for featured in stream.features(runs):
            found = True
            yield featured
    if not found:
        stream.clocks.end(0)
        raise StreamerError(stream.why_nothing(0))


def all_features(samples: Samples, names: Sequence[str], windowing: Windowing) -> Featured:
    return Featured.joined(list(stream_features(samples.chunks(), names, windowing)))


def window_features(windows: Array, rate: float, names: Sequence[str]) -> Array:
    """A row of features for each of the windows (n, samples, 3), as if it began a stream."""
    seconds = round(windows.shape[1] / rate, 2)
    stream = FeatureStream(names, Windowing(seconds, seconds), WINDOWS_AT_ONCE)
    # The resampler reads a little past the window's end, so the last sample is repeated.
    padding = 3 + int(REACH * rate / GRID_HZ)
    t = np.arange(windows.shape[1] + padding) / rate
    values = np.full((len(windows), len(names)), np.nan, np.float32)
    for start in range(0, len(windows), WINDOWS_AT_ONCE):
        some = windows[start : start + WINDOWS_AT_ONCE]
        padded = np.pad(some, ((0, 0), (0, padding), (0, 0)), mode="edge")
        rows = range(len(padded))
        batch = Batch.of(rows, [Samples(t, xyz) for xyz in padded])
        for featured in stream.features(stream.clocks.admit(batch)):
            values[start + featured.windows["row"]] = featured.values
        for row in rows:
            if np.isnan(values[start + row, 0]):
                raise StreamerError(f"window {start + row}: {stream.why_nothing(row)}")
            stream.clocks.forget(row)
    return values


def admitted(samples: Samples) -> Samples:
    """The samples that the engine would use: no duplicates, late ones or wild timestamps."""
    runs, t, xyz = _admit(samples)
    used = runs["end"].max(initial=0)
    return Samples(t[:used], xyz[:used])


def on_grid(samples: Samples) -> Array:
    """The samples at 100 Hz, (n, 3), with any gaps closed up."""
    parts = [np.empty((0, 3), np.float32)]
    for blocks in Resampler(1, GRID_BLOCK).blocks(_admit(samples)):
        parts.append(blocks.xyz.transpose(0, 2, 1).reshape(-1, 3).copy())
    return np.concatenate(parts)


def _admit(samples: Samples) -> Runs:
    clocks = Clocks(np.zeros(1, HEALTH))
    return clocks.admit(Batch.of([0], [samples]))
