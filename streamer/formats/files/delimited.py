"""Delimited text as people save it: any separator, any line ends, anything above the header."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import IO, NamedTuple

import polars as pl

from streamer.errors import StreamerError

SEPARATORS = ",;\t| "
MAX_LINES_ABOVE_HEADER = 100
MAX_LINE = 2**16
CHUNK = 2**22
LINE = "line"
_NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


class HeaderRule(NamedTuple):
    accepts: Callable[[list[str]], bool]
    wanted: str
    optional: bool = False  # the columns are known by number, so the table starts at its first row of numbers


class Delimited:
    """A table whose header is the first line that the rule accepts."""

    def __init__(self, source: IO[bytes], rule: HeaderRule, share_read: Callable[[], float] = float) -> None:
        self._text = io.TextIOWrapper(source, encoding="utf-8-sig", errors="replace")
        self._share_read, self._first_row, first = share_read, "", ""
        for self._line in range(1, MAX_LINES_ABOVE_HEADER + 1):
            line = self._text.readline(MAX_LINE)
            first = first or line.strip()
            if "\0" in line:
                raise StreamerError("it is not UTF-8 text: save it as CSV in UTF-8")
            # In a row of numbers, a comma beside any other separator is a decimal comma.
            for self._separator in ";\t|, " if rule.optional else SEPARATORS:
                self.header = split(line.lstrip("# "), self._separator)
                if rule.accepts(self.header) and not rule.optional:
                    return
                if rule.accepts(self.header) and sum(map(bool, map(_NUMBER.fullmatch, self.header))) >= 2:
                    self._first_row, self._line = line, self._line - 1
                    return
        if not first:
            raise StreamerError("it is empty")
        raise StreamerError(f"found no header with {rule.wanted}; its first line is {first[:80]!r}")

    @property
    def share_read(self) -> float:
        return self._share_read()

    def chunks(self, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        while text := self._first_row + self._text.read(CHUNK) + self._text.readline(MAX_LINE):
            self._first_row = ""
            # A last line that was cut short goes alone, so that it can spoil no other.
            end = text.rfind("\n") + 1
            for part in filter(None, (text[:end], text[end:])):
                rows = self._parse(part.encode(), columns).with_row_index(LINE, self._line + 1)
                self._line += len(rows)
                yield rows

    def _parse(self, data: bytes, columns: Sequence[int]) -> pl.DataFrame:
        if self._separator == " " and (b"  " in data or b"\n " in data or data.startswith(b" ")):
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
