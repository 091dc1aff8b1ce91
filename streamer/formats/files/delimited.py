"""Delimited text as people save it: any separator, any line ends, anything above the header."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from typing import IO, NamedTuple

import polars as pl

from streamer.errors import StreamerError
from streamer.formats.files.lines import MAX_LINE, Lines, as_plain_utf8, with_single_spaces
from streamer.formats.names import MAX_COLUMNS

HEADER_SEPARATORS = ",;\t| "
# In a row of numbers, a comma beside any other separator is a decimal comma.
NUMBER_SEPARATORS = ";\t|, "
MAX_LINES_ABOVE_HEADER = 100
CHUNK_BLOCKS = 16
PREVIEW_ROWS = 100
LINE = "line"

# Arduino's serial monitor puts the time of day and an arrow before each line.
_ARROW = " -> "
_MONITOR_STAMP = re.compile(r"\d\d:\d\d:\d\d([.:]\d+)? -> ")
# What may stand before the names in a header that is a comment.
_HEADER_LABEL = re.compile(r"(?i)^[#;%/ ]+(headers?|columns?|fields?|format) *[,:=] *|^;(?=[^;]+$)")
_NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
# One that polars can parse, and that is not a date run together.
_PLAIN_NUMBER = re.compile(r"(?!20\d{12})-?\d+([.,]\d+)?(e[-+]?\d+)?", re.IGNORECASE)


class HeaderRule(NamedTuple):
    """A test of a table's header, and the words for what it wants."""

    accepts: Callable[[list[str]], bool]
    wanted: str
    # The columns are known by number, so the table starts at its first row of numbers.
    optional: bool = False
    # What a line that is not accepted shows to be wrong, if anything.
    objection: Callable[[list[str]], str] = lambda _: ""


class Delimited:
    """A table whose header is the first line that the rule accepts."""

    def __init__(
        self,
        source: IO[bytes],
        rule: HeaderRule,
        share_read: Callable[[], float] | None = None,
    ) -> None:
        self._lines = Lines(source)
        self._share_read = share_read
        start = _find_start(self._lines, rule)
        self.header = start.cells
        self._separator = start.separator
        self.has_header = not rule.optional
        self._has_arrows = bool(_MONITOR_STAMP.match(start.line))
        if self._has_arrows and self.has_header:
            self.header[0] = "host time"
        self._ahead = ""  # lines that have been read, and not yet given
        self._next_line = start.number + 1
        if rule.optional:
            self._ahead = start.line
            self._next_line = start.number

    @property
    def share_read(self) -> float:
        return self._share_read() if self._share_read else 0.0

    @cached_property
    def preview(self) -> list[list[str]]:
        self._ahead += "".join(self._lines.line() for _ in range(PREVIEW_ROWS))
        lines = self._without_arrows(self._ahead.encode()).decode().split("\n")
        rows = [_split(line[:MAX_LINE], self._separator) for line in lines if line.strip()]
        width = min(len(self.header), MAX_COLUMNS)
        padded = [row + [""] * (width - len(row)) for row in rows]
        return [[row[column] for row in padded] for column in range(width)]

    def _without_arrows(self, data: bytes) -> bytes:
        if self._has_arrows:
            return data.replace(_ARROW.encode(), self._separator.encode())
        return data

    def chunks(self, columns: Sequence[int], numeric: Sequence[int] = ()) -> Iterator[pl.DataFrame]:
        parse = partial(self._parse, columns=columns, numeric=numeric)
        for parsed in _on_another_thread(parse, self._parts()):
            rows = parsed.with_row_index(LINE, self._next_line)
            self._next_line += len(rows)
            yield rows

    def _parts(self) -> Iterator[bytes]:
        """The rows in parts, each under a header that numbers the columns."""
        header = f"{self._separator.join(map(str, range(len(self.header))))}\n".encode()
        blocks = map(self._tidied, chain([self._ahead.encode()], self._lines.blocks()))
        while (data := b"".join([header, *islice(blocks, CHUNK_BLOCKS)])) != header:
            # A last line that was cut short goes alone, so that it can spoil no other.
            end = data.rfind(b"\n") + 1
            whole_lines = data[:end]
            cut_line = header + data[end:]
            yield from (part for part in (whole_lines, cut_line) if len(part) > len(header))

    def _tidied(self, block: bytes) -> bytes:
        block = self._without_arrows(as_plain_utf8(block))
        if self._separator == " ":
            return with_single_spaces(block)
        return block

    def _parse(self, data: bytes, columns: Sequence[int], numeric: Sequence[int]) -> pl.DataFrame:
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


def _on_another_thread(
    parse: Callable[[bytes], pl.DataFrame], parts: Iterator[bytes]
) -> Iterator[pl.DataFrame]:
    """Each part is parsed while this thread uses the one before and reads the one after."""
    parser = ThreadPoolExecutor(1)  # whose thread ends once it is dropped
    waiting: deque[Future[pl.DataFrame]] = deque()
    for part in parts:
        waiting.append(parser.submit(parse, part))
        if len(waiting) > 1:
            yield waiting.popleft().result()
    if waiting:
        yield waiting.popleft().result()


class _Start(NamedTuple):
    """The header or, where none is needed, the first row."""

    number: int
    line: str
    separator: str
    cells: list[str]


def _find_start(lines: Lines, rule: HeaderRule) -> _Start:
    separators = NUMBER_SEPARATORS if rule.optional else HEADER_SEPARATORS
    first_line = ""
    objection = ""
    for number in range(1, MAX_LINES_ABOVE_HEADER + 1):
        line = lines.line()
        if not line:
            break
        if "\0" in line:
            raise StreamerError("it is not UTF-8 text: save it as CSV in UTF-8")
        if not first_line:
            first_line = line.strip()
        for separator in separators:
            cells = _split(_bare(line, separator), separator)
            if rule.accepts(cells) and (not rule.optional or _is_row(line, cells)):
                return _Start(number, line, separator, cells)
            objection = objection or rule.objection(cells)
    if objection:
        raise StreamerError(objection)
    if not first_line:
        raise StreamerError("it is empty")
    missing = "row" if rule.optional else "header"
    raise StreamerError(
        f"found no {missing} with {rule.wanted}; its first line is {first_line[:80]!r}"
    )


def _bare(line: str, separator: str) -> str:
    if _MONITOR_STAMP.match(line):
        return line.replace(_ARROW, separator)
    return _HEADER_LABEL.sub("", line).lstrip("# ")


def _is_row(line: str, cells: list[str]) -> bool:
    is_comment = line.startswith(("#", "%", "//")) or bool(re.match(";[A-Za-z]", line))
    return has_numbers(cells) and not is_comment


def has_numbers(cells: Sequence[str], fewest: int = 2) -> bool:
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    return len(numbers) >= fewest


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip()
    rows = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]
