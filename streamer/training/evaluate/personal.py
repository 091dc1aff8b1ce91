"""Measures how much personal learning gives."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np

from streamer.core.samples import Array
from streamer.engine.table import all_features
from streamer.errors import StreamerError
from streamer.learning.learner import Learner, LearnerFactory
from streamer.model.description import Description
from streamer.training.data.corpus import Stretch
from streamer.training.evaluate.cross_validation import CrossValidation
from streamer.training.evaluate.model_spec import ModelSpec
from streamer.training.evaluate.score_tables import ScoreTable
from streamer.training.fit.basis import basis_of_examples, basis_of_trips
from streamer.training.fit.fitted import Fitted
from streamer.training.fit.stored_trips import choose_trips
from streamer.training.parallel import run_all

LABELLED_S = 120
# Log odds that are added to the labelled modes. The best on the test is reported.
FAVOURS = (1, 2, 5, 20)
FEWEST_SUBJECTS = 5
TITLE = "Live error on a subject's other recordings, after two labelled minutes of each mode"
HEADER = ["Mode", "Subjects", "Model alone", "Labelled modes favoured", "With the learner"]


class _ClassifiedStretch(NamedTuple):
    mode: int
    windows: Array
    values: Array
    probabilities: Array


class _StretchErrors(NamedTuple):
    """The numbers of wrong windows in one tested stretch."""

    subject: str
    mode: int
    all_labelled: bool  # or else only two modes were, and this is neither
    windows: int
    alone: int
    with_learner: int
    favoured: list[int]  # with each of FAVOURS


def personal_table(
    validations: Sequence[CrossValidation],
    spec: ModelSpec,
    seed: int,
) -> ScoreTable:
    """Each unseen subject labels two minutes of each mode, and is scored on the rest."""
    errors = []
    for validation in validations:
        errors += _errors_on_split(validation, spec, seed)
    if not errors:
        raise StreamerError(
            "--personal needs a subject column, and subjects with two modes and recordings to spare"
        )
    labelled = [one for one in errors if one.all_labelled]
    unlabelled = [one for one in errors if not one.all_labelled]
    best_favour = int(np.sum([one.favoured for one in labelled], axis=0).argmin())
    rows = [
        _row(mode, [one for one in labelled if one.mode == number], best_favour)
        for number, mode in enumerate(validations[0].held_out.corpus.modes)
    ]
    rows.append(_row("all", labelled, best_favour))
    rows.append(_row("others, with two labelled", unlabelled, best_favour))
    return ScoreTable(TITLE, HEADER, rows)


def _row(name: str, errors: list[_StretchErrors], favour: int) -> list[str]:
    subjects = len({one.subject for one in errors})
    if subjects < FEWEST_SUBJECTS:
        return [name, str(subjects), "too few", "too few", "too few"]
    windows = sum(one.windows for one in errors)
    wrong = (
        sum(one.alone for one in errors),
        sum(one.favoured[favour] for one in errors),
        sum(one.with_learner for one in errors),
    )
    return [name, str(subjects), *(f"{count / windows:.1%}" for count in wrong)]


def _errors_on_split(
    validation: CrossValidation,
    spec: ModelSpec,
    seed: int,
) -> list[_StretchErrors]:
    if validation.held_out.folds.groups.level == "recording":  # no subject is unseen
        return []
    jobs = []
    for fold, model in validation.fit_folds(spec).items():
        if spec.is_recurrent:
            modes = range(len(model.description.modes))
            trips = choose_trips(validation.sequences(spec, fold), modes, seed)
            basis = basis_of_trips(model, trips, seed)
        else:
            basis = basis_of_examples(model, validation.examples(spec, fold), seed)
        description = msgspec.structs.replace(model.description, personal=basis)
        by_subject = defaultdict(list)
        for stretch in validation.held_out.stretches_in(fold):
            if stretch.subject:
                by_subject[stretch.subject].append(stretch)
        jobs += [(stretches, description, model) for stretches in by_subject.values()]
    errors = run_all("Learning subjects", _errors_of_subject, jobs, threads=True)
    return list(chain.from_iterable(errors))


def _errors_of_subject(
    stretches: list[Stretch],
    description: Description,
    model: Fitted,
) -> list[_StretchErrors]:
    def classified(stretch: Stretch) -> _ClassifiedStretch:
        windows, values = all_features(stretch.samples, description.features, description.windowing)
        mode = description.modes.index(stretch.mode)
        evidence = model.predict_tracks(values, windows["track"])
        return _ClassifiedStretch(mode, windows, values, evidence.probabilities)

    to_label, to_test = _split_for_labelling(stretches, description.window)
    training = [classified(stretch) for stretch in to_label]
    tests = [classified(stretch) for stretch in to_test]
    modes = list(dict.fromkeys(one.mode for one in training))
    if len(modes) < 2:
        return []

    def errors(labelled: list[int], all_labelled: bool) -> list[_StretchErrors]:
        learner = _trained_learner(description, [one for one in training if one.mode in labelled])
        return [
            _StretchErrors(
                subject=stretches[0].subject,
                mode=test.mode,
                all_labelled=all_labelled,
                windows=len(test.windows),
                alone=_count_wrong(description, test, test.probabilities),
                with_learner=_count_wrong(
                    description, test, learner.adapt(test.values, test.probabilities)
                ),
                favoured=[
                    _count_wrong(description, test, _favoured(test, labelled, log_odds))
                    for log_odds in FAVOURS
                ],
            )
            for test in tests
            if all_labelled or test.mode not in labelled
        ]

    return errors(modes, all_labelled=True) + errors(modes[:2], all_labelled=False)


def _split_for_labelling(
    stretches: list[Stretch],
    window: float,
) -> tuple[list[Stretch], list[Stretch]]:
    """The parts that a subject labels, and the stretches of their other recordings."""
    labelled = []
    tests = []
    for mode in dict.fromkeys(stretch.mode for stretch in stretches):
        own = [stretch for stretch in stretches if stretch.mode == mode]
        seconds_left = LABELLED_S
        used: set[str] = set()
        for stretch in own:
            # The last recording is kept for the test, unless it is the only one.
            kept_for_test = bool(used) and stretch.recording == own[-1].recording
            if seconds_left > window + 1 and not kept_for_test:
                labelled.append(stretch.part(0, seconds_left))
                seconds_left -= int(stretch.seconds)
                used.add(stretch.recording)
        tests += [stretch for stretch in own if stretch.recording not in used]
    return labelled, tests


def _trained_learner(description: Description, training: list[_ClassifiedStretch]) -> Learner:
    learner = LearnerFactory(description).make()
    for stretch in training:
        learner.begin_stretch()
        learner.learn(stretch.values, stretch.probabilities, stretch.mode)
    return learner


def _favoured(test: _ClassifiedStretch, labelled: list[int], log_odds: float) -> Array:
    is_labelled = np.isin(range(test.probabilities.shape[1]), labelled)
    return (test.probabilities + 1e-3) * np.exp(log_odds * is_labelled)


def _count_wrong(description: Description, test: _ClassifiedStretch, weights: Array) -> int:
    """The wrong windows after smoothing. `weights` need not sum to 1."""
    probabilities = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    predicted = description.decider(1).smooth(test.windows, probabilities).decisions["mode"]
    return int((predicted != test.mode).sum())
