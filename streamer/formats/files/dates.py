"""Turns dates and times of day, as text, into seconds."""

import re

import numpy as np
import polars as pl

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.files.fractions import Fractions, fractions_at
from streamer.formats.wallclock import DAY_S

HOUR_S = 3600
MAX_STAMP_LENGTH = 100
TRIAL_ROWS = 100  # from which a column's form is told

_DATE_AND_TIME = (
    r"(?i)^\W*"
    r"(?:(?:[a-z]{3,9},\s)?(?P<day>\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{2,4})[ T_,]+)?"
    r"(?P<h>\d\d?)[:-](?P<m>\d\d)[:-](?P<s>\d\d)"
    r"(?:(?:[.,_]|(?P<colon>:))(?P<fraction>\d{1,9})\d*)?"
    r"\s*(?:(?P<am>am)|(?P<pm>pm))?"
    r"\s*(?P<utc>Z|UTC|GMT)?(?:(?:\+|(?P<west>-))(?P<zone_h>\d\d):?(?P<zone_m>\d\d)?)?"
    r"[\s\"']*$"
)
_MATCHER = re.compile(_DATE_AND_TIME)
_MINUTES = r"^\s*(\d\d:\d\d[.,]\d+)\s*$"  # as Excel saves a time that has a fraction
_COMPACT = r"^(20\d\d)(0[1-9]|1[0-2])([0-3]\d)[ T_-]?([01]\d|2[0-3])([0-5]\d)([0-5]\d)[.,_]?(\d*)"


def holds_dates(cells: pl.Series) -> bool:
    if isinstance(cells.dtype, pl.Datetime | pl.Time):
        return True
    if not (cells.dtype == pl.String or cells.dtype.is_integer()):
        return False
    trial = _trial(cells)
    return _are_compact(trial) or _lack_hours(trial) or any(map(_MATCHER.match, trial))


def _trial(cells: pl.Series) -> list[str]:
    first = cells.drop_nulls().head(TRIAL_ROWS).cast(pl.String)
    return [text[:MAX_STAMP_LENGTH] for text in first.to_list()]


def _are_compact(trial: list[str]) -> bool:
    """As in 20240131080000250. A count of nanoseconds can look so, but not for many rows."""
    fitting = list(filter(re.compile(_COMPACT).match, trial))
    return len(fitting) > 0.9 * len(trial)


def _lack_hours(trial: list[str]) -> bool:
    return any(map(re.compile(_MINUTES).match, trial))


class DateParser:
    """A parser of one column, chunk after chunk, which remembers the form that it has found."""

    def __init__(self, day_first: bool | None) -> None:
        self.zone_s: float | None = None  # of the first row that names a zone
        self.has_hours = True
        self._day_first = day_first
        self._fraction_digits = 0
        self._compact = False
        self._last: float | None = None

    def seconds(self, cells: pl.Series) -> pl.Series:
        """Since 1970 or, where there is no date, since the first midnight."""
        if isinstance(cells.dtype, pl.Datetime):
            self.zone_s = 0.0 if cells.dtype.time_zone else None
            return cells.dt.epoch("us") / 1e6
        texts = self._spelt_out(cells.cast(pl.String))
        fractions = _fractions(texts)
        parts = texts.gather(fractions.starts).str.extract_groups(_DATE_AND_TIME).struct.unnest()
        digits = parts["fraction"].str.len_bytes().fill_null(0).to_numpy()
        self._fraction_digits = max(self._fraction_digits, int(digits[:1000].max(initial=0)))
        matched = np.nan_to_num(_number(parts, "fraction")) / self._per_second(parts, digits)
        lengths = np.diff(fractions.starts, append=len(texts))
        by_place = fractions.counts / self._per_second(parts, fractions.digits).repeat(lengths)
        # Nothing is left over, except in a stamp of another layout.
        left_over = matched - by_place[fractions.starts]
        seconds = (self._whole_seconds(parts) + left_over).repeat(lengths) + by_place
        return pl.Series(seconds, nan_to_null=True)

    def _spelt_out(self, texts: pl.Series) -> pl.Series:
        """With hours, and with separators between the parts."""
        trial = _trial(texts)
        if _lack_hours(trial):
            texts = texts.str.replace(_MINUTES, "0:$1")
            self.has_hours = False
        self._compact |= _are_compact(trial)
        if self._compact:
            texts = texts.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6.${7}0")
        return texts

    def _per_second(self, parts: pl.DataFrame, digits: Array | int) -> Array:
        """What a fraction with so many digits counts up to."""
        # After a colon comes a count, such as of milliseconds, which loggers do not always pad.
        padded = np.maximum(digits, self._fraction_digits)
        return 10.0 ** np.where(_has(parts, "colon"), padded, digits)

    def _whole_seconds(self, parts: pl.DataFrame) -> Array:
        """NaN for a stamp that did not match."""
        zone = _zone_offset(parts)
        named = zone[~np.isnan(zone)]
        if self.zone_s is None and len(named):
            self.zone_s = named.item(0)
        local = HOUR_S * _hour(parts) + 60 * _number(parts, "m") + _number(parts, "s")
        time = local - np.nan_to_num(zone)
        if not _has(parts, "day").any():
            return self._past_midnight(time)
        day = parts["day"]
        days = day.unique(maintain_order=True).drop_nulls()
        return time + day.replace_strict(days, self._midnights(days), default=None).to_numpy()

    def _past_midnight(self, time: Array) -> Array:
        is_known = ~np.isnan(time)
        known = time[is_known]
        if not len(known):
            return time
        period = DAY_S if self.has_hours else HOUR_S
        previous = known[0] if self._last is None else self._last
        unwrapped = time.copy()
        unwrapped[is_known] = np.unwrap(np.append(previous, known), period=period)[1:]
        self._last = unwrapped[is_known][-1]
        return unwrapped

    def _midnights(self, days: pl.Series) -> pl.Series:
        spaced = days.str.replace_all(r"[-/., ]+", " ")
        dates = spaced.str.to_date(self._date_format(days), strict=False)
        return dates.cast(pl.Float64) * DAY_S

    def _date_format(self, days: pl.Series) -> str:
        first = days[0]
        numbers = _numbers_in(first)
        if numbers[0] > 99:
            return "%Y %m %d" if len(numbers) == 3 else "%Y %B %d"
        year = "%Y" if max(numbers) > 99 else "%y"
        if len(numbers) < 3:
            return f"%d %B {year}" if first[0].isdigit() else f"%B %d {year}"
        if self._day_first is None:
            self._day_first = _is_day_first(days)
        return f"%m %d {year}" if self._day_first is False else f"%d %m {year}"


def _fractions(texts: pl.Series) -> Fractions:
    """In the layout of the longest of the first stamps, since a logger may drop zeros."""
    for stamp in sorted(filter(str.isascii, _trial(texts)), key=len, reverse=True):
        found = _MATCHER.match(stamp)
        if found and found["fraction"]:
            return fractions_at(texts, stamp, *found.span("fraction"))
        if found:
            return fractions_at(texts, stamp, found.start("s"), found.start("s"))
    return Fractions(np.arange(len(texts)), np.zeros(len(texts)), digits=0)


def _is_day_first(days: pl.Series) -> bool | None:
    """None while it makes no difference."""
    pairs = [_numbers_in(day)[:2] for day in days.head(TRIAL_ROWS)]
    firsts = [pair[0] for pair in pairs]
    seconds = [pair[-1] for pair in pairs]
    if "." in days[0] or max(firsts) > 12:
        return True
    if max(seconds) > 12:
        return False
    if firsts != seconds:
        raise StreamerError(
            f"the date {days[0]!r} can be read two ways: give --day-first or --month-first"
        )
    return None


def _numbers_in(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]


def _has(parts: pl.DataFrame, name: str) -> Array:
    return parts[name].to_numpy().astype(bool)


def _number(parts: pl.DataFrame, name: str) -> Array:
    """NaN where that part is missing."""
    return parts[name].cast(pl.Float64, strict=False).to_numpy()


def _hour(parts: pl.DataFrame) -> Array:
    hour = _number(parts, "h")
    is_afternoon = _has(parts, "pm")
    return np.where(is_afternoon | _has(parts, "am"), hour % 12 + 12 * is_afternoon, hour)


def _zone_offset(parts: pl.DataFrame) -> Array:
    """In seconds. NaN where no zone is named."""
    offset = HOUR_S * _number(parts, "zone_h") + 60 * np.nan_to_num(_number(parts, "zone_m"))
    offset[_has(parts, "west")] *= -1
    offset[_has(parts, "utc") & np.isnan(offset)] = 0
    return offset
