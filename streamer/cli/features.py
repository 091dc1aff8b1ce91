import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from streamer.cli.groups import FileOptions
from streamer.cli.options import FeatureSet, Hop, Window
from streamer.errors import about
from streamer.progress import progress


def features(
    file: Annotated[Path, Argument(help="A recording.", show_default=False)],
    reading: FileOptions,
    feature_set: FeatureSet = "ALL",
    window: Window = 5.0,
    hop: Hop = 1.0,
) -> None:
    """Print each window's features as CSV."""
    import polars as pl

    from streamer.core.windows import Windowing
    from streamer.engine.table import stream_features
    from streamer.formats.feature_list import read_features
    from streamer.inputs.paths import read_chunks

    names, windowing = read_features(feature_set), Windowing(window, hop)
    with about(file), progress(file.name) as advance:
        chunks = (part.samples for part in read_chunks(file, reading.hints(), advance))
        for number, (windows, values) in enumerate(stream_features(chunks, names, windowing)):
            table = pl.DataFrame(values, list(names), orient="row").insert_column(
                0, pl.Series("t", windows["t"].round(6))
            )
            sys.stdout.write(table.write_csv(include_header=number == 0))
