"""The parts of samples as a reader knows them: their pieces, and the samples of each piece."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from streamer.core.samples import Samples
from streamer.errors import StreamerError
from streamer.formats.extremes import HUGE
from streamer.storage.recordings import layout
from streamer.storage.recordings.index import (
    ALL_COLUMNS,
    SAMPLE_COLUMNS,
    TIME_COLUMNS,
    Block,
    Piece,
    parse,
    pieces_of,
    stored_pieces,
)
from streamer.storage.recordings.lines import SentLabel
from streamer.storage.recordings.text import PartText, open_part

MAX_KEPT_SAMPLES = 2**22  # 84 MB
MAX_OPEN_PARTS = 8


class Stamp(NamedTuple):
    """What tells that a file or a folder has changed."""

    inode: int
    size: int
    changed_ns: int


def stamp_of(path: Path) -> Stamp | None:
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return Stamp(found.st_ino, found.st_size, found.st_mtime_ns)


@dataclass(eq=False)
class Part:
    """A file of samples or of shed messages, as it was when it was indexed."""

    path: Path
    stamp: Stamp | None
    pieces: list[Piece] = field(default_factory=list)
    labels: list[SentLabel] = field(default_factory=list)
    damage: str = ""

    @property
    def capture(self) -> str:
        return layout.capture_of(self.path)


class _KeptSamples:
    """The samples that a scan has parsed, so that a part with no index is not read twice."""

    def __init__(self) -> None:
        self._blocks: dict[Part, list[Block]] = {}
        self._count = 0
        self._lock = threading.Lock()

    def add(self, part: Part, blocks: list[Block]) -> None:
        with self._lock:
            self._blocks[part] = blocks
            self._count += _count(blocks)

    def take(self, part: Part) -> list[Block]:
        with self._lock:
            blocks = self._blocks.pop(part, [])
            self._count -= _count(blocks)
            return blocks

    @property
    def room(self) -> int:
        return MAX_KEPT_SAMPLES - self._count


_kept = _KeptSamples()


def index_part(path: Path, known: Part | None, will_be_read: bool) -> Part:
    """`known` is an earlier result for the same path. Only what was added since is scanned."""
    stamp = stamp_of(path)
    if known and known.stamp == stamp:
        return known
    if known:
        _kept.take(known)
    part = Part(path, stamp)
    if stamp and not stamp.size:
        return part
    if stamp and layout.is_compressed(path):
        part.pieces = stored_pieces(path, stamp.size) or []
        if part.pieces:
            return part
    if known and _has_only_grown(known, part):
        part.pieces = list(known.pieces)
    try:
        _scan_the_rest(part, will_be_read and not part.pieces)
    except StreamerError as error:
        part.pieces = []
        part.damage = damage_text(path, error)
    return part


def damage_text(path: Path, error: Exception) -> str:
    return f"{layout.day_of(path)}/{path.name} is damaged ({error}): restore it or remove it"


def _has_only_grown(before: Part, after: Part) -> bool:
    if before.path.suffix != layout.PLAIN_SUFFIX or not (before.stamp and after.stamp):
        return False
    return before.stamp.inode == after.stamp.inode and before.stamp.size < after.stamp.size


def _scan_the_rest(part: Part, keep_samples: bool) -> None:
    row = part.pieces[-1].row + part.pieces[-1].rows if part.pieces else 0
    kept: list[Block] = []
    with open_part(part.path) as text:
        part.labels = text.labels
        for block in text.blocks(row):
            keep_samples = keep_samples and _count(kept) < _kept.room
            table = parse(block, ALL_COLUMNS if keep_samples else TIME_COLUMNS)
            skipped = max(row - block.row, 0)
            part.pieces += pieces_of(table.slice(skipped), block.row + skipped)
            if keep_samples:
                kept.append(Block.of(table, block.row))
    if kept:
        _kept.add(part, kept)


def _count(blocks: Sequence[Block]) -> int:
    return blocks[-1].end_row if blocks else 0


class PieceReader:
    """A reader of pieces, in a `with` block. It is quickest if they come in the order of rows."""

    def __init__(self) -> None:
        self._open: dict[Part, _OpenPart] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for opened in self._open.values():
            opened.close()

    def samples(self, part: Part, piece: Piece) -> Iterator[Samples]:
        opened = self._open.pop(part, None) or _OpenPart(part)
        self._open[part] = opened  # the most recent is last
        if len(self._open) > MAX_OPEN_PARTS:
            self._open.pop(next(iter(self._open))).close()
        row = piece.row
        end = piece.row + piece.rows
        while row < end and (block := opened.block(row)):
            rows = slice(row - block.row, end - block.row)
            yield _whole(Samples(block.samples.t[rows], block.samples.xyz[rows]))
            row = block.end_row


class _OpenPart:
    def __init__(self, part: Part) -> None:
        self._path = part.path
        self._kept = _kept.take(part)
        self._latest: Block | None = None
        self._text: PartText | None = None
        self._stack = ExitStack()

    def close(self) -> None:
        self._stack.close()

    def block(self, row: int) -> Block | None:
        if not (self._latest and self._latest.row <= row < self._latest.end_row):
            self._latest = next((one for one in self._kept if row < one.end_row), None)
            self._latest = self._latest or self._read(row)
        return self._latest

    def _read(self, row: int) -> Block | None:
        try:
            self._text = self._text or self._stack.enter_context(open_part(self._path))
            lines = next(self._text.blocks(row), None)
        except StreamerError as error:
            raise StreamerError(damage_text(self._path, error)) from None
        if lines is None:
            return None
        block = Block.of(parse(lines, SAMPLE_COLUMNS), lines.row)
        return block if row < block.end_row else None


def _whole(samples: Samples) -> Samples:
    """Without the rows that are damaged."""
    t, xyz = samples
    if np.abs(xyz).max() < HUGE and np.abs(t).max() < HUGE:
        return samples
    whole = (np.abs(xyz) < HUGE).all(axis=1) & (np.abs(t) < HUGE)
    return Samples(t[whole], xyz[whole])
