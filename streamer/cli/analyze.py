from pathlib import Path
from typing import Annotated

from typer import Option

from streamer.cli.options import CorpusFolder, FeatureSet, Hop, Modes, Seed, Window, listed
from streamer.errors import StreamerError


def analyze(
    corpus: CorpusFolder,
    output: Annotated[
        Path, Option("--output", "-o", help="The folder for the report and its tables.")
    ] = Path("analysis"),
    feature_set: FeatureSet = "ALL",
    modes: Modes = None,
    windows: Annotated[int, Option(min=20, max=30_000, help="The most windows to test.")] = 3000,
    window: Window = 5.0,
    hop: Hop = 1.0,
    seed: Seed = 0,
) -> None:
    """Write a report on how the features correlate and how well each tells the modes apart."""
    from streamer.core.windows import Windowing
    from streamer.formats.feature_list import read_features
    from streamer.training.analysis.report import write_report
    from streamer.training.analysis.statistics import analyse
    from streamer.training.corpus import load_corpus
    from streamer.training.examples import plain_examples
    from streamer.training.folds import group

    names, windowing = read_features(feature_set), Windowing(window, hop)
    if output.is_file():
        raise StreamerError(f"{output} is a file: give a folder for the report")
    loaded = load_corpus(corpus, listed(modes), windowing)
    output.mkdir(parents=True, exist_ok=True)
    sample = plain_examples(loaded, group(loaded), names, windowing).sample(windows, seed)
    about = (
        f"{len(names)} features of {loaded.hours:.1f} hours in {corpus.resolve().name}. The sample is "
        f"{len(sample.mode):,} windows of {window:g} s that do not overlap, balanced by mode and by recording "
        f"(seed {seed})."
    )
    print(
        write_report(
            output, analyse(sample, names, loaded.modes), sample, names, loaded.modes, about
        )
    )
