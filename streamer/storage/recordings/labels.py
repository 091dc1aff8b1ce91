"""Gives each recorded sample its label."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from streamer.core.limits import MAX_GAP_S
from streamer.core.samples import Array
from streamer.errors import about
from streamer.formats.files import cells
from streamer.formats.files.delimited import HeaderRule
from streamer.formats.files.table_readers import file_table
from streamer.storage.recordings import layout
from streamer.storage.recordings.clocks import Placed
from streamer.storage.recordings.layout import LabelRow, Row, TrackLabelRow
from streamer.storage.recordings.lines import SentLabel
from streamer.timeline.labels import GivenLabel, label_spans
from streamer.timeline.spans import SHORTEST_S, Span, united

_REMOVED = "\0"  # stands for no label, which must also cover a label of format 1


class LoggedLabels:
    """What a device's labels in UTC say of each moment."""

    def __init__(
        self, sent: Sequence[SentLabel], pieces: Sequence[Placed], tracks: TrackLabels
    ) -> None:
        sampled = united((placed.utc for placed in pieces), across=MAX_GAP_S)
        in_order = sorted(sent, key=attrgetter("sent_utc"))
        given = [replace(label, mode=label.mode or _REMOVED) for label, _ in in_order]
        if given:  # an open label ends at the next one, also if that is of format 1
            given += [GivenLabel(start, "", until=start) for start in tracks.starts(pieces)]
        spans = label_spans(given, [Span(one.start, one.end + SHORTEST_S) for one in sampled])
        edges = np.array([edge for span in spans for edge in (span.start, span.end)])
        self._edges = _for_rounded_times(edges, np.array([span.end for span in sampled]))
        self._modes = np.array([span.mode.replace(_REMOVED, "") for span in spans], object)

    def lay_over(self, modes: Array, utc: Array) -> None:
        passed = np.searchsorted(self._edges, utc, "right")
        inside = passed % 2 == 1
        modes[inside] = self._modes[passed[inside] // 2]


def _for_rounded_times(edges: Array, last_samples: Array) -> Array:
    """A sample at an edge takes the label that begins there, unless it is the last before a gap."""
    following = np.searchsorted(last_samples, edges - SHORTEST_S / 2)
    at_the_last = np.append(last_samples, math.inf)[following] <= edges + SHORTEST_S / 2
    return np.maximum.accumulate(edges + np.where(at_the_last, SHORTEST_S, -SHORTEST_S / 2))


def read_label_log(log: Path) -> Iterator[SentLabel]:
    if not log.exists():
        return
    for row in _rows(log, LabelRow).drop_nulls(["start_utc", "correction"]).iter_rows(named=True):
        label = GivenLabel(row["start_utc"], row["mode"], row["until_utc"], row["correction"] == 1)
        yield SentLabel(label, row["sent_utc"] or math.inf)


class _ModeChange(NamedTuple):
    start: float
    mode: str


class TrackLabels:
    """The labels of format 1. Each holds within one track of one capture, in the device's time."""

    def __init__(self) -> None:
        self._by_capture: dict[str, dict[float, list[_ModeChange]]] = {}

    def of(self, placed: Placed, t: Array) -> Array:
        """Each sample's label, or an empty text."""
        changes = self._changes(placed)
        modes = np.array(["", *(change.mode for change in changes)], object)
        return modes[np.searchsorted([change.start for change in changes], t, "right")]

    def starts(self, pieces: Sequence[Placed]) -> Iterator[float]:
        """In UTC."""
        tracks = {(one.part.capture, one.piece.track): one for one in reversed(pieces)}
        for first in tracks.values():
            for change in self._changes(first):
                yield max(change.start, first.piece.start) + first.utc_offset

    def _changes(self, placed: Placed) -> list[_ModeChange]:
        capture = placed.part.capture
        if capture not in self._by_capture:
            parts = layout.parts_of_capture(placed.part.path, TrackLabelRow.kind)
            self._by_capture[capture] = _changes_by_track(parts)
        return self._by_capture[capture].get(placed.piece.track, [])


def _changes_by_track(parts: list[Path]) -> dict[float, list[_ModeChange]]:
    by_track: dict[float, list[_ModeChange]] = defaultdict(list)
    for part in parts:
        for fields in _rows(part, TrackLabelRow).drop_nulls("trip").iter_rows(named=True):
            row = TrackLabelRow(**fields)
            start = -math.inf if row.t is None else row.t
            by_track[row.trip].append(_ModeChange(start, row.mode))
            if row.moved == 1:
                _remove_last(by_track[row.trip - 1], row.mode)
    return {track: sorted(one, key=attrgetter("start")) for track, one in by_track.items()}


def _remove_last(changes: list[_ModeChange], mode: str) -> None:
    for place in reversed(range(len(changes))):
        if changes[place].mode == mode:
            del changes[place]
            return


def _rows(path: Path, row: type[Row]) -> pl.DataFrame:
    """The mode is text, and the other columns are finite numbers or null."""
    header = row.header()
    found = [pl.DataFrame(schema={name: _type_of(name) for name in header})]
    if not path.stat().st_size:
        return found[0]
    rule = HeaderRule(lambda cells: cells == header, ",".join(header))
    with about(path.name), file_table(path, rule) as table:
        for chunk in table.chunks(range(len(header))):
            columns = {name: _typed(name, chunk[str(place)]) for place, name in enumerate(header)}
            found.append(pl.DataFrame(columns))
    return pl.concat(found)


def _type_of(name: str) -> type[pl.DataType]:
    return pl.String if name == "mode" else pl.Float64


def _typed(name: str, column: pl.Series) -> pl.Series:
    if name == "mode":
        return pl.Series([mode.removeprefix("'") for mode in cells.labels(column)], dtype=pl.String)
    numbers = cells.numbers(column)
    return numbers.set(~numbers.is_finite().fill_null(True), None)
