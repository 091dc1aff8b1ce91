"""The work of `streamer select`: a list of features, and a plot of its scores."""

import logging
from collections.abc import Sequence
from pathlib import Path

from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.formats.feature_list import read_features, write_features
from streamer.output.figures import check_plot_path, new_figure, style
from streamer.training.data.corpus import load_corpus
from streamer.training.data.examples import plain_examples
from streamer.training.data.folds import group, split
from streamer.training.selection.nested_validation import ValidatedSelection, validate
from streamer.training.selection.origin import Origin
from streamer.training.selection.selector import WINDOWS, Selector

__all__ = ["Selector", "select_on_corpus"]

OUTER_FOLDS = 3

log = logging.getLogger(__name__)


def select_on_corpus(
    folder: Path,
    selector: Selector,
    *,
    output: Path,
    plot: Path,
    feature_set: str,
    modes: Sequence[str],
    window: float,
    hop: float,
) -> None:
    names = read_features(feature_set)
    windowing = Windowing(window, hop)
    if not output.parent.is_dir():
        raise StreamerError(f"cannot write {output}: there is no folder {output.parent}")
    check_plot_path(plot)

    corpus = load_corpus(folder, modes, windowing)
    groups = group(corpus)
    folds = split(corpus, groups, selector.seed, OUTER_FOLDS)
    sample = plain_examples(corpus, groups, names, windowing).sample(WINDOWS, selector.seed)
    log.info(
        "Selecting on %s windows that do not overlap, in folds by %s.",
        f"{len(sample.mode):,}",
        groups.level,
    )
    result = validate(selector, sample, folds.of_group)

    kept = [names[column] for column in result.kept]
    summary = (
        f"{len(kept)} features from {selector.title}; "
        f"macro F1 {result.f1:.2f} ({selector.classifier}) on unseen {groups.level}s"
    )
    origin = Origin.of(selector, names, corpus)
    write_features(output, kept, [summary, origin.comment(kept)])
    _plot_curve(plot, result, f"{selector.title.capitalize()}, scored by {selector.classifier}")
    print(*kept, sep="\n")
    log.info("%s. Wrote %s and %s.", summary, output, plot)


def _plot_curve(path: Path, result: ValidatedSelection, title: str) -> None:
    kept = len(result.kept)
    with style():
        figure = new_figure(7, 4)
        axes = figure.add_subplot(
            title=title,
            xlabel="Number of features",
            ylabel="Macro F1 on unseen groups",
        )
        axes.plot(range(1, len(result.curve) + 1), result.curve, marker="o", markersize=4)
        axes.axvline(kept, color="grey", linestyle="--", label=f"{kept} kept")
        axes.locator_params("x", integer=True)
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
        figure.savefig(path)
