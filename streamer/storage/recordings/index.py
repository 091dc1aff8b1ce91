"""Tells which rows of a part of samples hold which times, so that they can be read in order."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from streamer.core.limits import MAX_GAP_S
from streamer.core.samples import Array, Samples
from streamer.errors import StreamerError
from streamer.formats.extremes import HUGE
from streamer.storage.recordings import layout
from streamer.storage.recordings.text import HEADER, TextBlock, open_part
from streamer.versioned import decode_versioned

SAME_OFFSET_S = 0.002  # the column of UTC is rounded to milliseconds
ALL_COLUMNS = layout.SampleRows.header()
AXES = ["x", "y", "z"]
SAMPLE_COLUMNS = ["t", *AXES]
TIME_COLUMNS = ["t", "utc", "trip"]

_TYPES = {name: pl.Float32 if name in AXES else pl.Float64 for name in ALL_COLUMNS}


class Piece(msgspec.Struct, array_like=True, gc=False):
    """Consecutive rows of one track and one offset to UTC, with no jump in their time."""

    row: int
    rows: int
    start: float  # its earliest time, on the device's clock
    end: float
    utc_offset: float
    track: float


class Block(NamedTuple):
    """Parsed rows. A cell that is not a number is NaN."""

    row: int
    samples: Samples

    @classmethod
    def of(cls, table: pl.DataFrame, row: int) -> Block:
        xyz = np.stack([table[axis].to_numpy() for axis in AXES], axis=1)
        return cls(row, Samples(table["t"].to_numpy(), xyz))

    @property
    def end_row(self) -> int:
        return self.row + len(self.samples.t)


class _StoredIndex(msgspec.Struct):
    format: int
    size: int  # of the compressed part, which tells if someone has changed it
    pieces: list[Piece]


def stored_pieces(part: Path, size: int) -> list[Piece] | None:
    """None if there is no sound index. It only saves time, so that is no error."""
    with suppress(OSError, StreamerError):
        path = layout.index_path(part)
        index = decode_versioned(path.read_bytes(), _StoredIndex, layout.FORMAT, path, "")
        if index.size == size and all(piece.row >= 0 for piece in index.pieces):
            return index.pieces
    return None


def store_index(part: Path, source: Path, interrupted: Callable[[], bool]) -> None:
    """Index a compressed part. `source` has the same rows, and may be quicker to read."""
    with suppress(OSError, StreamerError):
        index = _StoredIndex(layout.FORMAT, part.stat().st_size, [])
        with open_part(source) as text:
            for block in text.blocks():
                if interrupted():
                    return
                index.pieces += pieces_of(parse(block, TIME_COLUMNS), block.row)
        layout.index_path(part).write_bytes(msgspec.json.encode(index))


def parse(block: TextBlock, columns: Sequence[str]) -> pl.DataFrame:
    """A row for each line, however damaged it is."""
    return pl.read_csv(
        HEADER + block.text,
        columns=columns,
        schema_overrides=_TYPES,
        infer_schema=False,
        quote_char=None,
        ignore_errors=True,
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
    )


def pieces_of(table: pl.DataFrame, first_row: int) -> list[Piece]:
    columns = [table[name].to_numpy() for name in TIME_COLUMNS]
    whole = np.flatnonzero(np.all([np.abs(column) < HUGE for column in columns], axis=0))
    if not len(whole):
        return []
    t, utc, track = (column[whole] for column in columns)
    offset = utc - t
    breaks = _steps(t) > MAX_GAP_S
    breaks |= _steps(offset) > SAME_OFFSET_S
    breaks |= _steps(track) > 0
    breaks |= _steps(whole) > 1
    firsts = np.append(0, np.flatnonzero(breaks) + 1)
    fields = (
        whole[firsts] + first_row,
        np.diff(firsts, append=len(t)),
        np.minimum.reduceat(t, firsts),
        np.maximum.reduceat(t, firsts),
        offset[firsts],
        track[firsts],
    )
    return list(map(Piece, *(field.tolist() for field in fields), strict=True))


def _steps(values: Array) -> Array:
    return np.abs(np.diff(values))
