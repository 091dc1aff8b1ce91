"""Messages of plain text, with a sample on each line: `t,x,y,z`, or `x:0.1 y:0.4 z:9.8`."""

import math
import re
from typing import Any

from streamer.errors import StreamerError
from streamer.formats.fields import find_fields
from streamer.formats.payloads.json_paths import MAX_FIELDS
from streamer.formats.payloads.json_plans import Columns
from streamer.formats.payloads.json_shapes import parse_document
from streamer.formats.payloads.readings import Content, Reading, Stated
from streamer.formats.payloads.rows import from_rows, places_in_row

MAX_LINE_CHARACTERS = 4000
_UNSTATED = Stated()
# It opens as no JSON object or list does, and its first line has three cells or more.
_opens_as_text = re.compile(rb"\s{0,9}[-+.\w][ -~\t\x80-\xff]{4,200}").match
_has_cells = re.compile(rb"[,;\t].*[,;\t]|\d +\S*\d +\S*\d").search
_named_cells = re.compile(r"(?<![\w.])([A-Za-z_][\w.]{0,80}) ?[:=] ?([^,;\s]+)").findall


def is_text(payload: bytes) -> bool:
    opening = _opens_as_text(payload)
    return bool(opening and _has_cells(opening[0]))


def parse_lines(payload: bytes, columns: Columns) -> Content:
    lines = [line for line in payload.decode().splitlines() if line.strip()]
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise StreamerError(
            f"it has a line of over {MAX_LINE_CHARACTERS} characters: send a sample a line"
        )
    if lines[0].lstrip()[0].isalpha():
        if len(_named_cells(lines[0])) >= 3:
            named = [{name: _value(cell) for name, cell in _named_cells(line)} for line in lines]
            return parse_document(named, columns)
        header = [cell.strip() for cell in _cells(lines[0])[:MAX_FIELDS]]
        if not any(type(_value(cell)) is float for cell in header):
            return _under_header(header, lines[1:], columns)
    rows = list(map(_row, lines))
    if len(rows) == 1:
        values = tuple(map(rows[0].__getitem__, places_in_row(len(rows[0]), columns)))
        if type(values[-1]) is not str:
            return Reading(values, _UNSTATED)
    return from_rows(rows, columns)


def _under_header(header: list[str], lines: list[str], columns: Columns) -> Content:
    if not lines and not columns and find_fields(header) is None:
        raise StreamerError("it is text with no numbers: send lines of t,x,y,z")
    if columns and columns[0].isdecimal() and lines:
        return from_rows(list(map(_row, lines)), columns)
    return parse_document([dict(zip(header, _row(line), strict=False)) for line in lines], columns)


def _row(line: str) -> list[Any]:
    return list(map(_value, _cells(line)))


def _cells(line: str) -> list[str]:
    """Between semicolons or tabs, a comma is a decimal mark."""
    line = line.strip().rstrip(",;")
    for separator in ";\t":
        if separator in line:
            return line.replace(",", ".").split(separator)
    return line.split(",") if "," in line else line.split()


def _value(cell: str) -> float | str | None:
    try:
        number = float(cell)
    except ValueError:
        return cell.strip() or None
    return number if math.isfinite(number) else None
