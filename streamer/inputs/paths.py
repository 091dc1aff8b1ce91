"""Reads a recording from a file or a folder, a chunk at a time."""

import itertools
import lzma
import zipfile
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from streamer.errors import StreamerError, about
from streamer.formats.files.apps import read_raw_chunks
from streamer.formats.files.headers import fields_of, header_rule
from streamer.formats.files.json_files import is_json, surveyed
from streamer.formats.files.ordering import Ordering, ensuring_order, ordering_in_memory
from streamer.formats.files.rows import OnProgress
from streamer.formats.files.shl import is_shl
from streamer.formats.files.standard_units import in_standard_units
from streamer.formats.files.streams import StreamFilter
from streamer.formats.files.table_readers import file_table
from streamer.formats.hints import NO_HINTS, Hints
from streamer.formats.recording import Recording
from streamer.storage.recordings.reader import is_recorded, read_recorded, recordings_in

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
        chunks = list(read_chunks(path, hints, ordering=ordering_in_memory))
        whole = Recording.joined(chunks)
        # In a recording folder, the clock gains an offset at each restart.
        return replace(whole, clock=chunks[-1].clock) if is_recorded(path) else whole


def read_chunks(
    path: Path,
    hints: Hints = NO_HINTS,
    progress: OnProgress | None = None,
    ordering: Ordering = ensuring_order,
) -> Iterator[Recording]:
    try:
        if is_recorded(path):
            yield from read_recorded(path)
        else:
            path.stat()  # a missing file gets the same words, whatever its kind
            yield from in_standard_units(read_raw_chunks(path, hints, progress, ordering), hints)
    except OSError as error:
        if error.strerror:
            raise StreamerError(f"{error.strerror}: check the path") from None
        raise StreamerError(f"it is damaged: {error}") from None
    except _DAMAGE as error:
        first_line, _, _ = str(error).partition("\n")
        raise StreamerError(f"it is damaged ({first_line[:120]}): save it again") from None


def devices_in(path: Path, hints: Hints) -> dict[str, str]:
    """The devices of a file that has several, each with the `--only` that chooses it.

    Whatever is wrong with the file is left for its reading to say.
    """
    with suppress(StreamerError, OSError, *_DAMAGE):
        if hints.only is not None or is_recorded(path):
            return {}
        if is_json(path):
            return surveyed(path, hints).several_devices()
        if _is_one_table(path):
            with file_table(path, header_rule(hints)) as table:
                if fields := fields_of(table.header, hints):
                    return StreamFilter(table, fields, None).several_devices()
    return {}


def _is_one_table(path: Path) -> bool:
    """One that can be read twice, as a pipe cannot."""
    is_bundle = path.suffix.lower() in (".zip", ".xls", ".xlsx", ".json")
    return path.is_file() and not is_bundle and not is_shl(path)


def by_device(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """A file is a device, named after it. A recording folder gives each device's recordings."""
    found: dict[str, list[Path]] = {}
    for path in paths:
        if recordings := recordings_in(path):
            for recording in recordings:
                found.setdefault(recording.device, []).append(recording.path)
        else:
            found[_unused_name(path, found)] = [path]
    return found


def _unused_name(path: Path, used: Container[str]) -> str:
    stem = path.absolute().stem.encode(errors="replace").decode()
    name = stem
    copies = itertools.count(2)
    while name in used:
        name = f"{stem}-{next(copies)}"
    return name
