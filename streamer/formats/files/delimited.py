"""Delimited text as people save it: any separator, any line ends, anything above the header."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, NamedTuple

import polars as pl

from streamer.errors import StreamerError

HEADER_SEPARATORS = ",;\t| "
# In a row of numbers, a comma beside any other separator is a decimal comma.
NUMBER_SEPARATORS = ";\t|, "
MAX_LINES_ABOVE_HEADER = 100
MAX_LINE = 2**16
CHUNK = 2**21
LINE = "line"

_NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
# One that polars can parse, and that is not a date run together.
_PLAIN_NUMBER = re.compile(r"(?!20\d{12})-?\d+([.,]\d+)?(e[-+]?\d+)?", re.IGNORECASE)


class HeaderRule(NamedTuple):
    """A test of a table's header, and the words for what it wants."""

    accepts: Callable[[list[str]], bool]
    wanted: str
    # The columns are known by number, so the table starts at its first row of numbers.
    optional: bool = False


class Delimited:
    """A table whose header is the first line that the rule accepts."""

    def __init__(
        self,
        source: IO[bytes],
        rule: HeaderRule,
        share_read: Callable[[], float] | None = None,
    ) -> None:
        self._text = io.TextIOWrapper(source, encoding="utf-8-sig", errors="replace")
        self._share_read = share_read
        start = _find_start(self._text, rule)
        self.header = start.cells
        self._separator = start.separator
        self._first_row = ""
        self._next_line = start.number + 1
        if rule.optional:
            self._first_row = start.line
            self._next_line = start.number

    @property
    def share_read(self) -> float:
        return self._share_read() if self._share_read else 0.0

    def chunks(self, columns: Sequence[int], numeric: Sequence[int] = ()) -> Iterator[pl.DataFrame]:
        header = self._separator.join(map(str, range(len(self.header)))) + "\n"
        while text := self._read_lines(header):
            if numeric:
                text = text.replace("−", "-")
            data = text.encode()
            # A last line that was cut short goes alone, so that it can spoil no other.
            end = data.rfind(b"\n") + 1
            whole_lines = data[:end]
            cut_line = header.encode() + data[end:]
            for part in (whole_lines, cut_line):
                if len(part) > len(header):
                    rows = self._parse(part, columns, numeric)
                    rows = rows.with_row_index(LINE, self._next_line)
                    self._next_line += len(rows)
                    yield rows

    def _read_lines(self, header: str) -> str:
        """The next chunk under this header, or an empty text at the end."""
        first_row = self._first_row
        self._first_row = ""
        text = self._text.read(CHUNK)
        if not text and not first_row:
            return ""
        rest_of_line = self._text.readline(MAX_LINE)
        return "".join([header, first_row, text, rest_of_line])

    def _parse(self, data: bytes, columns: Sequence[int], numeric: Sequence[int]) -> pl.DataFrame:
        if self._separator == " " and (b"  " in data or b"\n " in data):
            data = b"\n".join(b" ".join(line.split()) for line in data.splitlines())
        parse = partial(
            pl.read_csv,
            data,
            separator=self._separator,
            columns=sorted(set(columns)),
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        if types := self._number_types(data, numeric):
            decimal_comma = self._separator != "," and b"," in data
            # If this fails, an odd cell can be mended or named as text.
            with suppress(pl.exceptions.ComputeError):
                return parse(schema_overrides=types, decimal_comma=decimal_comma)
        try:
            return parse()
        except pl.exceptions.ComputeError:  # a quote that never closes is plain text
            return parse(quote_char=None)

    def _number_types(self, data: bytes, numeric: Sequence[int]) -> dict[str, type[pl.Float64]]:
        """For those of the columns whose first row has a plain number."""
        _, _, body = data[:MAX_LINE].partition(b"\n")
        line, _, _ = body.partition(b"\n")
        cells = _split(line.decode(errors="replace"), self._separator)
        return {
            str(column): pl.Float64
            for column in numeric
            if column < len(cells) and _PLAIN_NUMBER.fullmatch(cells[column])
        }


class _Start(NamedTuple):
    """The header or, where none is needed, the first row."""

    number: int
    line: str
    separator: str
    cells: list[str]


def _find_start(text: IO[str], rule: HeaderRule) -> _Start:
    separators = NUMBER_SEPARATORS if rule.optional else HEADER_SEPARATORS
    first_line = ""
    for number in range(1, MAX_LINES_ABOVE_HEADER + 1):
        line = text.readline(MAX_LINE)
        if "\0" in line:
            raise StreamerError("it is not UTF-8 text: save it as CSV in UTF-8")
        if not first_line:
            first_line = line.strip()
        for separator in separators:
            cells = _split(line.lstrip("# "), separator)
            if rule.accepts(cells) and (not rule.optional or _has_numbers(cells)):
                return _Start(number, line, separator, cells)
    if not first_line:
        raise StreamerError("it is empty")
    missing = "row" if rule.optional else "header"
    raise StreamerError(
        f"found no {missing} with {rule.wanted}; its first line is {first_line[:80]!r}"
    )


def _has_numbers(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    return len(numbers) >= 2


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip()
    rows = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]
