"""`streamer features`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from streamer.cli.groups import FileOptions
from streamer.cli.options import FeatureSet, Hop, Window


def features(
    file: Annotated[Path, Argument(help="A recording.", show_default=False)],
    reading: FileOptions,
    feature_set: FeatureSet = "ALL",
    window: Window = 5.0,
    hop: Hop = 1.0,
) -> None:
    """Print each window's features as CSV."""
    from streamer.training.feature_csv import print_features

    print_features(file, reading.hints(), feature_set=feature_set, window=window, hop=hop)
