"""`streamer train`."""

from pathlib import Path
from typing import Annotated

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


def train(
    corpus: CorpusFolder,
    output: Annotated[Path, Option("--output", "-o", help="The model file.")] = Path("model.onnx"),
    feature_set: FeatureSet = "INVARIANT",
    classifier: Annotated[
        ClassifierName,
        Option(help="A random forest, an RBF SVM or a perceptron."),
    ] = "mlp",
    modes: Modes = None,
    window: Window = 5.0,
    hop: Hop = 1.0,
    seed: Seed = 0,
) -> None:
    """Train a model on labelled recordings."""
    from streamer.training.trainer import train_on_corpus

    train_on_corpus(
        corpus,
        output,
        feature_set=feature_set,
        classifier=classifier,
        modes=listed(modes),
        window=window,
        hop=hop,
        seed=seed,
    )
