"""Compresses the parts of a recording folder that are no longer written to."""

import gzip
import os
import shutil
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from streamer.storage.recordings import layout

ABANDONED_S = 900  # a live capture is written to, or closed, long before this
BLOCK_BYTES = 2**20


def compress(part: Path) -> None:
    """A part that cannot be compressed stays as it is, and opens as well."""
    partial = layout.partial_path(part)
    try:
        with part.open("rb") as plain, partial.open("wb") as out:
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=out) as packed:
                shutil.copyfileobj(plain, packed, BLOCK_BYTES)
            out.flush()
            os.fsync(out.fileno())
        partial.replace(layout.compressed_path(part))
        part.unlink()
    except OSError:
        partial.unlink(missing_ok=True)


def compress_abandoned(folder: Path) -> None:
    """Finish the captures that a killed run left open."""
    by_capture: dict[str, list[Path]] = defaultdict(list)
    for part in layout.unfinished_parts(folder):
        by_capture[layout.capture_of(part)].append(part)
    for parts in by_capture.values():
        with suppress(FileNotFoundError):  # another worker has finished it
            _finish_if_abandoned(parts)


def _finish_if_abandoned(parts: list[Path]) -> None:
    # Another worker's live capture may leave its labels alone for hours, but not its samples.
    last_written = max(part.stat().st_mtime for part in parts)
    if time.time() - last_written <= ABANDONED_S:
        return
    for part in sorted(parts):
        if part.suffix == layout.PLAIN_SUFFIX:
            compress(part)
        else:
            part.unlink(missing_ok=True)
