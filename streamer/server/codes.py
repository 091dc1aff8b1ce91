"""Prints QR codes as text, dark on white in a terminal of any colours and in a file."""

from itertools import zip_longest
from typing import TextIO

import segno
from rich.console import Console

QUIET_ZONE = 4  # modules
_BLOCKS = {(0, 0): " ", (1, 0): "▀", (0, 1): "▄", (1, 1): "█"}  # by the upper and lower module


def print_code(text: str, stream: TextIO) -> None:
    rows = list(segno.make_qr(text, error="l").matrix_iter(border=QUIET_ZONE))
    console = Console(file=stream, force_terminal=stream.isatty(), no_color=False)
    for upper, lower in zip_longest(rows[::2], rows[1::2], fillvalue=rows[0]):
        line = "".join(_BLOCKS[pair] for pair in zip(upper, lower, strict=True))
        console.out(line, style="#000000 on #ffffff", highlight=False)
