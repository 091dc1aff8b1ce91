"""The work of `streamer analyze`."""

from collections.abc import Sequence
from pathlib import Path

from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.formats.feature_list import read_features
from streamer.training.analysis.report import write_report
from streamer.training.analysis.statistics import analyse
from streamer.training.data.corpus import load_corpus
from streamer.training.data.examples import plain_examples
from streamer.training.data.folds import group


def analyse_corpus(
    folder: Path,
    output: Path,
    *,
    feature_set: str,
    modes: Sequence[str],
    most_windows: int,
    window: float,
    hop: float,
    seed: int,
) -> None:
    """Write the report in the folder `output`, and print its path."""
    names = read_features(feature_set)
    windowing = Windowing(window, hop)
    if output.is_file():
        raise StreamerError(f"{output} is a file: give a folder for the report")
    corpus = load_corpus(folder, modes, windowing)
    output.mkdir(parents=True, exist_ok=True)
    sample = plain_examples(corpus, group(corpus), names, windowing).sample(most_windows, seed)
    about = (
        f"{len(names)} features of {corpus.hours:.1f} hours in {folder.resolve().name}. "
        f"The sample is {len(sample.mode):,} windows of {window:g} s that do not overlap, "
        f"balanced by mode and by recording (seed {seed})."
    )
    analysis = analyse(sample, names, corpus.modes)
    print(write_report(output, analysis, sample, names, corpus.modes, about))
