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
from streamer.cli.terminal import log
from streamer.errors import StreamerError


def train(
    corpus: CorpusFolder,
    output: Annotated[Path, Option("--output", "-o", help="The model file.")] = Path("model.onnx"),
    feature_set: FeatureSet = "INVARIANT",
    classifier: Annotated[
        ClassifierName, Option(help="A random forest, an RBF SVM or a perceptron.")
    ] = "mlp",
    modes: Modes = None,
    window: Window = 5.0,
    hop: Hop = 1.0,
    seed: Seed = 0,
) -> None:
    """Train a model on labelled recordings."""
    from streamer.core.windows import Windowing
    from streamer.formats.feature_list import read_features
    from streamer.model.model import Model
    from streamer.training.corpus import load_corpus
    from streamer.training.score_view import print_tables
    from streamer.training.selection.origin import find_origin
    from streamer.training.study import Candidate
    from streamer.training.tables import Result, score_tables
    from streamer.training.trainer import train_model

    candidate, windowing = (
        Candidate(feature_set, read_features(feature_set), classifier),
        Windowing(window, hop),
    )
    if not output.parent.is_dir() or output.is_dir():
        raise StreamerError(f"cannot write {output}: name a file in a folder that exists")
    loaded = load_corpus(corpus, listed(modes), windowing)
    candidate = candidate._replace(origin=find_origin(feature_set, candidate.features, loaded))
    graph, scores = train_model(loaded, candidate, windowing, seed)
    split = Model(graph).description.training["split"]  # loading it checks it too
    output.write_bytes(graph)
    if scores:
        print(f"Scored on unseen {split}s.\n")
        print_tables(
            score_tables([Result(feature_set, classifier, [scores])], loaded.modes, thorough=False)
        )
    log.info("Wrote %s. Serve it with `streamer run --model %s`.", output, output)
