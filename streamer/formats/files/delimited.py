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

SEPARATORS = ",;\t| "
MAX_LINES_ABOVE_HEADER = 100
MAX_LINE = 2**16
CHUNK = 2**21
LINE = "line"
_NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_PLAIN = re.compile(
    r"(?!20\d{12})-?\d+([.,]\d+)?(e[-+]?\d+)?", re.IGNORECASE
)  # and no date run together


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip()
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    ]


class HeaderRule(NamedTuple):
    accepts: Callable[[list[str]], bool]
    wanted: str
    optional: bool = (
        False  # the columns are known by number, so the table starts at its first row of numbers
    )


class Delimited:
    """A table whose header is the first line that the rule accepts."""

    def __init__(
        self, source: IO[bytes], rule: HeaderRule, share_read: Callable[[], float] = float
    ) -> None:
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
                if (
                    rule.accepts(self.header)
                    and sum(map(bool, map(_NUMBER.fullmatch, self.header))) >= 2
                ):
                    self._first_row, self._line = line, self._line - 1
                    return
        if not first:
            raise StreamerError("it is empty")
        raise StreamerError(
            f"found no {'row' if rule.optional else 'header'} with {rule.wanted}; its first line is {first[:80]!r}"
        )

    @property
    def share_read(self) -> float:
        return self._share_read()

    def chunks(self, columns: Sequence[int], numeric: Sequence[int] = ()) -> Iterator[pl.DataFrame]:
        header = self._separator.join(map(str, range(len(self.header)))) + "\n"
        while (text := self._text.read(CHUNK)) or self._first_row:
            parts, self._first_row = (
                [header, self._first_row, text, self._text.readline(MAX_LINE)],
                "",
            )
            text = "".join(parts)
            data = (text.replace("−", "-") if numeric else text).encode()
            # A last line that was cut short goes alone, so that it can spoil no other.
            end = data.rfind(b"\n") + 1
            for part in data[:end], header.encode() + data[end:]:
                if len(part) > len(header):
                    rows = self._parse(part, columns, numeric).with_row_index(LINE, self._line + 1)
                    self._line += len(rows)
                    yield rows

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
        first = split(
            data[:MAX_LINE].partition(b"\n")[2].partition(b"\n")[0].decode(errors="replace"),
            self._separator,
        )
        if plain := [
            column for column in numeric if column < len(first) and _PLAIN.fullmatch(first[column])
        ]:
            with suppress(
                pl.exceptions.ComputeError
            ):  # as text, an odd cell can be mended or named
                types = {str(column): pl.Float64 for column in plain}
                return parse(
                    schema_overrides=types, decimal_comma=self._separator != "," and b"," in data
                )
        try:
            return parse()
        except pl.exceptions.ComputeError:  # a quote that never closes is plain text
            return parse(quote_char=None)
