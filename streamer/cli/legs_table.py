"""A recording's legs, as a table for people."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from streamer.engine.results import Leg
from streamer.formats.palette import colour
from streamer.formats.text import duration, printable
from streamer.formats.wallclock import WallClock


def print_legs(title: str, legs: Sequence[Leg], clock: WallClock | None) -> None:
    moment = clock.text if clock else lambda t: "-" * (t < -0.5) + duration(abs(t))
    numbers = "Start", "End", "Duration", "Confidence", "Coverage"
    table = Table("Mode", *(Column(name, justify="right") for name in numbers), box=box.SIMPLE_HEAD)
    for leg in legs:
        times = moment(leg.start), moment(leg.end), duration(leg.end - leg.start)
        table.add_row(
            Text(printable(leg.mode), colour(leg.mode)), *times, f"{leg.confidence:.0%}", f"{leg.coverage:.0%}"
        )
    console = Console()
    if not console.is_terminal:
        console.width = 120
    console.print(Text(printable(title), "bold"), soft_wrap=True)
    console.print(table)
