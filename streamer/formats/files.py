"""Reads a recording from a file, a chunk at a time."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from streamer.errors import StreamerError, about
from streamer.formats import cells
from streamer.formats.columns import WANTED, Columns, find_columns
from streamer.formats.delimited import LINE, Delimited
from streamer.formats.recording import Recording

PARQUET_ROWS = 2**18
MAX_BAD_SHARE = 0.02

log = logging.getLogger(__name__)


def read_recording(path: Path) -> Recording:
    with about(path):
        return Recording.joined(list(read_chunks(path)))


def write_recording(path: Path, recording: Recording) -> None:
    table = pl.DataFrame({"t": recording.t, **dict(zip("xyz", recording.xyz.T, strict=True))})
    if recording.mode is not None:
        table = table.with_columns(mode=pl.Series(recording.mode.tolist()))
    with path.open("wb") as out:
        table.write_parquet(out) if path.suffix.lower() == ".parquet" else table.write_csv(out)


def read_chunks(path: Path, progress: Callable[[float], object] = float) -> Iterator[Recording]:
    """`progress` is told the share of the file that has been read."""
    tally = _Tally()
    try:
        for columns, rows, share in _parquet(path) if path.suffix.lower() == ".parquet" else _text(path):
            yield _recording(columns, rows, tally)
            progress(share)
    except OSError as error:
        raise StreamerError(f"{error.strerror or error}: check the path") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise StreamerError(f"it is damaged: {str(error).splitlines()[0]}") from None
    if not tally.good:
        raise StreamerError(tally.first_bad or "it has no samples")
    if tally.bad:
        log.warning("%s: skipped %d unreadable rows; %s", path, tally.bad, tally.first_bad)


def _text(path: Path) -> Iterator[tuple[Columns, pl.DataFrame, float]]:
    with path.open("rb") as source:
        table = Delimited(source, lambda header: find_columns(header) is not None, WANTED)
        columns, size = find_columns(table.header), path.stat().st_size
        assert columns
        for rows in table.chunks(columns.present):
            yield columns, rows, source.tell() / size if size else 0.0


def _parquet(path: Path) -> Iterator[tuple[Columns, pl.DataFrame, float]]:
    path.stat()
    table = pl.scan_parquet(path, glob=False)
    header = table.collect_schema().names()
    if not (columns := find_columns(header)):
        raise StreamerError(f"it needs {WANTED}, but has {', '.join(header)[:80]!r}")
    length = table.select(pl.len()).collect().item()
    table = table.select(pl.nth(column).alias(str(column)) for column in columns.present)
    for start in range(0, length, PARQUET_ROWS):
        rows = table.slice(start, PARQUET_ROWS).collect().with_row_index(LINE, start + 1)
        yield columns, rows, (start + len(rows)) / length


class _Tally:
    good = bad = 0
    first_bad = ""


def _recording(columns: Columns, rows: pl.DataFrame, tally: _Tally) -> Recording:
    given = [rows[str(column)] for column in (columns.t, columns.x, columns.y, columns.z)]
    read = [cells.seconds(given[0]), *map(cells.numbers, given[1:])]
    t = read[0].to_numpy()
    with np.errstate(over="ignore"):
        xyz = np.stack([axis.to_numpy() for axis in read[1:]], axis=1, dtype=np.float32)
    mode = None if columns.mode is None else cells.labels(rows[str(columns.mode)]).to_numpy()
    if not (np.isfinite(t).all() and np.isfinite(xyz).all()):
        good = np.isfinite(t) & np.isfinite(xyz).all(axis=1)
        t, xyz, mode = t[good], xyz[good], None if mode is None else mode[good]
        _count_bad(rows[LINE], given, read, tally)
    tally.good += len(t)
    if tally.bad > 3 + MAX_BAD_SHARE * tally.good:
        raise StreamerError(tally.first_bad)
    return Recording(t, xyz, mode)


def _count_bad(lines: pl.Series, given: list[pl.Series], read: list[pl.Series], tally: _Tally) -> None:
    """Empty cells and NaN are only missing samples. A row is bad if a cell holds something else."""
    missing = r"(?i)^\W*(na|n/a|null|none)?\W*$"
    unread = [
        (values.is_null() & ~text.cast(pl.String).str.contains(missing)).fill_null(False).to_numpy()
        for text, values in zip(given, read, strict=True)
    ]
    bad = np.flatnonzero(np.any(unread, axis=0))
    tally.bad += len(bad)
    if len(bad) and not tally.first_bad:
        row = int(bad[0])
        column = next(column for column in range(4) if unread[column][row])
        kind = "a number" if column else "seconds or a date such as 2024-01-31T08:00:00.25"
        tally.first_bad = f"line {lines[row]} has {str(given[column][row])[:40]!r} where {kind} should be"
