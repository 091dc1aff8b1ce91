"""Reads the text of a part of samples from any row on, whichever form the part has on disk."""

import bisect
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple

from streamer.errors import StreamerError
from streamer.storage.recordings import layout, lines
from streamer.storage.recordings.lines import SentLabel
from streamer.storage.recordings.shed import ShedDecoder

BLOCK_BYTES = 2**21
PACKED_BYTES = 2**19
_GZIP = 16 + zlib.MAX_WBITS
HEADER = lines.header_line(layout.SampleRows)


class TextBlock(NamedTuple):
    """Consecutive lines. The one under the header is row 0."""

    row: int
    rows: int
    text: bytes


class Bookmark(NamedTuple):
    """All that it takes to go on reading from a row."""

    row: int
    position: int  # in the file
    unread: bytes  # the start of that row
    inflater: Any  # zlib's state, if the file is compressed


class PartText:
    """An open part. It bookmarks each block that it passes, since gzip cannot seek."""

    def __init__(self, file: IO[bytes], compressed: bool, labels: list[SentLabel]) -> None:
        self.labels = labels  # that came among shed messages
        self._file = file
        inflater = zlib.decompressobj(_GZIP) if compressed else None
        self._bookmarks = [Bookmark(-1, 0, b"", inflater)]

    def blocks(self, row: int = 0) -> Iterator[TextBlock]:
        """From the one that holds this row to the end."""
        place = bisect.bisect_right(self._bookmarks, row, key=attrgetter("row")) - 1
        bookmark = self._bookmarks[place]
        while block_and_bookmark := self._next(bookmark):
            block, bookmark = block_and_bookmark
            if bookmark.row > self._bookmarks[-1].row:
                self._bookmarks.append(bookmark)
            if block.rows and bookmark.row > row:
                yield block

    def _next(self, bookmark: Bookmark) -> tuple[TextBlock, Bookmark] | None:
        self._file.seek(bookmark.position)
        inflater = bookmark.inflater
        if inflater:
            data, inflater = self._inflate(inflater.copy())
        else:
            data = self._file.read(BLOCK_BYTES)
        if not data:
            return None  # a last line with no end was cut short, or is being written
        end = data.rfind(b"\n") + 1
        if not end and len(bookmark.unread) >= BLOCK_BYTES:
            raise StreamerError("it has no lines")
        text = bookmark.unread + data[:end] if end else b""
        unread = data[end:] if end else bookmark.unread + data
        row = bookmark.row
        if row < 0 and text:
            text = _under_the_header(text)
            row = 0
        block = TextBlock(row, text.count(b"\n"), text)
        return block, Bookmark(row + block.rows, self._file.tell(), unread, inflater)

    def _inflate(self, inflater: Any) -> tuple[bytes, Any]:
        data = b""
        while not data:
            start = self._file.tell()
            packed = self._file.read(PACKED_BYTES)
            if inflater.eof and packed:  # gzip files can be joined end to end
                inflater = zlib.decompressobj(_GZIP)
            if inflater.eof:
                break
            try:
                data = inflater.decompress(packed, BLOCK_BYTES)
            except zlib.error as error:
                raise StreamerError(str(error)) from None
            if not (data or packed or inflater.eof):
                raise StreamerError("it is cut short")
            left = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            self._file.seek(start + len(packed) - len(left))
        return data, inflater


@contextmanager
def open_part(part: Path) -> Iterator[PartText]:
    """A running service may have compressed or decoded it since it was listed."""
    with ExitStack() as stack:
        try:
            file: BinaryIO = stack.enter_context(part.open("rb"))
        except FileNotFoundError:
            part = layout.compressed_path(layout.plain_samples_path(part))
            file = stack.enter_context(part.open("rb"))
        if layout.is_shed(part):
            yield _decoded(file, stack.enter_context(tempfile.SpooledTemporaryFile(BLOCK_BYTES)))
        else:
            yield PartText(file, layout.is_compressed(part), [])


def _decoded(file: BinaryIO, scratch: IO[bytes]) -> PartText:
    decoder = ShedDecoder(file)
    for text in decoder.text():
        scratch.write(text)
    return PartText(scratch, False, decoder.labels)


def _under_the_header(text: bytes) -> bytes:
    header, _, rest = text.partition(b"\n")
    if header.decode("utf-8-sig", "replace").strip() != HEADER.decode().strip():
        raise StreamerError(f"its header is not {HEADER.decode().strip()}")
    return rest
