"""Opens one table, whether it is delimited text, Parquet or a workbook's sheet."""

import gzip
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Protocol, cast

import polars as pl

from streamer.errors import StreamerError
from streamer.formats.files.delimited import (
    LINE,
    MAX_LINES_ABOVE_HEADER,
    PREVIEW_ROWS,
    Delimited,
    HeaderRule,
)
from streamer.formats.names import MAX_COLUMNS

CHUNK_ROWS = 2**18


class TableReader(Protocol):
    """An open table, which gives its rows a chunk at a time."""

    header: list[str]
    has_header: bool  # if not, `header` is its first row

    @property
    def share_read(self) -> float: ...

    @property
    def preview(self) -> list[list[str]]:
        """Each column's first cells, as text. Ask before `chunks`."""
        ...

    def chunks(self, columns: Sequence[int], numeric: Sequence[int] = ()) -> Iterator[pl.DataFrame]:
        """These columns, named by their numbers, and each row's `LINE` in the file.

        Those that should be `numeric` may come as numbers, which is quicker than as text.
        """
        ...


class FrameReader:
    """A table whose cells are split and typed already."""

    def __init__(self, frame: pl.LazyFrame, header: list[str], first_line: int = 1) -> None:
        self.header = header
        self.has_header = True
        self.share_read = 0.0
        self._frame = frame
        self._first_line = first_line

    @cached_property
    def preview(self) -> list[list[str]]:
        rows = self._frame.head(PREVIEW_ROWS).collect()
        return [_texts(column) for column in rows.get_columns()[:MAX_COLUMNS]]

    def chunks(self, columns: Sequence[int], numeric: Sequence[int] = ()) -> Iterator[pl.DataFrame]:
        length = self._frame.select(pl.len()).collect().item()
        chosen = self._frame.select(pl.nth(column).alias(str(column)) for column in columns)
        for start in range(0, length, CHUNK_ROWS):
            self.share_read = min((start + CHUNK_ROWS) / length, 1)
            rows = chosen.slice(start, CHUNK_ROWS).collect()
            yield rows.with_row_index(LINE, start + self._first_line)


def _texts(column: pl.Series) -> list[str]:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return [""] * len(column)
    return column.cast(pl.String).fill_null("").str.strip_chars().to_list()


def frame_table(frame: pl.LazyFrame, rule: HeaderRule) -> FrameReader:
    """A frame whose columns have their names."""
    header = frame.collect_schema().names()
    if not rule.accepts(header):
        names = ", ".join(header)[:80]
        lack = f"it has the columns {names!r}, and needs {rule.wanted}"
        raise StreamerError(rule.objection(header) or lack)
    return FrameReader(frame, header)


def sheet_table(sheet: pl.DataFrame, rule: HeaderRule) -> FrameReader:
    """A sheet of text cells, which may have a title above its header."""
    objection = ""
    for line, row in enumerate(sheet.head(MAX_LINES_ABOVE_HEADER).iter_rows(), 1):
        header = [cell or "" for cell in row]
        if rule.accepts(header):
            return FrameReader(sheet.slice(line).lazy(), header, first_line=line + 1)
        objection = objection or rule.objection(header)
    raise StreamerError(objection or f"found no header with {rule.wanted}")


@contextmanager
def text_table(
    open_bytes: Callable[[], IO[bytes]], size: int, rule: HeaderRule, gzipped: bool = False
) -> Iterator[TableReader]:
    with open_bytes() as source:

        def share_read() -> float:
            return source.tell() / size if size else 0.0

        text = source
        if gzipped:
            text = cast(IO[bytes], gzip.GzipFile(fileobj=source))
        yield Delimited(text, rule, share_read)


@contextmanager
def file_table(path: Path, rule: HeaderRule) -> Iterator[TableReader]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        yield frame_table(pl.scan_parquet(path, glob=False), rule)
        return
    size = path.stat().st_size
    with text_table(lambda: path.open("rb"), size, rule, gzipped=suffix == ".gz") as table:
        yield table
