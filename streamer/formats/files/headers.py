"""Finds a table's columns of samples, by their usual names or by what the user says."""

import re
from collections.abc import Sequence

from streamer.formats.fields import MAX_CLOCKS, Fields, find_clocks, find_fields, find_other_sensor
from streamer.formats.files.delimited import HeaderRule, has_numbers
from streamer.formats.files.streams import wrong_sensor
from streamer.formats.hints import Hints
from streamer.formats.names import MAX_COLUMNS
from streamer.formats.sensors import MOTION_SENSORS, sensor_of

MAX_NUMBER_DIGITS = 5  # a longer number is a column's name


def fields_of(header: Sequence[str], hints: Hints) -> Fields | None:
    if not hints.columns:
        return find_fields(header)
    names = [name.strip().lower() for name in header]
    columns = _hinted_columns(names, hints)
    if columns is None:
        return None
    *time, x, y, z = columns
    clocks = [clock for clock in find_clocks(header) if clock.column not in columns]
    return Fields(
        axes=(x, y, z),
        t=time[0] if time else None,
        clocks=tuple(clocks[:MAX_CLOCKS]),
        mode=names.index("mode") if "mode" in names else None,
    )


def header_rule(hints: Hints) -> HeaderRule:
    def accepts(header: list[str]) -> bool:
        return fields_of(header, hints) is not None

    if numbers := _column_numbers(hints):
        return HeaderRule(accepts, f"as many as {max(numbers)} columns", optional=True)
    if hints.columns:
        return HeaderRule(accepts, f"the columns {', '.join(hints.columns)}")
    wanted = "columns such as t, x, y and z (--columns gives other names, or numbers)"
    return HeaderRule(accepts, wanted, objection=_objection)


def _objection(cells: list[str]) -> str:
    if len(cells) < 3:
        return ""
    if not has_numbers(cells):
        found = find_other_sensor(cells)
        return wrong_sensor(found[0], f"its column {found[1][:40]!r}") if found else ""
    has_axes = any(has_numbers(row, 3) for row in zip(cells, cells[1:], cells[2:], strict=False))
    for number, cell in enumerate(cells[:MAX_COLUMNS], 1):
        if has_axes and re.fullmatch(r"[\w.]+", cell) and sensor_of(cell) in MOTION_SENSORS:
            return (
                f"it has no header, and its column {number} names each row's sensor: "
                "give --columns with the numbers of t,x,y,z, to read the accelerometer's rows"
            )
    return ""


def _hinted_columns(names: list[str], hints: Hints) -> list[int] | None:
    wanted = [name.lower() for name in hints.columns]
    if all(name in names for name in wanted):
        return [names.index(name) for name in wanted]
    numbers = _column_numbers(hints)
    if numbers and all(0 < number <= len(names) for number in numbers):
        return [number - 1 for number in numbers]
    return None


def _column_numbers(hints: Hints) -> list[int]:
    """Counted from 1. Empty unless every column is given by its number."""
    if all(name.isdecimal() and len(name) <= MAX_NUMBER_DIGITS for name in hints.columns):
        return [int(name) for name in hints.columns]
    return []
