from pathlib import Path
from typing import Annotated, Literal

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
from streamer.cli.terminal import log
from streamer.errors import StreamerError

Filter = Literal["distance", "information", "dependency", "consistency"]
OUTER_FOLDS = 3


def select(
    corpus: CorpusFolder,
    method: Annotated[
        Literal[Filter, "forward", "backward"],
        Option(help="One of the four filters, or one of the two wrappers."),
    ] = "forward",
    criterion: Annotated[
        Literal["likelihood", "f1"],
        Option(
            help="What a wrapper goes by: logistic regression's likelihood ratio, or the classifier's F1."
        ),
    ] = "likelihood",
    classifier: Annotated[
        ClassifierName, Option(help="Scores the selection, and gives a wrapper's F1.")
    ] = "forest",
    count: Annotated[
        int | None,
        Option(min=1, help="Keep at most this many. Default: 20 for a filter; a wrapper decides."),
    ] = None,
    pool: Annotated[
        int, Option(min=1, help="A wrapper starts from this many of a filter's best.")
    ] = 40,
    pool_filter: Annotated[Filter, Option(help="That filter.")] = "dependency",
    output: Annotated[Path, Option("--output", "-o", help="The list, for `train --set`.")] = Path(
        "selected.txt"
    ),
    plot: Annotated[
        Path | None,
        Option(help="The score against the number of features. Default: beside the list."),
    ] = None,
    feature_set: FeatureSet = "ALL",
    modes: Modes = None,
    window: Window = 5.0,
    hop: Hop = 1.0,
    seed: Seed = 0,
) -> None:
    """Choose the features that tell the modes apart."""
    from streamer.core.windows import Windowing
    from streamer.formats.feature_list import read_features, write_features
    from streamer.output.figures import check_plot_path
    from streamer.training.corpus import load_corpus
    from streamer.training.examples import plain_examples
    from streamer.training.folds import group, split
    from streamer.training.selection.origin import Origin
    from streamer.training.selection.selector import WINDOWS, Selector, plot_curve, validate

    names, windowing, plot = (
        read_features(feature_set),
        Windowing(window, hop),
        plot or output.with_suffix(".png"),
    )
    if not output.parent.is_dir():
        raise StreamerError(f"cannot write {output}: there is no folder {output.parent}")
    check_plot_path(plot)
    loaded = load_corpus(corpus, listed(modes), windowing)
    groups = group(loaded)
    fold_of = split(loaded, groups, seed, OUTER_FOLDS)
    sample = plain_examples(loaded, groups, names, windowing).sample(WINDOWS, seed)
    log.info(
        "Selecting on %s windows that do not overlap, in folds by %s.",
        f"{len(sample.mode):,}",
        groups.level,
    )
    selector = Selector(method, criterion, classifier, count, pool, pool_filter, seed)
    result = validate(selector, sample, fold_of)
    kept = [names[column] for column in result.kept]
    how = (
        f"{method} selection by {criterion}"
        if method in ("forward", "backward")
        else f"the {method} filter"
    )
    summary = f"{len(kept)} features from {how}; macro F1 {result.f1:.2f} ({classifier}) on unseen {groups.level}s"
    write_features(output, kept, [summary, Origin.of(selector, names, loaded).comment(kept)])
    plot_curve(plot, result, f"{how.capitalize()}, scored by {classifier}")
    print(*kept, sep="\n")
    log.info("%s. Wrote %s and %s.", summary, output, plot)
