"""`streamer train`."""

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


def train(
    corpus: CorpusFolder,
    windows: WindowOptions,
    output: Annotated[Path, Option("--output", "-o", help="Where to write the new model.")] = Path(
        "model.onnx"
    ),
    start: Annotated[
        Path | None,
        Option("--from", help="The model to improve. Default: the shipped one."),
    ] = None,
    from_scratch: Annotated[
        bool,
        Option(
            "--from-scratch",
            help="Start from no model. --set, --classifier, --window and --hop imply this.",
        ),
    ] = False,
    feature_set: Annotated[
        str | None,
        Option("--set", help="A set of features, such as ALL, or a file from `select`."),
    ] = None,
    classifier: Annotated[
        Literal["recurrent", "forest", "svm", "mlp"] | None,
        Option(
            metavar="<name>",
            help="recurrent, forest, svm or mlp. "
            "Default: recurrent, or mlp if you give --set, --window or --hop.",
        ),
    ] = None,
    modes: Modes = None,
    seed: Seed = 0,
) -> None:
    """Improve the shipped model with your labelled recordings, or train a new one."""
    require_train_extra("train")
    is_own = bool(feature_set) or windows.is_given
    if not (from_scratch or classifier or is_own):
        from streamer.training.improver import improve_model

        improve_model(corpus, output, start=start, modes=listed(modes), seed=seed)
        return
    if start:
        raise StreamerError(
            "--from keeps its model's features, classifier, window and hop: "
            "leave out --from, or those options and --from-scratch"
        )
    from streamer.training.trainer import train_from_scratch

    train_from_scratch(
        corpus,
        output,
        feature_set=feature_set or "INVARIANT",
        classifier=classifier or default_classifier(is_own),
        modes=listed(modes),
        windowing=windows.windowing(),
        seed=seed,
    )
