"""Reads a table's rows as samples, in whatever units they have."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from streamer.errors import StreamerError
from streamer.formats.extremes import HUGE
from streamer.formats.fields import Fields, find_fields
from streamer.formats.files import cells
from streamer.formats.files.dates import Dates, holds_dates
from streamer.formats.files.delimited import LINE, HeaderRule
from streamer.formats.files.tables import Table
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.formats.units.acceleration import Unit
from streamer.formats.units.timebase import TICKS
from streamer.formats.wallclock import WallClock

MAX_BAD_SHARE = 0.02
_MISSING = r"(?i)^\W*(na|n/a|null|none)?\W*$"

log = logging.getLogger(__name__)


class Raw(NamedTuple):
    """A chunk of a recording, with its units if the file states them."""

    chunk: Recording
    time_unit: str | None
    unit: Unit | None


def fields_of(header: Sequence[str], hints: Hints) -> Fields | None:
    if not hints.columns:
        return find_fields(header)
    names = [name.strip().lower() for name in header]
    if all(name.lower() in names for name in hints.columns):
        *t, x, y, z = (names.index(name.lower()) for name in hints.columns)
    elif _numbered(hints) and all(0 < int(number) <= len(names) for number in hints.columns):
        *t, x, y, z = (int(number) - 1 for number in hints.columns)
    else:
        return None
    return Fields(
        (x, y, z), t[0] if t else None, mode=names.index("mode") if "mode" in names else None
    )


def header_rule(hints: Hints) -> HeaderRule:
    usual = "columns such as t, x, y and z (--columns names others)"
    wanted = f"the columns {', '.join(hints.columns)}" if hints.columns else usual
    wanted = f"as many as {max(map(int, hints.columns))} columns" if _numbered(hints) else wanted
    return HeaderRule(
        lambda header: fields_of(header, hints) is not None, wanted, optional=_numbered(hints)
    )


def _numbered(hints: Hints) -> bool:
    return bool(hints.columns) and all(name.isdecimal() and len(name) < 6 for name in hints.columns)


class Rows:
    def __init__(self, table: Table, fields: Fields, hints: Hints, name: str) -> None:
        if fields.linear and not fields.gravity:
            raise StreamerError(
                f"there is no gravity in {table.header[fields.axes[0]]!r}: record acceleration with g"
            )
        if fields.t is None and not hints.rate:
            raise StreamerError(
                "it has no column of time: give --rate, or name the column with --columns"
            )
        self._table, self._fields, self._hints, self._name = table, fields, hints, name
        self._dates: Dates | None = None
        self._clock: WallClock | None = None
        self._good = self._bad = 0
        self._first_bad = ""

    def read(self, progress: Callable[[float], object] = float) -> Iterator[Raw]:
        fields = self._fields
        texts = fields.clock, fields.date, fields.mode
        for rows in self._table.chunks(
            fields.columns, [column for column in fields.columns if column not in texts]
        ):
            if len((chunk := self._chunk(rows)).t):
                time_unit = "s" if self._dates or self._hints.rate else fields.time_unit
                yield Raw(chunk, time_unit, fields.unit)
            progress(self._table.share_read)
        if not self._good:
            raise StreamerError(
                self._first_bad or "it has no samples: no row has a time and all three axes"
            )
        if self._bad:
            log.warning(
                "%s: skipped %d unreadable rows; %s", self._name, self._bad, self._first_bad
            )

    def _chunk(self, rows: pl.DataFrame) -> Recording:
        fields = self._fields
        given = [rows[str(column)] for column in (*fields.axes, *(fields.gravity or ()))]
        read = [cells.numbers(column) for column in given]
        with np.errstate(over="ignore", invalid="ignore"):
            xyz = np.stack([column.to_numpy() for column in read], axis=1, dtype=np.float32)
            xyz = xyz[:, :3] + xyz[:, 3:] if fields.gravity else xyz
        if self._hints.rate:
            t = (self._good + np.isfinite(xyz).all(axis=1).cumsum() - 1) / self._hints.rate
        else:
            given.insert(0, rows[str(fields.t)])
            read.insert(0, self._times(rows, given[0]))
            t = read[0].to_numpy()
        mode = None if fields.mode is None else cells.labels(rows[str(fields.mode)])
        chunk = Recording(t, xyz, mode, self._clock)
        if not ((timed := np.abs(t) < HUGE).all() and np.isfinite(xyz).all()):
            chunk = chunk.rows(timed & np.isfinite(xyz).all(axis=1))
            self._count_bad(rows[LINE], given, read)
        self._good += len(chunk.t)
        if self._bad > 3 + MAX_BAD_SHARE * self._good:
            raise StreamerError(self._first_bad)
        return chunk

    def _times(self, rows: pl.DataFrame, given: pl.Series) -> pl.Series:
        fields, first = self._fields, not self._good
        if first and holds_dates(given):
            self._dates = Dates(self._hints.day_first)
        if self._dates:
            if fields.date is not None and holds_dates(
                dated := rows[str(fields.date)].cast(pl.String) + " " + given.cast(pl.String)
            ):
                given = dated
            t = self._dates.seconds(given)
            self._clock = WallClock(zone_s=self._dates.zone_s) if self._dates.has_hours else None
            return t
        t = cells.numbers(given)
        if (
            first
            and fields.clock is not None
            and fields.time_unit
            and holds_dates(text := rows[str(fields.clock)].head(100))
        ):
            dates = Dates(self._hints.day_first)
            offsets = dates.seconds(text) - t.head(100) / TICKS[fields.time_unit]
            offsets = offsets.filter(offsets.abs() < HUGE)
            self._clock = WallClock((offsets[0],), zone_s=dates.zone_s) if len(offsets) else None
        return t

    def _count_bad(self, lines: pl.Series, given: list[pl.Series], read: list[pl.Series]) -> None:
        """Empty cells and NaN are only missing samples. A row is bad if a cell holds something else."""
        unread = np.array(
            [
                (values.is_null() & ~text.cast(pl.String).str.contains(_MISSING))
                .fill_null(False)
                .to_numpy()
                for text, values in zip(given, read, strict=True)
            ]
        )
        bad = np.flatnonzero(unread.any(axis=0))
        self._bad += len(bad)
        if len(bad) and not self._first_bad:
            row, column = int(bad[0]), int(unread[:, bad[0]].argmax())
            kind, fix = "a number", "correct it"
            if not (column or self._hints.rate):
                kind, fix = (
                    "a number or a time such as 2024-01-31 08:00:00.25",
                    "correct it, or give --rate",
                )
            self._first_bad = f"line {lines[row]} has {str(given[column][row])[:40]!r} where {kind} should be: {fix}"
