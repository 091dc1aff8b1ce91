"""The work of `streamer train`: a model file from a corpus."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from streamer.core.smoothing import usual_smoothing
from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.formats.feature_list import read_features
from streamer.model.model import Model
from streamer.training.data.corpus import Corpus, load_corpus
from streamer.training.data.folds import Folds, group, split
from streamer.training.data.trips import TripKind
from streamer.training.evaluate.cross_validation import CrossValidation
from streamer.training.evaluate.model_spec import ModelSpec
from streamer.training.evaluate.printing import print_tables
from streamer.training.evaluate.score_tables import score_tables
from streamer.training.evaluate.scorer import Scorer
from streamer.training.evaluate.scores import ModelScores, Scores
from streamer.training.fit.basis import personal_basis
from streamer.training.fit.export import export

log = logging.getLogger(__name__)


def train_on_corpus(
    folder: Path,
    output: Path,
    *,
    feature_set: str,
    classifier: str,
    modes: Sequence[str],
    window: float,
    hop: float,
    seed: int,
) -> None:
    """Write the model to `output`, and print its scores."""
    spec = ModelSpec(feature_set, read_features(feature_set), classifier)
    windowing = Windowing(window, hop)
    if not output.parent.is_dir() or output.is_dir():
        raise StreamerError(f"cannot write {output}: name a file in a folder that exists")
    corpus = load_corpus(folder, modes, windowing)
    graph, scores = train_model(corpus, spec.with_origin(corpus), windowing, seed)
    model = Model(graph)  # loading it checks it too
    output.write_bytes(graph)
    if scores:
        print(f"Scored on unseen {model.description.training['split']}s.\n")
        result = ModelScores(feature_set, classifier, [scores])
        print_tables(score_tables([result], corpus.modes, thorough=False))
    log.info("Wrote %s. Serve it with `streamer run --model %s`.", output, output)


def train_model(
    corpus: Corpus,
    spec: ModelSpec,
    windowing: Windowing,
    seed: int,
) -> tuple[bytes, Scores | None]:
    """The scores and the calibration come from models that each left out a fold."""
    groups = group(corpus)
    smoothing = usual_smoothing(corpus.taxonomy)
    try:
        folds = split(corpus, groups, seed)
        validation = CrossValidation(corpus, folds, windowing, [spec], seed)
        probabilities = validation.out_of_fold(spec, [TripKind.FIVE_LEGS])
        scorer = Scorer(validation, probabilities, smoothing)
        scores = scorer.scores()
        smoothing = scorer.calibrated()
    except StreamerError as error:
        log.warning("The model will have no scores and no calibration: %s", error)
        scores = None
        one_fold = Folds(groups, np.zeros(len(groups.names), np.int64))
        validation = CrossValidation(corpus, one_fold, windowing, [spec], seed)
    estimator = validation.fit(spec)
    description = msgspec.structs.replace(
        validation.describe(spec),
        smoothing=smoothing,
        personal=personal_basis(validation.examples(spec), estimator, seed),
        training={
            "classifier": spec.classifier,
            "seed": seed,
            "hours": round(corpus.hours, 1),
            "split": groups.level,
        },
        scores=msgspec.to_builtins(scores) or {},
    )
    return export(estimator, description), scores
