"""Reads a table's rows as samples, in whatever units they have."""

import logging
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import HUGE
from streamer.formats.fields import Clock, Fields, gives_date
from streamer.formats.files import cells
from streamer.formats.files.clocks import better_clock
from streamer.formats.files.dates import DateParser, holds_dates
from streamer.formats.files.delimited import LINE
from streamer.formats.files.streams import StreamFilter, wrong_sensor
from streamer.formats.files.table_readers import TableReader
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.formats.sensors import other_sensor
from streamer.formats.units.acceleration import Unit
from streamer.formats.units.timebase import TICKS, guess_time_unit, usual_step
from streamer.formats.wallclock import WallClock, is_utc

CLOCK_ROWS = 1000  # over which two clocks are compared
FORGIVEN_BAD_ROWS = 3
MAX_BAD_SHARE = 0.02  # of the good rows, besides those
_MISSING = r"(?i)^\W*(na|n/a|null|none)?\W*$"

OnProgress = Callable[[float], object]
"""Is told the share of a file that has been read."""

log = logging.getLogger(__name__)


class RawChunk(NamedTuple):
    """A chunk of a recording, with its units if the file states them."""

    recording: Recording
    time_unit: str | None
    unit: Unit | None
    linear: str = ""  # the name of a column that says it has no gravity


class _Column(NamedTuple):
    given: pl.Series
    numbers: pl.Series
    is_time: bool = False

    def unreadable(self) -> Array:
        """Empty cells and NaN are only missing samples. This marks cells of anything else."""
        missing = self.given.cast(pl.String).str.contains(_MISSING)
        return (self.numbers.is_null() & ~missing).fill_null(False).to_numpy()

    def complaint(self, row: int) -> str:
        cell = str(self.given[row])[:40]
        if self.is_time:
            wanted = "a number or a time such as 2024-01-31 08:00:00.25"
            return f"{cell!r} where {wanted} should be: correct it, or give --rate"
        return f"{cell!r} where a number should be: correct it"


class SampleReader:
    """A reader of one table's samples, which skips a few bad rows and refuses many."""

    def __init__(self, table: TableReader, fields: Fields, hints: Hints, name: str) -> None:
        axis = table.header[fields.axes[0]]
        if table.has_header and (sensor := other_sensor(axis)):
            raise StreamerError(wrong_sensor(sensor, f"its column {axis[:40]!r}"))
        if fields.t is None and not hints.rate:
            raise StreamerError(
                "it has no column of time: give --rate, or name the column with --columns"
            )
        self._table = table
        self._streams = StreamFilter(table, fields, hints.only)
        self._fields = fields._replace(clocks=_telling_clocks(table, fields, hints))
        self._linear = axis if fields.linear and not fields.gravity else ""
        self._hints = hints
        self._name = name
        self._dates: DateParser | None = None
        self._clock: WallClock | None = None
        self._good_rows = 0
        self._bad_rows = 0
        self._first_complaint = ""

    def read(self, progress: OnProgress | None = None) -> Iterator[RawChunk]:
        fields = self._fields
        clocks = [clock.column for clock in fields.clocks if clock.column != fields.t]
        texts = (*clocks, fields.date, fields.mode)
        numeric = [column for column in fields.columns if column not in texts]
        for rows in self._table.chunks(sorted({*fields.columns, *self._streams.columns}), numeric):
            chunk = self._chunk(self._streams.kept(rows))
            if len(chunk.t):
                yield RawChunk(chunk, self._time_unit, fields.unit, self._linear)
            if progress:
                progress(self._table.share_read)
        if not self._good_rows:
            no_samples = "it has no samples: no row has a time and all three axes"
            raise StreamerError(self._first_complaint or self._streams.why_nothing or no_samples)
        if self._bad_rows:
            text = "%s: skipped %d unreadable rows; %s"
            log.warning(text, self._name, self._bad_rows, self._first_complaint)

    @property
    def _time_unit(self) -> str | None:
        return "s" if self._dates or self._hints.rate else self._fields.time_unit

    def _chunk(self, rows: pl.DataFrame) -> Recording:
        fields = self._fields
        given = [rows[str(column)] for column in (*fields.axes, *(fields.gravity or ()))]
        columns = [_Column(axis, cells.numbers(axis)) for axis in given]
        xyz = self._acceleration(columns)
        if self._hints.rate:
            counts = self._good_rows + np.isfinite(xyz).all(axis=1).cumsum()
            t = (counts - 1) / self._hints.rate
        else:
            time = _Column(rows[str(fields.t)], self._times(rows), is_time=True)
            columns.insert(0, time)
            t = time.numbers.to_numpy()
        if not self._good_rows:
            self._find_clock(t, rows)
        mode = None if fields.mode is None else cells.labels(rows[str(fields.mode)])
        chunk = Recording(t, xyz, mode, self._clock)
        timed = np.abs(t) < HUGE
        finite = np.isfinite(xyz)
        if not (timed.all() and finite.all()):
            chunk = chunk.rows(timed & finite.all(axis=1))
            self._count_bad_rows(rows[LINE], columns)
        self._good_rows += len(chunk.t)
        if self._bad_rows > FORGIVEN_BAD_ROWS + MAX_BAD_SHARE * self._good_rows:
            raise StreamerError(self._first_complaint)
        return chunk

    def _acceleration(self, axes: list[_Column]) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.stack([axis.numbers.to_numpy() for axis in axes], axis=1, dtype=np.float32)
            if self._fields.gravity:
                linear, gravity = np.hsplit(values, 2)
                return linear + gravity
        return values

    def _times(self, rows: pl.DataFrame) -> pl.Series:
        given = rows[str(self._fields.t)]
        at_start = not self._good_rows
        if at_start and holds_dates(given):
            self._dates = DateParser(self._hints.day_first)
        if self._dates:
            t = self._dates.seconds(self._with_date(given, rows))
            if at_start and self._dates.has_hours:
                self._clock = WallClock(zone_s=self._dates.zone_s)
            return t
        return cells.numbers(given)

    def _with_date(self, time: pl.Series, rows: pl.DataFrame) -> pl.Series:
        if self._fields.date is None:
            return time
        dated = rows[str(self._fields.date)].cast(pl.String) + " " + time.cast(pl.String)
        return dated if holds_dates(dated) else time

    def _find_clock(self, ticks: Array, rows: pl.DataFrame) -> None:
        """The column that gives the date, beside the one that counts."""
        if not self._fields.clocks:
            return
        ticks = ticks[:CLOCK_ROWS]
        known = np.sort(ticks[np.abs(ticks) < HUGE])
        if not len(known):
            return
        unit = None if self._hints.rate else self._hints.time_unit
        unit = unit or self._time_unit or guess_time_unit(usual_step(known) or 1e-3)
        if self._clock is None and is_utc(known[0] / TICKS[unit]):
            self._clock = WallClock(zone_s=0)
        day_first = self._hints.day_first
        for clock in self._fields.clocks:
            stamps = rows[str(clock.column)]
            if clock.column != self._fields.date:
                stamps = self._with_date(stamps, rows)
            stamps = stamps.head(CLOCK_ROWS)
            self._clock = better_clock(self._clock, ticks / TICKS[unit], stamps, day_first)

    def _count_bad_rows(self, lines: pl.Series, columns: list[_Column]) -> None:
        unreadable = np.array([column.unreadable() for column in columns])
        bad = np.flatnonzero(unreadable.any(axis=0))
        self._bad_rows += len(bad)
        if len(bad) and not self._first_complaint:
            row = int(bad[0])
            column = columns[unreadable[:, row].argmax()]
            self._first_complaint = f"line {lines[row]} has {column.complaint(row)}"


def _telling_clocks(table: TableReader, fields: Fields, hints: Hints) -> tuple[Clock, ...]:
    """Those that are worth reading, since they begin with a date or a time of day."""
    clocks = fields.clocks
    if hints.rate and fields.t is not None:
        clocks = (Clock(fields.t), *clocks)
    if not clocks:
        return ()
    preview = table.preview

    def tells(clock: Clock) -> bool:
        stamps = pl.Series(preview[clock.column], dtype=pl.String)
        return holds_dates(stamps) or gives_date(cells.numbers(stamps).median())

    return tuple(filter(tells, clocks))
