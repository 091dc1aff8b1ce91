"""Makes a model file from a corpus."""

import logging

import msgspec
import numpy as np

from streamer.core.smoothing import usual_smoothing
from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.model.description import FORMAT, Description
from streamer.training.corpus import Corpus
from streamer.training.evaluation import FIVE_LEGS, Judge, Scores
from streamer.training.export import export
from streamer.training.folds import group, split
from streamer.training.personal import personal_basis
from streamer.training.study import Candidate, Study

log = logging.getLogger(__name__)


def train_model(
    corpus: Corpus, candidate: Candidate, windowing: Windowing, seed: int
) -> tuple[bytes, Scores | None]:
    """The scores, and the calibration of confidence, come from models that each left out a fold."""
    groups, smoothing, scores = group(corpus), usual_smoothing(corpus.taxonomy), None
    try:
        study = Study(corpus, groups, split(corpus, groups, seed), windowing, [candidate], seed)
        judge = Judge(study, study.out_of_fold(candidate, [FIVE_LEGS]), smoothing)
        smoothing, scores = judge.calibrated(), judge.scores()
    except StreamerError as error:
        log.warning("The model will have no scores and no calibration: %s", error)
        study = Study(
            corpus, groups, np.zeros(len(groups.names), np.int64), windowing, [candidate], seed
        )
    estimator = study.fit(candidate)
    description = Description(
        FORMAT,
        candidate.features,
        windowing.window,
        windowing.hop,
        corpus.taxonomy.family_of,
        smoothing,
        personal_basis(study.examples(candidate), estimator, seed),
        training={
            "classifier": candidate.classifier,
            "seed": seed,
            "hours": round(corpus.hours, 1),
            "split": groups.level,
        },
        scores=msgspec.to_builtins(scores) or {},
    )
    return export(estimator, description), scores
