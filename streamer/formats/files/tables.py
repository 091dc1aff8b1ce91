"""The kinds of table that samples come in."""

import gzip
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Protocol, cast

import polars as pl

from streamer.errors import StreamerError
from streamer.formats.files.delimited import LINE, MAX_LINES_ABOVE_HEADER, Delimited, HeaderRule

ROWS = 2**18


class Table(Protocol):
    header: list[str]

    @property
    def share_read(self) -> float: ...

    def chunks(self, columns: Sequence[int], numeric: Sequence[int] = ()) -> Iterator[pl.DataFrame]:
        """These columns, named by their numbers, and each row's `LINE` in the file.

        Those that should be `numeric` may come as numbers, which is quicker than as text.
        """
        ...


class Typed:
    """A table whose columns have names and types already."""

    def __init__(self, frame: pl.LazyFrame, rule: HeaderRule, first_line: int = 1) -> None:
        self._frame, self._first_line, self.share_read = frame, first_line, 0.0
        self.header = frame.collect_schema().names()
        if not rule.accepts(self.header):
            raise StreamerError(
                f"it has the columns {', '.join(self.header)[:80]!r}, and needs {rule.wanted}"
            )

    def chunks(self, columns: Sequence[int], numeric: Sequence[int] = ()) -> Iterator[pl.DataFrame]:
        length = self._frame.select(pl.len()).collect().item()
        chosen = self._frame.select(pl.nth(column).alias(str(column)) for column in columns)
        for start in range(0, length, ROWS):
            self.share_read = min((start + ROWS) / length, 1)
            yield chosen.slice(start, ROWS).collect().with_row_index(LINE, start + self._first_line)


def sheet_table(sheet: pl.DataFrame, rule: HeaderRule) -> Typed:
    """A sheet of text cells, which may have a title above its header."""
    for number, row in enumerate(sheet.head(MAX_LINES_ABOVE_HEADER).iter_rows()):
        if rule.accepts(header := [cell or "" for cell in row]):
            table = Typed(
                sheet.slice(number + 1).lazy(), HeaderRule(lambda _: True, ""), number + 2
            )
            table.header = header
            return table
    raise StreamerError(f"found no header with {rule.wanted}")


@contextmanager
def text_table(
    opener: Callable[[], IO[bytes]], size: int, rule: HeaderRule, packed: bool = False
) -> Iterator[Table]:
    with opener() as source:
        unpacked = cast(IO[bytes], gzip.GzipFile(fileobj=source)) if packed else source
        yield Delimited(unpacked, rule, lambda: source.tell() / size if size else 0.0)


@contextmanager
def file_table(path: Path, rule: HeaderRule) -> Iterator[Table]:
    if path.suffix.lower() == ".parquet":
        yield Typed(pl.scan_parquet(path, glob=False), rule)
    else:
        with text_table(
            lambda: path.open("rb"), path.stat().st_size, rule, path.suffix.lower() == ".gz"
        ) as table:
            yield table
