"""Turns dates and times of day, as text, into seconds."""

import re

import numpy as np
import polars as pl

from streamer.errors import StreamerError
from streamer.formats.wallclock import DAY_S

_PATTERN = (
    r"(?i)^\W*(?:(?:[a-z]{3,9},\s)?(?P<day>\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{2,4})[ T_,]+)?"
    r"(?P<h>\d\d?)[:-](?P<m>\d\d)[:-](?P<s>\d\d)(?:(?P<point>[.,:_])(?P<fraction>\d+))?\s*(?P<half>[ap]m)?"
    r"\s*(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_h>\d\d):?(?P<zone_m>\d\d)?)?[\s\"']*$"
)
_MINUTES = r"^\s*(\d\d:\d\d[.,]\d+)\s*$"  # as Excel saves a time that has a fraction
_COMPACT = r"^(20\d\d)(0[1-9]|1[0-2])([0-3]\d)[ T_-]?([01]\d|2[0-3])([0-5]\d)([0-5]\d)[.,_]?(\d*)"


def holds_dates(cells: pl.Series) -> bool:
    return (
        isinstance(cells.dtype, pl.Datetime | pl.Time)
        or _is_compact(cells)
        or (
            cells.dtype == pl.String
            and cells.drop_nulls().head(100).str.contains(f"{_MINUTES}|{_PATTERN}").any()
        )
    )


def _is_compact(cells: pl.Series) -> bool:
    """As in 20240131080000250. A count of nanoseconds can look the same, but not for many rows."""
    if not (cells.dtype == pl.String or cells.dtype.is_integer()):
        return False
    fits = cells.drop_nulls().head(100).cast(pl.String).str.contains(_COMPACT)
    return bool(fits.sum() > 0.9 * len(fits))


class Dates:
    """Gives seconds since 1970 or, where there is no date, since the first midnight."""

    def __init__(self, day_first: bool | None) -> None:
        self.zone_s: float | None = None  # of the first row that names a zone
        self.has_hours = True
        self._day_first, self._digits, self._compact = day_first, 0, False
        self._last: float | None = None

    def seconds(self, cells: pl.Series) -> pl.Series:
        if isinstance(cells.dtype, pl.Datetime):
            self.zone_s = 0.0 if cells.dtype.time_zone else None
            return cells.dt.epoch("us") / 1e6
        if (cells := cells.cast(pl.String)).head(100).str.contains(_MINUTES).any():
            cells, self.has_hours = cells.str.replace(_MINUTES, "0:$1"), False
        self._compact |= _is_compact(cells)
        cells = cells.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6.${7}0") if self._compact else cells
        parts = cells.str.extract_groups(_PATTERN).struct.unnest()
        h, m, s, zone_h, zone_m = (
            pl.col(name).cast(pl.Float64, strict=False)
            for name in ("h", "m", "s", "zone_h", "zone_m")
        )
        hour = (
            pl.when(pl.col("half").is_null())
            .then(h)
            .otherwise(h % 12 + 12 * pl.col("half").str.contains("(?i)p"))
        )
        # After a colon comes a count, such as of milliseconds, which loggers do not always pad.
        self._digits = max(
            [self._digits, *parts["fraction"].head(1000).str.len_bytes().drop_nulls().clip(0, 9)]
        )
        digits = pl.col("fraction").fill_null("0")
        digits = (
            pl.when(pl.col("point") == ":").then(digits.str.zfill(self._digits)).otherwise(digits)
        )
        fraction = ("0." + digits).cast(pl.Float64, strict=False)
        zone = (3600 * zone_h + 60 * zone_m.fill_null(0)) * (1 - 2 * (pl.col("sign") == "-"))
        zone = zone.fill_null(pl.when(pl.col("utc").is_not_null()).then(0.0))
        time, zones = parts.select(
            time=3600 * hour + 60 * m + s + fraction - zone.fill_null(0), zone=zone
        )
        if self.zone_s is None and zones.null_count() < len(zones):
            self.zone_s = zones.drop_nulls()[0]
        if parts["day"].null_count() == len(parts):
            return self._past_midnight(time)
        days = parts["day"].unique(maintain_order=True).drop_nulls()
        return time + parts["day"].replace_strict(days, self._midnights(days), default=None)

    def _past_midnight(self, time: pl.Series) -> pl.Series:
        known = time.drop_nulls().to_numpy()
        if not len(known):
            return time
        period = DAY_S if self.has_hours else 3600
        unwrapped = np.unwrap(
            np.append(known[0] if self._last is None else self._last, known), period=period
        )[1:]
        self._last = unwrapped[-1]
        return time.scatter(
            time.is_not_null().arg_true(), known + period * np.round((unwrapped - known) / period)
        )

    def _midnights(self, days: pl.Series) -> pl.Series:
        tidy, first = days.str.replace_all(r"[-/., ]+", " "), days[0]
        numbers = [int(number) for number in re.findall(r"\d+", first)]
        year = "%Y" if max(numbers) > 99 else "%y"
        if numbers[0] > 99:
            layout = "%Y %m %d" if len(numbers) == 3 else "%Y %B %d"
        elif len(numbers) < 3:
            layout = f"%d %B {year}" if first[0].isdigit() else f"%B %d {year}"
        else:
            layout = f"%d %m {year}" if self._is_day_first(days) else f"%m %d {year}"
        return tidy.str.to_date(layout, strict=False).cast(pl.Float64) * DAY_S

    def _is_day_first(self, days: pl.Series) -> bool:
        pairs = [[int(number) for number in re.findall(r"\d+", day)[:2]] for day in days.head(100)]
        if self._day_first is None:
            if "." in days[0] or any(pair[0] > 12 for pair in pairs):
                self._day_first = True
            elif any(pair[-1] > 12 for pair in pairs):
                self._day_first = False
            elif any(pair[0] != pair[-1] for pair in pairs):
                raise StreamerError(
                    f"the date {days[0]!r} can be read two ways: give --day-first or --month-first"
                )
        return self._day_first is not False
