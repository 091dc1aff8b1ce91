"""Merges the pieces of a passage into samples in time order, with no repeats."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from streamer.core.samples import Array
from streamer.storage.recordings.clocks import Passage, Placed
from streamer.storage.recordings.labels import TrackLabels
from streamer.storage.recordings.parts import PieceReader

BATCH_SAMPLES = 2**18  # the pieces of a batch are read in the order of the files
SAME_TIME_S = 5e-4  # a sample that is sent again in another batch gets a slightly different time


class Merged(NamedTuple):
    """Samples, a column a field."""

    t: Array
    xyz: Array
    utc: Array
    mode: Array

    def rows(self, which: Array | slice) -> Merged:
        return Merged(*(column[which] for column in self))


def merged(passage: Passage, reader: PieceReader, labels: TrackLabels | None) -> Iterator[Merged]:
    unsettled: list[Merged] = []  # later pieces may still come among these
    for batch, next_start in _batches(passage):
        chunks = [*unsettled, *_read(batch, reader, labels)]
        if not chunks:
            continue
        rows = _tidied(Merged(*map(np.concatenate, zip(*chunks, strict=True))))
        settled = int(np.searchsorted(rows.t, next_start - SAME_TIME_S))
        unsettled = [rows.rows(slice(settled, None))]
        if settled:
            yield rows.rows(slice(settled))


def _batches(passage: Passage) -> Iterator[tuple[Sequence[Placed], float]]:
    """Each comes with the time at which the next begins."""
    batch: list[Placed] = []
    count = 0
    for placed in passage:
        if count >= BATCH_SAMPLES:
            yield batch, placed.piece.start
            batch = []
            count = 0
        batch.append(placed)
        count += placed.piece.rows
    yield batch, math.inf


def _read(
    batch: Sequence[Placed], reader: PieceReader, labels: TrackLabels | None
) -> Iterator[Merged]:
    for placed in sorted(batch, key=lambda placed: placed.arrival):
        for t, xyz in reader.samples(placed.part, placed.piece):
            mode = labels.of(placed, t) if labels else np.empty(len(t), object)
            yield Merged(t, xyz, t + placed.utc_offset, mode)


def _tidied(rows: Merged) -> Merged:
    if (np.diff(rows.t) > SAME_TIME_S).all():
        return rows
    rows = rows.rows(np.argsort(rows.t, kind="stable"))
    # A coarse clock gives one time to several samples, so their values are compared too.
    moments = np.cumsum(np.diff(rows.t, prepend=-math.inf) > SAME_TIME_S)
    x, y, z = rows.xyz.T
    table = pl.DataFrame({"moment": moments, "x": x, "y": y, "z": z})
    return rows.rows(table.to_struct().is_first_distinct().to_numpy())
