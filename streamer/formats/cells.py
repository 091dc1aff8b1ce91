"""Turns a column of cells into numbers. A cell that is not one becomes null."""

import polars as pl

# Year first only: 01/02/2024 could be either day.
_DATE_TIME = (
    r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)[ T_]+(\d\d?)[:-](\d\d)[:-](\d\d)(?:[.,:_](\d+))?\s*(?:UTC|GMT)?"
)


def numbers(cells: pl.Series) -> pl.Series:
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count() or cells.dtype != pl.String:
        return plain
    tidied = cells.str.strip_chars().str.strip_chars("\"'").str.replace_many([",", "−"], [".", "-"])
    return tidied.cast(pl.Float64, strict=False)


def seconds(cells: pl.Series) -> pl.Series:
    """Numbers as they are, durations as seconds, and dates as seconds since 1970."""
    if cells.dtype == pl.String and cells.head(100).str.strip_chars().str.contains(_DATE_TIME).any():
        iso = cells.str.strip_chars().str.replace(_DATE_TIME, "${1}-${2}-${3}T${4}:${5}:${6}.${7}0")
        zoned = iso.str.replace(r"\.(\d+)Z?$", ".${1}+00:00")
        cells = zoned.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", strict=False)
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dt.epoch("us") / 1e6
    if isinstance(cells.dtype, pl.Duration):
        return cells.dt.total_microseconds() / 1e6
    return numbers(cells)


def labels(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("")
