"""A recording's legs, as a table for people."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from streamer.engine.results import Leg
from streamer.formats.wallclock import WallClock
from streamer.output.palette import colour
from streamer.output.text import duration, printable

HEADER = ("Mode", "Start", "End", "Duration", "Confidence", "Coverage")
INDENT = "  "
GUTTER = "   "


def print_legs(title: str, legs: Sequence[Leg], clock: WallClock | None) -> None:
    rows = [_cells(leg, clock) for leg in legs]
    # Padded here, since a Rich table of a day's legs would take a tenth of the whole run.
    widths = [max(map(cell_len, column)) for column in zip(HEADER, *rows, strict=True)]
    header = _line(HEADER, widths, mode_style="")
    header.stylize("bold")
    rule = Text(" " + "─" * header.cell_len)
    body = [_line(row, widths, colour(leg.mode)) for row, leg in zip(rows, legs, strict=True)]
    lines = [Text(printable(title), "bold"), Text(), header, rule, *body, Text()]
    Console().print(Text("\n").join(lines), soft_wrap=True)


def _cells(leg: Leg, clock: WallClock | None) -> list[str]:
    return [
        printable(leg.mode),
        _moment(leg.start, clock),
        _moment(leg.end, clock),
        duration(leg.end - leg.start),
        f"{leg.confidence:.0%}",
        f"{leg.coverage:.0%}",
    ]


def _moment(t: float, clock: WallClock | None) -> str:
    if clock:
        return clock.text(t)
    sign = "-" if round(t) < 0 else ""
    return sign + duration(abs(t))


def _line(cells: Sequence[str], widths: Sequence[int], mode_style: str) -> Text:
    mode = set_cell_size(cells[0], widths[0])
    numbers = [cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True)]
    return Text.assemble(INDENT, (mode, mode_style), GUTTER, GUTTER.join(numbers))
