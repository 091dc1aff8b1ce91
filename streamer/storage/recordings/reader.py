"""Reads the captures of a recording folder back, as labelled samples."""

import math
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import HUGE
from streamer.formats.files import cells
from streamer.formats.files.delimited import HeaderRule
from streamer.formats.files.table_readers import file_table
from streamer.formats.recording import Recording
from streamer.formats.wallclock import WallClock
from streamer.storage.recordings import layout
from streamer.storage.recordings.layout import FORMAT, MARKER, LabelRow, Row, SampleRows
from streamer.versioned import Versioned, decode_versioned

SAME_OFFSET_S = 0.01  # the column of UTC is rounded


class StoredCapture(NamedTuple):
    """A capture that was found on disk."""

    device: str
    first_part: Path


def check_format(folder: Path) -> None:
    marker = folder / MARKER
    fix = f'it should hold {{"format": {FORMAT}}}'
    decode_versioned(marker.read_bytes(), Versioned, FORMAT, marker, fix)


def captures_in(folder: Path) -> list[StoredCapture] | None:
    """The captures under a recording folder, a device's or a day's. None for other paths."""
    if not folder.is_dir():
        return None
    resolved = folder.resolve()
    upwards = [resolved, *resolved.parents][: layout.PART_DEPTH]
    for depth, above in enumerate(upwards):
        if layout.is_recording_folder(above):
            check_format(above)
            return _captures(layout.samples_parts(folder, depth))
    return None


def read_capture(first_part: Path) -> Iterator[Recording]:
    """From this part of samples to the capture's end, with each sample's label."""
    first_part = first_part.resolve()
    check_format(layout.recording_folder_of(first_part))
    labels = _TrackLabels(layout.parts_of_capture(first_part, LabelRow.kind))
    clock = None
    for part in layout.parts_of_capture(first_part, SampleRows.kind):
        if layout.day_of(part) < layout.day_of(first_part):
            continue
        for rows in _sample_rows(part):
            clock = _extended(clock, rows)
            xyz = np.stack([rows.x, rows.y, rows.z], axis=1, dtype=np.float32)
            yield Recording(rows.t, xyz, labels.of(rows), clock)
    if clock is None:
        raise StreamerError("it has no samples")


def _captures(parts: list[Path]) -> list[StoredCapture]:
    found: dict[tuple[Path, str], StoredCapture] = {}
    for part in parts:
        home = layout.device_folder_of(part.resolve())
        key = (home, layout.capture_of(part))
        if key not in found:
            device = layout.id_file(home).read_text("utf-8", "replace")
            found[key] = StoredCapture(device, part)
    return list(found.values())


def _chunks(part: Path, row: type[Row], numeric: bool) -> Iterator[pl.DataFrame]:
    """The part's rows, with the columns named as in its header."""
    if not part.stat().st_size:
        return
    header = row.header()
    columns = range(len(header))
    names = {str(column): name for column, name in enumerate(header)}
    rule = HeaderRule(lambda found: found == header, ",".join(header))
    with file_table(part, rule) as table:
        for chunk in table.chunks(columns, numeric=columns if numeric else ()):
            yield chunk.rename(names)


def _sample_rows(part: Path) -> Iterator[SampleRows]:
    for chunk in _chunks(part, SampleRows, numeric=True):
        columns = {name: cells.numbers(chunk[name]).to_numpy() for name in SampleRows.header()}
        # A full disk can cut the last line short.
        whole = np.all([np.abs(column) < HUGE for column in columns.values()], axis=0)
        if whole.any():
            yield SampleRows(**{name: column[whole] for name, column in columns.items()})


def _label_rows(part: Path) -> Iterator[LabelRow]:
    for chunk in _chunks(part, LabelRow, numeric=False):
        typed = pl.DataFrame(
            {
                "t": cells.numbers(chunk["t"]),
                "mode": [mode.removeprefix("'") for mode in cells.labels(chunk["mode"])],
                "trip": cells.numbers(chunk["trip"]),
                "sent_utc": cells.numbers(chunk["sent_utc"]),
                "moved": (chunk["moved"] == "1").fill_null(False),
            }
        )
        for fields in typed.drop_nulls("trip").iter_rows(named=True):
            yield LabelRow(**fields)


def _extended(clock: WallClock | None, rows: SampleRows) -> WallClock:
    """The clock, with a piece for each new track in these rows."""
    offsets = dict(zip(clock.starts, clock.offsets, strict=True)) if clock else {}
    track_starts = np.flatnonzero(np.diff(rows.trip, prepend=np.nan) != 0)
    for first in track_starts.tolist():
        start = float(rows.t[first])
        offset = float(rows.utc[first]) - start
        if offsets and abs(offset - offsets[max(offsets)]) <= SAME_OFFSET_S:
            continue
        # After a clock restart, a time no longer tells its track. The newest wins.
        offsets = {earlier: old for earlier, old in offsets.items() if earlier < start}
        offsets[start] = offset
    return WallClock(offsets=tuple(offsets.values()), starts=tuple(offsets), zone_s=0)


class _ModeChange(NamedTuple):
    start: float
    mode: str


class _TrackLabels:
    """A capture's labels, by track."""

    def __init__(self, parts: list[Path]) -> None:
        self._by_track: dict[float, list[_ModeChange]] = defaultdict(list)
        for part in parts:
            for row in _label_rows(part):
                start = -math.inf if row.t is None else row.t
                self._by_track[row.trip].append(_ModeChange(start, row.mode))
                if row.moved:
                    self._remove_last(row.trip - 1, row.mode)

    def of(self, rows: SampleRows) -> Array:
        """Each sample's label, or an empty text."""
        labels = np.full(len(rows.t), "", object)
        for track in np.unique(rows.trip).tolist():
            if track not in self._by_track:
                continue
            changes = sorted(self._by_track[track], key=attrgetter("start"))
            starts = [change.start for change in changes]
            modes = np.array(["", *(change.mode for change in changes)], object)
            in_track = rows.trip == track
            labels[in_track] = modes[np.searchsorted(starts, rows.t[in_track], "right")]
        return labels

    def _remove_last(self, track: float, mode: str) -> None:
        changes = self._by_track[track]
        for place in reversed(range(len(changes))):
            if changes[place].mode == mode:
                del changes[place]
                return
