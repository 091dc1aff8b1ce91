"""`streamer evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from streamer.cli.options import CorpusFolder, Hop, Modes, Seed, Window, listed


def evaluate(
    corpus: CorpusFolder,
    feature_sets: Annotated[
        list[str] | None,
        Option(
            "--set",
            help="Named sets or lists from `select`; thesis means its ten. Default: INVARIANT.",
        ),
    ] = None,
    classifiers: Annotated[
        list[str] | None,
        Option("--classifier", help="Any of forest, svm, mlp. Default: mlp."),
    ] = None,
    modes: Modes = None,
    window: Window = 5.0,
    hop: Hop = 1.0,
    baseline: Annotated[
        bool,
        Option("--baseline", help="Score the published method beside them."),
    ] = False,
    thorough: Annotated[
        bool,
        Option("--thorough", help="Also legs, rough trips, stops, rest and half the rate."),
    ] = False,
    ablation: Annotated[
        bool,
        Option("--ablation", help="Also the first model with each of its parts left out."),
    ] = False,
    personal: Annotated[
        bool,
        Option("--personal", help="Score personal learning, and nothing else."),
    ] = False,
    groupings: Annotated[
        int,
        Option(min=1, max=100, help="Split this many times, from the seed up."),
    ] = 1,
    seed: Seed = 0,
    plot: Annotated[Path | None, Option(help="Draw the confusion matrices here.")] = None,
    format: Annotated[
        Literal["table", "json"],
        Option(help="json has every score of every grouping."),
    ] = "table",
) -> None:
    """Compare feature sets and classifiers on recordings that they were not trained on."""
    from streamer.training.evaluate.evaluation import evaluate_on_corpus

    evaluate_on_corpus(
        corpus,
        feature_sets=listed(feature_sets) or ["INVARIANT"],
        classifiers=listed(classifiers) or ["mlp"],
        modes=listed(modes),
        window=window,
        hop=hop,
        seeds=range(seed, seed + groupings),
        baseline=baseline,
        thorough=thorough,
        ablation=ablation,
        personal=personal,
        plot=plot,
        as_json=format == "json",
    )
