"""A recording's legs, as a table for people."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from streamer.engine.results import Leg
from streamer.formats.wallclock import WallClock
from streamer.output.palette import colour
from streamer.output.text import duration, printable

HEADER = "Mode", "Start", "End", "Duration", "Confidence", "Coverage"


def print_legs(title: str, legs: Sequence[Leg], clock: WallClock | None) -> None:
    moment = clock.text if clock else lambda t: "-" * (t < -0.5) + duration(abs(t))
    rows = [
        (
            printable(leg.mode),
            moment(leg.start),
            moment(leg.end),
            duration(leg.end - leg.start),
            f"{leg.confidence:.0%}",
            f"{leg.coverage:.0%}",
        )
        for leg in legs
    ]
    # Padded here, since a Rich table of a day's legs would take a tenth of the whole run.
    widths = [max(map(cell_len, column)) for column in zip(HEADER, *rows, strict=True)]

    def line(cells: Sequence[str], style: str) -> Text:
        numbers = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
        return Text.assemble(
            "  ", (set_cell_size(cells[0], widths[0]), style), "   ", "   ".join(numbers)
        )

    (header := line(HEADER, "")).stylize("bold")
    body = (line(row, colour(leg.mode)) for row, leg in zip(rows, legs, strict=True))
    lines = (
        Text(printable(title), "bold"),
        Text(),
        header,
        Text(" " + "─" * header.cell_len),
        *body,
        Text(),
    )
    Console().print(Text("\n").join(lines), soft_wrap=True)
