"""Turns a column of cells into numbers or labels. A cell that is not a number becomes null."""

import polars as pl

from streamer.core.samples import Array
from streamer.errors import StreamerError


def numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        raise StreamerError(
            "one of its columns holds lists or records: give each axis a column of numbers"
        )
    if isinstance(cells.dtype, pl.Duration):
        return cells.dt.total_nanoseconds() / 1e9
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count() or cells.dtype != pl.String:
        return plain
    bare = cells.str.normalize("NFKC").str.strip_chars(" \t\"';")
    mended = bare.str.replace_many([",", "−"], [".", "-"])
    return mended.cast(pl.Float64, strict=False)


def labels(cells: pl.Series) -> Array:
    """Equal labels share one string, which saves time and memory."""
    texts = cells.cast(pl.String).fill_null("")
    kinds = texts.unique()
    kind_of_cell = texts.cast(pl.Enum(kinds)).to_physical().to_numpy()
    tidied = kinds.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    return tidied.to_numpy()[kind_of_cell]
