"""Turns dates and times of day, as text, into seconds."""

import re

import numpy as np
import polars as pl

from streamer.errors import StreamerError
from streamer.formats.wallclock import DAY_S

HOUR_S = 3600
MAX_STAMP_LENGTH = 100
TRIAL_ROWS = 100  # from which a column's form is told

_DATE_AND_TIME = (
    r"(?i)^\W*"
    r"(?:(?:[a-z]{3,9},\s)?(?P<day>\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{2,4})[ T_,]+)?"
    r"(?P<h>\d\d?)[:-](?P<m>\d\d)[:-](?P<s>\d\d)"
    r"(?:(?P<point>[.,:_])(?P<fraction>\d+))?"
    r"\s*(?P<half>[ap]m)?"
    r"\s*(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_h>\d\d):?(?P<zone_m>\d\d)?)?"
    r"[\s\"']*$"
)
_MINUTES = r"^\s*(\d\d:\d\d[.,]\d+)\s*$"  # as Excel saves a time that has a fraction
_COMPACT = r"^(20\d\d)(0[1-9]|1[0-2])([0-3]\d)[ T_-]?([01]\d|2[0-3])([0-5]\d)([0-5]\d)[.,_]?(\d*)"


def holds_dates(cells: pl.Series) -> bool:
    if isinstance(cells.dtype, pl.Datetime | pl.Time) or _is_compact(cells):
        return True
    if cells.dtype != pl.String:
        return False
    return cells.drop_nulls().head(TRIAL_ROWS).str.contains(f"{_MINUTES}|{_DATE_AND_TIME}").any()


def _is_compact(cells: pl.Series) -> bool:
    """As in 20240131080000250. A count of nanoseconds can look so, but not for many rows."""
    if not (cells.dtype == pl.String or cells.dtype.is_integer()):
        return False
    fits = cells.drop_nulls().head(TRIAL_ROWS).cast(pl.String).str.contains(_COMPACT)
    return bool(fits.sum() > 0.9 * len(fits))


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
        parts = _parts(texts)
        time = self._time_of_day(parts)
        day = parts["day"]
        if day.null_count() == len(day):
            return self._past_midnight(time)
        days = day.unique(maintain_order=True).drop_nulls()
        return time + day.replace_strict(days, self._midnights(days), default=None)

    def _spelt_out(self, texts: pl.Series) -> pl.Series:
        """With hours, and with separators between the parts."""
        if texts.head(TRIAL_ROWS).str.contains(_MINUTES).any():
            texts = texts.str.replace(_MINUTES, "0:$1")
            self.has_hours = False
        self._compact |= _is_compact(texts)
        if self._compact:
            texts = texts.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6.${7}0")
        return texts

    def _time_of_day(self, parts: pl.DataFrame) -> pl.Series:
        """In seconds, less any zone's offset."""
        lengths = parts["fraction"].head(1000).str.len_bytes().drop_nulls().clip(0, 9)
        self._fraction_digits = max([self._fraction_digits, *lengths])
        whole = HOUR_S * _hour() + 60 * _number("m") + _number("s")
        local = whole + _fraction(self._fraction_digits)
        zone = _zone_offset()
        found = parts.select(time=local - zone.fill_null(0), zone=zone)
        if self.zone_s is None and found["zone"].null_count() < len(found):
            self.zone_s = found["zone"].drop_nulls()[0]
        return found["time"]

    def _past_midnight(self, time: pl.Series) -> pl.Series:
        known = time.drop_nulls().to_numpy()
        if not len(known):
            return time
        period = DAY_S if self.has_hours else HOUR_S
        previous = known[0] if self._last is None else self._last
        unwrapped = np.unwrap(np.append(previous, known), period=period)[1:]
        self._last = unwrapped[-1]
        periods = np.round((unwrapped - known) / period)
        return time.scatter(time.is_not_null().arg_true(), known + period * periods)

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


def _parts(texts: pl.Series) -> pl.DataFrame:
    parts = _parts_by_minute(texts) if len(texts) > TRIAL_ROWS else None
    return _matched(texts) if parts is None else parts


def _matched(texts: pl.Series) -> pl.DataFrame:
    return texts.str.extract_groups(_DATE_AND_TIME).struct.unnest()


def _parts_by_minute(texts: pl.Series) -> pl.DataFrame | None:
    """Matching is slow, so do it once a minute. None unless the seconds are all in one place."""
    first = re.match(_DATE_AND_TIME, (texts[0] or "")[:MAX_STAMP_LENGTH])
    if not (first and first["fraction"]):
        return None
    start = first.start("s")
    end = first.end("fraction")
    seconds = texts.str.slice(start, end - start)
    layout = rf"^[0-9]{{2}}[{first['point']}][0-9]{{{len(first['fraction'])}}}$"
    if not seconds.str.contains(layout).all():
        return None
    minutes = texts.str.slice(0, start) + f"00{first['point']}0" + texts.str.slice(end)
    runs = minutes.rle_id()
    matched = _matched(minutes.filter(runs.is_first_distinct()))
    if not (matched["s"].eq_missing("00") & matched["fraction"].eq_missing("0")).all():
        return None
    return matched[runs].with_columns(s=seconds.str.head(2), fraction=seconds.str.slice(3))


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


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Float64, strict=False)


def _hour() -> pl.Expr:
    hour = _number("h")
    half = pl.col("half")
    afternoon = half.str.contains("(?i)p")
    return pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * afternoon)


def _fraction(width: int) -> pl.Expr:
    digits = pl.col("fraction").fill_null("0")
    # After a colon comes a count, such as of milliseconds, which loggers do not always pad.
    is_count = pl.col("point") == ":"
    padded = pl.when(is_count).then(digits.str.zfill(width)).otherwise(digits)
    return ("0." + padded).cast(pl.Float64, strict=False)


def _zone_offset() -> pl.Expr:
    """In seconds. Null where no zone is named."""
    size = HOUR_S * _number("zone_h") + 60 * _number("zone_m").fill_null(0)
    sign = 1 - 2 * (pl.col("sign") == "-")
    zero_if_utc = pl.when(pl.col("utc").is_not_null()).then(0.0)
    return (size * sign).fill_null(zero_if_utc)
