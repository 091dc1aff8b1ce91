"""The work of `streamer train`: a model file from a corpus."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec

from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.formats.feature_list import read_features
from streamer.model.model import Model
from streamer.training.data.corpus import Corpus, load_corpus
from streamer.training.data.folds import group, one_fold, split
from streamer.training.data.trips import TripKind
from streamer.training.evaluate.calibration import calibrated
from streamer.training.evaluate.cross_validation import CrossValidation
from streamer.training.evaluate.model_spec import ModelSpec
from streamer.training.evaluate.printing import print_tables
from streamer.training.evaluate.score_tables import score_tables
from streamer.training.evaluate.scorer import Scorer
from streamer.training.evaluate.scores import ModelScores, Scores
from streamer.training.fit.ensemble import require_jax
from streamer.training.fit.fitted import FittedEnsemble
from streamer.training.fit.model_files import recurrent_model_file, window_model_file
from streamer.training.fit.stored_trips import choose_trips

log = logging.getLogger(__name__)


def train_from_scratch(
    folder: Path,
    output: Path,
    *,
    feature_set: str,
    classifier: str,
    modes: Sequence[str],
    windowing: Windowing,
    seed: int,
) -> None:
    """Write the model to `output`, and print its scores."""
    spec = ModelSpec(feature_set, read_features(feature_set), classifier)
    if spec.is_recurrent:
        require_jax()
    check_output(output)
    corpus = load_corpus(folder, modes, windowing)
    graph, scores = train_model(corpus, spec.with_origin(corpus), windowing, seed)
    model = Model(graph)  # loading it checks it too
    output.write_bytes(graph)
    if scores:
        print(f"Scored on unseen {model.description.training['split']}s.\n")
        result = ModelScores(feature_set, classifier, [scores])
        print_tables(score_tables([result], corpus.modes, thorough=False))
    log.info("Wrote %s. Serve it with `streamer run --model %s`.", output, output)


def check_output(output: Path) -> None:
    if not output.parent.is_dir() or output.is_dir():
        raise StreamerError(f"cannot write {output}: name a file in a folder that exists")


def train_model(
    corpus: Corpus,
    spec: ModelSpec,
    windowing: Windowing,
    seed: int,
) -> tuple[bytes, Scores | None]:
    """The scores and the calibration come from models that each left out a fold."""
    groups = group(corpus)
    description = spec.describe(corpus.taxonomy, windowing)
    try:
        validation = CrossValidation(corpus, split(corpus, groups, seed), windowing, [spec], seed)
        held_out = validation.held_out
        out_of_fold = held_out.predict(validation.fit_folds(spec), [TripKind.FIVE_LEGS])
        scores = Scorer(held_out, out_of_fold, description).scores()
        if tested := out_of_fold.by_kind.get(TripKind.FIVE_LEGS):
            description = calibrated(description, tested)
    except StreamerError as error:
        log.warning("The model will have no scores and no calibration: %s", error)
        scores = None
        validation = CrossValidation(corpus, one_fold(groups), windowing, [spec], seed)
    description = msgspec.structs.replace(
        description,
        training={
            "classifier": spec.classifier,
            "seed": seed,
            "hours": round(corpus.hours, 1),
            "split": groups.level,
        },
        scores=scores.for_model_file() if scores else {},
    )
    model = validation.fit(spec)
    if isinstance(model, FittedEnsemble):
        trips = choose_trips(validation.sequences(spec), range(len(corpus.modes)), seed)
        return recurrent_model_file(model, description, trips, seed), scores
    return window_model_file(model, description, validation.examples(spec), seed), scores
