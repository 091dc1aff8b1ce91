"""Reads a recording from a file or a folder, a chunk at a time."""

import itertools
import lzma
import zipfile
import zlib
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import polars as pl

from streamer.errors import StreamerError, about
from streamer.formats.files.apps import read_raw_chunks
from streamer.formats.files.ordering import Ordering, ensuring_order
from streamer.formats.files.rows import OnProgress
from streamer.formats.files.standard_units import in_standard_units
from streamer.formats.hints import NO_HINTS, Hints
from streamer.formats.recording import Recording
from streamer.storage.recordings.layout import is_samples_part
from streamer.storage.recordings.reader import StoredCapture, captures_in, read_capture

_DAMAGE = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    UnicodeError,  # in the name of a zip's member
    EOFError,
    NotImplementedError,  # a kind of compression
)


def read_recording(path: Path, hints: Hints = NO_HINTS) -> Recording:
    with about(path):
        return Recording.joined(list(read_chunks(path, hints)))


def read_chunks(
    path: Path,
    hints: Hints = NO_HINTS,
    progress: OnProgress | None = None,
    ordering: Ordering = ensuring_order,
) -> Iterator[Recording]:
    try:
        path.stat()  # a missing file gets the same words, whatever its kind
        captures = captures_in(path)
        if captures is not None:
            yield from read_capture(_only(captures).first_part)
        elif is_samples_part(path):
            yield from read_capture(path)
        else:
            yield from in_standard_units(read_raw_chunks(path, hints, progress, ordering), hints)
    except OSError as error:
        if error.strerror:
            raise StreamerError(f"{error.strerror}: check the path") from None
        raise StreamerError(f"it is damaged: {error}") from None
    except _DAMAGE as error:
        first_line, _, _ = str(error).partition("\n")
        raise StreamerError(f"it is damaged ({first_line[:120]}): save it again") from None


def by_device(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """A file is a device, named after it. A recording folder gives each device's captures."""
    found: dict[str, list[Path]] = {}
    for path in paths:
        if captures := captures_in(path):
            for capture in captures:
                found.setdefault(capture.device, []).append(capture.first_part)
        else:
            found[_unused_name(path, found)] = [path]
    return found


def _only(captures: list[StoredCapture]) -> StoredCapture:
    if not captures:
        raise StreamerError(
            "no samples have been recorded in it: send some to `streamer run --record`"
        )
    if len(captures) > 1:
        raise StreamerError(f"it holds {len(captures)} recordings: give one's samples file")
    return captures[0]


def _unused_name(path: Path, used: Container[str]) -> str:
    stem = path.absolute().stem.encode(errors="replace").decode()
    name = stem
    copies = itertools.count(2)
    while name in used:
        name = f"{stem}-{next(copies)}"
    return name
