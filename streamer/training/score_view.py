"""Prints tables of scores: drawn in a terminal, and as Markdown anywhere else."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from streamer.output.text import printable
from streamer.training import tables


def print_tables(found: Sequence[tables.Table]) -> None:
    console = Console()
    for title, header, rows in found:
        if console.is_terminal:
            table = Table(
                *(Column(name, overflow="fold") for name in header),
                title=title,
                title_justify="left",
                box=box.SIMPLE_HEAD,
            )
            for row in rows:
                table.add_row(*(Text(printable(cell)) for cell in row))
            console.print(table)
        else:
            lines = [
                " | ".join(map(printable, row)) for row in (header, ["---"] * len(header), *rows)
            ]
            print(f"{title}\n", *(f"| {line} |" for line in lines), "", sep="\n")
