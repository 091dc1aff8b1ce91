"""Prints tables of scores: drawn in a terminal, and as Markdown anywhere else."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from streamer.output.text import printable
from streamer.training.evaluate.score_tables import ScoreTable


def print_tables(tables: Sequence[ScoreTable]) -> None:
    console = Console()
    for table in tables:
        if console.is_terminal:
            console.print(_drawn(table))
        else:
            print(_markdown(table))


def _drawn(table: ScoreTable) -> Table:
    columns = [Column(name, overflow="fold") for name in table.header]
    drawn = Table(*columns, title=table.title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    return drawn


def _markdown(table: ScoreTable) -> str:
    rule = ["---"] * len(table.header)
    text = f"{table.title}\n\n"
    for row in (table.header, rule, *table.rows):
        text += f"| {' | '.join(map(printable, row))} |\n"
    return text
