"""`streamer analyze`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from streamer.cli.options import CorpusFolder, FeatureSet, Hop, Modes, Seed, Window, listed


def analyze(
    corpus: CorpusFolder,
    output: Annotated[
        Path,
        Option("--output", "-o", help="The folder for the report and its tables."),
    ] = Path("analysis"),
    feature_set: FeatureSet = "ALL",
    modes: Modes = None,
    windows: Annotated[int, Option(min=20, max=30_000, help="The most windows to test.")] = 3000,
    window: Window = 5.0,
    hop: Hop = 1.0,
    seed: Seed = 0,
) -> None:
    """Write a report on how the features correlate and how well each tells the modes apart."""
    from streamer.training.analysis.feature_analysis import analyse_corpus

    analyse_corpus(
        corpus,
        output,
        feature_set=feature_set,
        modes=listed(modes),
        most_windows=windows,
        window=window,
        hop=hop,
        seed=seed,
    )
