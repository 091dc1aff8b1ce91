"""Compresses and indexes the parts of a recording folder that are no longer written to."""

import gzip
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

from streamer.errors import StreamerError
from streamer.storage.recordings import layout
from streamer.storage.recordings.appending import append_labels
from streamer.storage.recordings.index import store_index
from streamer.storage.recordings.shed import ShedDecoder

ABANDONED_S = 900  # a live capture is written to, or closed, long before this
BLOCK_BYTES = 2**20
WORTH_AN_INDEX_BYTES = 2**17  # compressed

Interrupted = Callable[[], bool]


def compress(part: Path, interrupted: Interrupted) -> None:
    """A part that cannot be compressed, or not in time, stays as it is, and opens as well."""
    if interrupted():
        return
    with suppress(OSError):
        with part.open("rb") as plain, _draft_of(part) as draft:
            _pack(iter(partial(plain.read, BLOCK_BYTES), b""), draft, interrupted)
            if interrupted():
                return
            draft.replace(layout.compressed_path(part))
        if layout.is_samples_part(part):
            _index(layout.compressed_path(part), part, interrupted)
        part.unlink()


def decode_shed(part: Path, interrupted: Interrupted) -> bool:
    """Turn raw messages into a part of samples. False if it was interrupted, and left them."""
    plain = layout.plain_samples_path(part)
    packed = layout.compressed_path(plain)
    # A file that cannot be decoded stays, and is tried again at the next start.
    with suppress(OSError, StreamerError):
        with part.open("rb") as raw, _draft_of(plain) as draft:
            decoder = ShedDecoder(raw)
            _pack(decoder.text(), draft, interrupted)
            if interrupted():
                return False
            if decoder.labels:
                append_labels(layout.device_folder_of(part), decoder.labels)
            draft.replace(packed)
        part.unlink()
        _index(packed, packed, interrupted)
    return True


def compress_abandoned(folder: Path, interrupted: Interrupted) -> None:
    """Compress the captures that a killed run left open, or that a stop had no time for."""
    by_capture: dict[str, list[Path]] = defaultdict(list)
    for part in layout.unfinished_parts(folder):
        if interrupted():
            return
        by_capture[layout.capture_of(part)].append(part)
    for parts in by_capture.values():
        if interrupted():
            return
        with suppress(FileNotFoundError):  # another worker has finished it
            _finish_if_abandoned(parts, interrupted)


def add_missing_indexes(folder: Path, interrupted: Interrupted) -> None:
    """Format 1 had none, and a stop may have had no time for one."""
    for part in layout.compressed_samples_parts(folder):
        if interrupted():
            return
        with suppress(FileNotFoundError):  # its device was forgotten
            if not layout.index_path(part).exists():
                _index(part, part, interrupted)


def _finish_if_abandoned(parts: list[Path], interrupted: Interrupted) -> None:
    # Another worker's live capture may leave its legs alone for hours, but not its samples.
    last_written = max(part.stat().st_mtime for part in parts)
    if time.time() - last_written <= ABANDONED_S:
        return
    for part in sorted(parts):
        if part.suffix == layout.PLAIN_SUFFIX:
            compress(part, interrupted)
        else:
            part.unlink(missing_ok=True)


def _index(packed: Path, source: Path, interrupted: Interrupted) -> None:
    if packed.stat().st_size >= WORTH_AN_INDEX_BYTES:
        store_index(packed, source, interrupted)


@contextmanager
def _draft_of(part: Path) -> Iterator[Path]:
    draft = layout.partial_path(part)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _pack(blocks: Iterable[bytes], path: Path, interrupted: Interrupted) -> None:
    with path.open("wb") as out:
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=out) as packed:
            for block in takewhile(lambda _: not interrupted(), blocks):
                packed.write(block)
        out.flush()
        os.fsync(out.fileno())
