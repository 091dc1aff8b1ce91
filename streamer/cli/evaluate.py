"""`streamer evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from streamer.cli.extras import require_train_extra
from streamer.cli.options import (
    CorpusFolder,
    Modes,
    Seed,
    WindowOptions,
    default_classifier,
    listed,
)
from streamer.errors import StreamerError


def evaluate(
    corpus: CorpusFolder,
    windows: WindowOptions,
    model: Annotated[
        Path | None,
        Option(help="Score this model file as it is, and train nothing."),
    ] = None,
    feature_sets: Annotated[
        list[str] | None,
        Option(
            "--set",
            help="Sets of features to compare, such as ALL,INVARIANT, or files from `select`. "
            "`thesis` stands for the ten published sets. Default: INVARIANT.",
        ),
    ] = None,
    classifiers: Annotated[
        list[str] | None,
        Option(
            "--classifier",
            help="Any of recurrent, forest, svm, mlp. "
            "Default: recurrent, or mlp if you give --set, --window or --hop.",
        ),
    ] = None,
    modes: Modes = None,
    baseline: Annotated[
        bool,
        Option("--baseline", help="Also score the published method, a random forest."),
    ] = False,
    thorough: Annotated[
        bool,
        Option("--thorough", help="Also score legs, rough trips, stops, rest and slow phones."),
    ] = False,
    ablation: Annotated[
        bool,
        Option("--ablation", help="Also score the first model with each part left out."),
    ] = False,
    personal: Annotated[
        bool,
        Option("--personal", help="Score personal learning, and nothing else."),
    ] = False,
    groupings: Annotated[
        int,
        Option(min=1, max=100, help="Repeat with this many different splits into folds."),
    ] = 1,
    seed: Seed = 0,
    plot: Annotated[Path | None, Option(help="Draw the confusion matrices here.")] = None,
    format: Annotated[
        Literal["table", "json"],
        Option(help="A table, or json with every score of every split."),
    ] = "table",
) -> None:
    """Score a model file, or compare features and classifiers on recordings left out."""
    require_train_extra("evaluate")
    from streamer.training.evaluate.evaluation import evaluate_on_corpus
    from streamer.training.evaluate.model_evaluation import evaluate_model_file
    from streamer.training.evaluate.reporting import Reporting

    reporting = Reporting(thorough, plot, as_json=format == "json")
    seeds = range(seed, seed + groupings)
    is_own = bool(feature_sets) or windows.is_given
    if model and (is_own or classifiers or baseline or ablation or personal):
        raise StreamerError(
            "--model scores a file as it is: leave out the options that say what to train"
        )
    if model:
        evaluate_model_file(corpus, model, listed(modes), seeds, reporting)
        return
    evaluate_on_corpus(
        corpus,
        feature_sets=listed(feature_sets) or ["INVARIANT"],
        classifiers=listed(classifiers) or [default_classifier(is_own)],
        modes=listed(modes),
        windowing=windows.windowing(),
        seeds=seeds,
        baseline=baseline,
        ablation=ablation,
        personal=personal,
        reporting=reporting,
    )
