"""`streamer select`."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from typer import Option

from streamer.cli.options import (
    ClassifierName,
    CorpusFolder,
    FeatureSet,
    Hop,
    Modes,
    Seed,
    Window,
    listed,
)

Filter = Literal["distance", "information", "dependency", "consistency"]
_FILTERS = ", ".join(get_args(Filter))


def select(
    corpus: CorpusFolder,
    method: Annotated[
        Literal[Filter, "forward", "backward"],
        Option(
            metavar="<name>",
            help=f"A wrapper, which tries subsets: forward or backward. Or a filter: {_FILTERS}.",
        ),
    ] = "forward",
    criterion: Annotated[
        Literal["likelihood", "f1"],
        Option(
            help="What a wrapper goes by: logistic regression's likelihood ratio, "
            "or the classifier's F1."
        ),
    ] = "likelihood",
    classifier: Annotated[
        ClassifierName,
        Option(help="The classifier that scores the chosen features."),
    ] = "forest",
    count: Annotated[
        int | None,
        Option(min=1, help="Keep at most this many. Default: 20 for a filter; a wrapper decides."),
    ] = None,
    pool: Annotated[
        int,
        Option(min=1, help="A wrapper starts from this many of a filter's best."),
    ] = 40,
    pool_filter: Annotated[
        Filter, Option(metavar="<name>", help=f"The filter that fills the --pool: {_FILTERS}.")
    ] = "dependency",
    output: Annotated[
        Path,
        Option("--output", "-o", help="Where to write the features, for `train --set`."),
    ] = Path("selected.txt"),
    plot: Annotated[
        Path | None,
        Option(help="Where to plot the score by number of features. Default: beside --output."),
    ] = None,
    feature_set: FeatureSet = "ALL",
    modes: Modes = None,
    window: Window = 5.0,
    hop: Hop = 1.0,
    seed: Seed = 0,
) -> None:
    """Choose the features that tell the modes apart."""
    from streamer.training.selection.feature_selection import Selector, select_on_corpus

    select_on_corpus(
        corpus,
        Selector(method, criterion, classifier, count, pool, pool_filter, seed),
        output=output,
        plot=plot or output.with_suffix(".png"),
        feature_set=feature_set,
        modes=listed(modes),
        window=window,
        hop=hop,
    )
