"""A recording's legs, as a table for people."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from streamer.core.limits import TRACK_GAP_S
from streamer.engine.engine import Output
from streamer.engine.results import Leg, UnusableSpan
from streamer.formats.recording import Recording
from streamer.formats.wallclock import WallClock
from streamer.output.losses import with_holes
from streamer.output.palette import colour
from streamer.output.text import duration, printable

HEADER = ("Mode", "Start", "End", "Duration", "Confidence", "Coverage")
INDENT = "  "
GUTTER = "   "


class LegsTable:
    """A printer of a whole recording's legs, and of the long holes between them."""

    needs_predictions = False

    def __init__(self) -> None:
        self.begin("")

    def begin(self, title: str) -> None:
        self._title = title
        self._legs: list[Leg] = []
        self._holes: list[UnusableSpan] = []
        self._clock: WallClock | None = None

    def add(self, chunk: Recording, output: Output) -> None:
        self._legs += output.legs
        self._holes += output.holes
        self._clock = chunk.clock

    def finish(self) -> None:
        print_legs(self._title, with_holes(self._legs, self._holes), self._clock)


def print_legs(title: str, legs: Sequence[Leg | UnusableSpan], clock: WallClock | None) -> None:
    """A hole gets a row if it is long enough to end a leg."""
    legs = [one for one in legs if isinstance(one, Leg) or one.end - one.start > TRACK_GAP_S]
    rows = [_cells(leg, clock) for leg in legs]
    # Padded here, since a Rich table of a day's legs would take a tenth of the whole run.
    widths = [max(map(cell_len, column)) for column in zip(HEADER, *rows, strict=True)]
    header = _line(HEADER, widths, mode_style="")
    header.stylize("bold")
    rule = Text(" " + "─" * header.cell_len)
    body = [_line(row, widths, _style(leg)) for row, leg in zip(rows, legs, strict=True)]
    lines = [Text(printable(title), "bold"), Text(), header, rule, *body, Text()]
    Console().print(Text("\n").join(lines), soft_wrap=True)


def _cells(span: Leg | UnusableSpan, clock: WallClock | None) -> list[str]:
    times = [_moment(span.start, clock), _moment(span.end, clock), duration(span.end - span.start)]
    if isinstance(span, UnusableSpan):
        return [f"({span.reason})", *times, "", ""]
    return [printable(span.mode), *times, f"{span.confidence:.0%}", f"{span.coverage:.0%}"]


def _style(span: Leg | UnusableSpan) -> str:
    return colour(span.mode) if isinstance(span, Leg) else "dim"


def _moment(t: float, clock: WallClock | None) -> str:
    if clock:
        return clock.text(t)
    sign = "-" if round(t) < 0 else ""
    return sign + duration(abs(t))


def _line(cells: Sequence[str], widths: Sequence[int], mode_style: str) -> Text:
    mode = set_cell_size(cells[0], widths[0])
    numbers = [cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True)]
    return Text.assemble(INDENT, (mode, mode_style), GUTTER, GUTTER.join(numbers).rstrip())
