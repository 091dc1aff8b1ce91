"""A text file's lines: singly as text, or in blocks of bytes for a parser."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np

MAX_LINE = 2**16
BLOCK = 2**18  # small enough to stay in the processor's cache while it is tidied

_MINUS = "−".encode()
_FIRST_BYTE_TO_HYPHEN = bytes.maketrans(_MINUS[:1], b"-")


class Lines:
    """A reader of UTF-8 text, in which every kind of line end becomes a line feed."""

    def __init__(self, source: IO[bytes]) -> None:
        self._blocks = _blocks_of(source)
        self._block = io.BytesIO()

    def line(self) -> str:
        """Empty at the end."""
        line = self._block.readline(MAX_LINE)
        if not line:
            self._block = io.BytesIO(next(self._blocks, b""))
            line = self._block.readline(MAX_LINE)
        return line.decode("utf-8-sig", "replace")

    def blocks(self) -> Iterator[bytes]:
        """The rest of the file. Each block ends with a whole line, unless that outgrows a block."""
        return chain([self._block.read()], self._blocks)


def _blocks_of(source: IO[bytes]) -> Iterator[bytes]:
    """Python's text files would do this, but take as long as parsing does."""
    rest = b""
    while block := source.read(BLOCK):
        block = b"".join([rest, block, source.readline(MAX_LINE)])
        # A carriage return at the very end may have its line feed in the next block.
        end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1 or len(block)
        rest = block[end:]
        yield _with_line_feeds(block[:end])
    if rest:
        yield _with_line_feeds(rest)


def _with_line_feeds(block: bytes) -> bytes:
    if b"\r" in block:
        return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block


def as_plain_utf8(block: bytes) -> bytes:
    """Valid UTF-8, with a hyphen for each typographic minus.

    >>> as_plain_utf8("−1,5;−2".encode()), as_plain_utf8("−1;vélo".encode()).decode()
    (b'-1,5;-2', '-1;vélo')
    """
    if block.isascii():
        return block
    if _MINUS in block:
        # Twice as quick as `replace`, but it would spoil other characters.
        plain = block.translate(_FIRST_BYTE_TO_HYPHEN, delete=_MINUS[1:])
        if plain.isascii():
            return plain
    return block.replace(_MINUS, b"-").decode(errors="replace").encode()


def with_single_spaces(block: bytes) -> bytes:
    """Without the spaces that align columns.

    >>> with_single_spaces(b"  1  2\\n 10 20\\n")
    b'1 2\\n10 20\\n'
    """
    codes = np.frombuffer(b"\n" + block, np.uint8)
    follows_blank = codes[:-1] <= ord(" ")
    if not (follows_blank & (codes[1:] == ord(" "))).any():
        return block
    return b"\n".join(b" ".join(line.split()) for line in block.split(b"\n"))
