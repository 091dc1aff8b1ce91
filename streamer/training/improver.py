"""The work of `streamer train` when it starts from a model: that model, improved by a study."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from streamer.errors import StreamerError, about
from streamer.model.model import Model
from streamer.training.data.corpus import Corpus, load_corpus
from streamer.training.data.folds import Folds, group, one_fold, split
from streamer.training.data.sequences import Sequences
from streamer.training.data.training_trips import TrainingTrips
from streamer.training.data.trips import TripKind
from streamer.training.evaluate.held_out import HeldOut
from streamer.training.evaluate.printing import print_tables
from streamer.training.evaluate.score_tables import before_and_after
from streamer.training.evaluate.scorer import Scorer
from streamer.training.evaluate.scores import Scores
from streamer.training.fit.ensemble import require_jax
from streamer.training.fit.fine_tuning import FineTuner, require_recurrent
from streamer.training.fit.model_files import recurrent_model_file
from streamer.training.trainer import check_output

FOLDS = 3
MOST_TRIPS = 300  # a short training meets no more
CLEAR_CHANGE = 0.02  # of macro F1; two seeds can differ by less

log = logging.getLogger(__name__)


class Comparison(NamedTuple):
    """Two models' scores on the same groups, which the study's training left out."""

    before: Scores
    after: Scores

    @property
    def gain(self) -> float:
        return self.after.best_measure.macro_f1 - self.before.best_measure.macro_f1


def improve_model(
    folder: Path, output: Path, *, start: Path | None, modes: Sequence[str], seed: int
) -> None:
    """Start from the model at `start`, or from the shipped one. Print the scores of both."""
    check_output(output)
    base = Model.load(start)
    with about(start):
        require_recurrent(base)
    require_jax()
    known = base.description
    corpus = load_corpus(folder, modes, known.windowing, known.taxonomy)
    tuner = FineTuner(base, corpus.taxonomy)
    _say_what_changes(corpus)
    groups = group(corpus)
    try:
        folds = split(corpus, groups, seed, FOLDS)
    except StreamerError as error:
        log.warning("The model will have no scores: %s", error)
        folds = one_fold(groups)
    comparison = _compare(base, tuner, corpus, folds, seed)
    description = msgspec.structs.replace(
        tuner.description,
        training={
            "classifier": "recurrent",
            "from": base.digest,
            "seed": seed,
            "hours": round(corpus.hours, 1),
            "split": groups.level,
        },
        scores=comparison.after.for_model_file() if comparison else {},
    )
    log.info("Training on the whole corpus.")
    study = _training_trips(corpus, folds, tuner, seed)
    stored = tuner.trips_to_store(study, seed)
    graph = recurrent_model_file(tuner.fit(study, seed), description, stored, seed)
    Model(graph)  # loading it checks it
    output.write_bytes(graph)
    if comparison:
        print_tables(before_and_after(*comparison, corpus.modes, groups.level))
    print(verdict(comparison, groups.level, start))
    log.info("Wrote %s. `streamer run --model %s` serves it.", output, output)


def verdict(comparison: Comparison | None, level: str, start: Path | None) -> str:
    old = start or "the shipped model"
    if comparison is None:
        return f"Nothing could be left out, so it is not known whether this beats {old}."
    where = f"On the {level}s left out, the new model is"
    change = f"macro F1 {comparison.gain:+.3f}"
    if comparison.gain >= CLEAR_CHANGE:
        return f"{where} better than {old} ({change})."
    if comparison.gain > -CLEAR_CHANGE:
        return f"{where} not clearly different from {old} ({change})."
    return f"{where} WORSE than {old} ({change}): keep using that, and check the labels."


def _say_what_changes(corpus: Corpus) -> None:
    recorded = {stretch.mode for stretch in corpus.stretches}
    if new := [mode for mode in corpus.modes if mode not in corpus.known]:
        log.info("Adding %s.", ", ".join(new))
    if kept := [mode for mode in corpus.modes if mode not in recorded]:
        log.info("Keeping %s, of which there are no recordings here.", ", ".join(kept))


def _training_trips(corpus: Corpus, folds: Folds, tuner: FineTuner, seed: int) -> Sequences:
    """From all of these stretches, since a small study may have its walks in one fold alone."""
    model = tuner.description
    trips = TrainingTrips(corpus, one_fold(folds.groups), model.features, model.windowing)
    return trips.sequences(seed, most=MOST_TRIPS)


def _compare(
    base: Model, tuner: FineTuner, corpus: Corpus, folds: Folds, seed: int
) -> Comparison | None:
    if len(folds.numbers) < 2:
        return None
    description = tuner.description
    held_out = HeldOut(corpus, folds, description.features, description.windowing, seed)
    untouched = dict.fromkeys(folds.numbers, base)
    tuned = {}
    for fold in folds.numbers:
        log.info("Training without fold %d of %d.", fold + 1, len(folds.numbers))
        others = [stretch for stretch in corpus.stretches if folds.of(stretch) != fold]
        study = _training_trips(corpus._replace(stretches=others), folds, tuner, seed)
        tuned[fold] = tuner.fit(study, seed)
    scores = []
    for models in untouched, tuned:
        out_of_fold = held_out.predict(models, [TripKind.FIVE_LEGS])
        scores.append(Scorer(held_out, out_of_fold, description, recalibrate=False).scores())
    return Comparison(*scores)
