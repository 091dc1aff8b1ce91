"""Delimited text as people save it: any separator, any line ends, anything above the header."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from typing import IO

import polars as pl

from streamer.errors import StreamerError

SEPARATORS = ",;\t| "
MAX_LINES_ABOVE_HEADER = 100
MAX_LINE = 2**16
CHUNK = 2**22
LINE = "line"


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


class Delimited:
    """A table whose header is the first line that `is_header` accepts."""

    def __init__(self, source: IO[bytes], is_header: Callable[[list[str]], bool], wanted: str) -> None:
        self._text = io.TextIOWrapper(source, encoding="utf-8-sig", errors="replace")
        first = ""
        for self._line in range(1, MAX_LINES_ABOVE_HEADER + 1):
            line = self._text.readline(MAX_LINE)
            first = first or line.strip()
            for self._separator in SEPARATORS:
                self.header = split(line.lstrip("# "), self._separator)
                if is_header(self.header):
                    return
        if not first:
            raise StreamerError("it is empty")
        if "\0" in first:
            raise StreamerError("it is not UTF-8 text: save it as CSV in UTF-8")
        raise StreamerError(f"found no header with {wanted}; its first line is {first[:80]!r}")

    def chunks(self, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        """These columns as text, named by their numbers, and each row's `LINE` in the file."""
        while text := self._text.read(CHUNK) + self._text.readline(MAX_LINE):
            # A last line that was cut short goes alone, so that it can spoil no other.
            end = text.rfind("\n") + 1
            for part in filter(None, (text[:end], text[end:])):
                rows = self._parse(part.encode(), columns).with_row_index(LINE, self._line + 1)
                self._line += len(rows)
                yield rows

    def _parse(self, data: bytes, columns: Sequence[int]) -> pl.DataFrame:
        if self._separator == " ":
            data = b"\n".join(b" ".join(line.split()) for line in data.splitlines())
        names = [str(column) for column in range(len(self.header))]

        def parse(quote: str | None) -> pl.DataFrame:
            return pl.read_csv(
                (self._separator.join(names) + "\n").encode() + data,
                separator=self._separator,
                quote_char=quote,
                columns=sorted(set(columns)),
                infer_schema=False,
                truncate_ragged_lines=True,
            )

        try:
            return parse('"')
        except pl.exceptions.ComputeError:  # a quote that never closes is plain text
            return parse(None)
