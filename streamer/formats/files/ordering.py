"""Two ways to get a table's chunks in time order: trust that they are, or read them all first."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO

import numpy as np

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.files.rows import RawChunk
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.formats.time_order import is_in_order, time_order

IN_MEMORY_BYTES = 2**25
CHUNK_ROWS = 2**16
MAX_WILD_STAMPS = 3  # in one chunk
WILD_STEPS = 10_000  # times the step from the row before to the row after
_ROW = np.dtype([("t", "f8"), ("xyz", "f4", 3)])

Ordering = Callable[[Iterator[RawChunk], Hints], Iterator[RawChunk]]


class OutOfOrderError(Exception):
    """A file that was trusted to be in order is not, so the chunks that it gave are void."""


def trusting_order(chunks: Iterator[RawChunk], hints: Hints) -> Iterator[RawChunk]:
    """Each chunk as soon as it is read, until time goes back."""
    for raw, in_order in _checked(chunks):
        if not in_order:
            raise OutOfOrderError
        yield raw


def ensuring_order(chunks: Iterator[RawChunk], hints: Hints) -> Iterator[RawChunk]:
    """The chunks in time order. Those of a long file wait in a temporary file."""
    with SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
        spool = _Spool(file)
        all_in_order = True
        for raw, in_order in _checked(chunks):
            spool.add(raw.recording)
            all_in_order = in_order
        time_unit = hints.time_unit or raw.time_unit
        for chunk in spool.as_added() if all_in_order else spool.by_time(time_unit):
            yield raw._replace(recording=chunk)


def ordering_in_memory(chunks: Iterator[RawChunk], hints: Hints) -> Iterator[RawChunk]:
    """The same, for a caller that keeps them all. A file that is in order is then not copied."""
    checked = list(_checked(chunks))
    as_read = (raw for raw, _ in checked)
    if all(in_order for _, in_order in checked):
        return as_read
    return ensuring_order(as_read, hints)


def _checked(chunks: Iterator[RawChunk]) -> Iterator[tuple[RawChunk, bool]]:
    """Each chunk, and whether all is in order so far."""
    before = np.empty(0)
    in_order = True
    for raw in map(_without_wild_stamps, chunks):
        ticks = np.append(before, raw.recording.t)
        before = ticks[-2:]
        if in_order and not is_in_order(ticks):
            _check_separators(ticks)
            in_order = False
        yield raw, in_order


def _without_wild_stamps(raw: RawChunk) -> RawChunk:
    """A few rows that are far from both their neighbours are not worth sorting a file for."""
    t = raw.recording.t
    if len(t) < 3 or not 0 < np.count_nonzero(t[1:] < t[:-1]) <= MAX_WILD_STAMPS:
        return raw
    across = t[2:] - t[:-2]
    wild = (across > 0) & (np.abs(t[1:-1] - t[:-2]) > WILD_STEPS * across)
    return raw._replace(recording=raw.recording.rows(~np.pad(wild, 1)))


def _check_separators(ticks: Array) -> None:
    """Time that goes 980, 990, 1,000 reads as falling back to 1."""
    fall = int(np.argmax(ticks[1:] < ticks[:-1]))
    if not fall:
        return
    before, now, after = ticks[fall - 1 : fall + 2]
    step = now - before
    if now < 1000 and after >= 1 and step < 100 and 1000 * after - now < 3 * step:
        raise StreamerError(
            f"its time goes from {now:g} to {after:.3f}: save it without thousands separators"
        )


class _Spool:
    """A table's rows, kept until all have been read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0
        self._template = Recording(np.empty(0), np.empty((0, 3)))
        self._label_starts: list[Array] = []
        self._labels: list[Array] = []

    def add(self, chunk: Recording) -> None:
        rows = np.empty(len(chunk.t), _ROW)
        rows["t"] = chunk.t
        rows["xyz"] = chunk.xyz
        try:
            self._file.write(rows.data)
            self._file.flush()
        except OSError as error:
            raise StreamerError(
                f"{error.strerror} in {gettempdir()}: set TMPDIR to a folder with room"
            ) from None
        if chunk.mode is not None:
            starts = np.flatnonzero(np.append(True, chunk.mode[1:] != chunk.mode[:-1]))
            self._label_starts.append(self._count + starts)
            self._labels.append(chunk.mode[starts])
        if not self._count:
            self._template = chunk
        self._count += len(rows)

    def as_added(self) -> Iterator[Recording]:
        self._file.seek(0)
        for start in range(0, self._count, CHUNK_ROWS):
            rows = np.frombuffer(self._file.read(CHUNK_ROWS * _ROW.itemsize), _ROW)
            yield self._chunk(rows, start + np.arange(len(rows)))

    def by_time(self, time_unit: str | None) -> Iterator[Recording]:
        rows = np.asarray(np.memmap(self._file, _ROW, "r"))
        order = time_order(rows["t"], rows["xyz"], time_unit)
        for start in range(0, len(order), CHUNK_ROWS):
            numbers = order[start : start + CHUNK_ROWS]
            yield self._chunk(rows[numbers], numbers)

    def _chunk(self, rows: Array, numbers: Array) -> Recording:
        t = rows["t"].copy()
        xyz = rows["xyz"].copy()
        return replace(self._template, t=t, xyz=xyz, mode=self._modes(numbers))

    def _modes(self, numbers: Array) -> Array | None:
        if not self._labels:
            return None
        if len(self._labels) > 1:
            self._labels = [np.concatenate(self._labels)]
            self._label_starts = [np.concatenate(self._label_starts)]
        return self._labels[0][np.searchsorted(self._label_starts[0], numbers, "right") - 1]
