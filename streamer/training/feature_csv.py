"""The work of `streamer features`: a recording's features, as CSV."""

import sys
from pathlib import Path

import polars as pl

from streamer.core.windows import Windowing
from streamer.engine.table import stream_features
from streamer.errors import about
from streamer.formats.feature_list import read_features
from streamer.formats.hints import Hints
from streamer.inputs.paths import read_chunks
from streamer.progress import progress


def print_features(
    file: Path,
    hints: Hints,
    *,
    feature_set: str,
    window: float,
    hop: float,
) -> None:
    names = read_features(feature_set)
    windowing = Windowing(window, hop)
    with about(file), progress(file.name) as advance:
        chunks = (chunk.samples for chunk in read_chunks(file, hints, advance))
        for number, featured in enumerate(stream_features(chunks, names, windowing)):
            table = pl.DataFrame(featured.values, list(names), orient="row")
            table.insert_column(0, pl.Series("t", featured.windows["t"].round(6)))
            sys.stdout.write(table.write_csv(include_header=number == 0))
