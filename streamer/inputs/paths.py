"""Reads a recording from a file or a folder, a chunk at a time."""

import itertools
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import polars as pl

from streamer.errors import StreamerError, about
from streamer.formats.files.layouts import read_layout
from streamer.formats.files.tidy import in_standard_units
from streamer.formats.hints import NO_HINTS, Hints
from streamer.formats.recording import Recording
from streamer.storage.recordings.layout import is_samples_part
from streamer.storage.recordings.reader import read_capture, sessions_in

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
    path: Path, hints: Hints = NO_HINTS, progress: Callable[[float], object] = float
) -> Iterator[Recording]:
    """`progress` is told the share that has been read."""
    try:
        path.stat()
        if (sessions := sessions_in(path)) is not None:
            if not sessions:
                raise StreamerError(
                    "no samples have been recorded in it: send some to `streamer run --record`"
                )
            if len(sessions) > 1:
                raise StreamerError(
                    f"it holds {len(sessions)} recorded sessions: give one's samples file"
                )
            yield from read_capture(sessions[0].first_part)
        elif is_samples_part(path):
            yield from read_capture(path)
        else:
            yield from in_standard_units(read_layout(path, hints, progress), hints)
    except OSError as error:
        raise StreamerError(
            f"{error.strerror}: check the path" if error.strerror else f"it is damaged: {error}"
        ) from None
    except _DAMAGE as error:
        raise StreamerError(
            f"it is damaged ({str(error).partition(chr(10))[0][:120]}): save it again"
        ) from None


def by_device(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """A file is a device, named after it. A folder from `run --record` gives each of its devices' sessions."""
    found: dict[str, list[Path]] = {}
    for path in paths:
        if sessions := sessions_in(path):
            for device, first in sessions:
                found.setdefault(device, []).append(first)
        else:
            name = stem = path.absolute().stem.encode(errors="replace").decode()
            copies = itertools.count(2)
            while name in found:
                name = f"{stem}-{next(copies)}"
            found[name] = [path]
    return found
