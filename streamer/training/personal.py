"""What a model carries for personal learning, and how much that learning gives."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler

from streamer.core.samples import Array
from streamer.core.smoothing import Smoother, usual_smoothing
from streamer.engine.stream import Featured
from streamer.engine.table import all_features
from streamer.errors import StreamerError
from streamer.learning.learner import Learner, log_probabilities
from streamer.model.description import FORMAT, Anchor, Basis, Description
from streamer.training.corpus import Stretch
from streamer.training.examples import Examples
from streamer.training.parallel import run_all
from streamer.training.study import Candidate, Study
from streamer.training.tables import Table

COMPONENTS = 16
ANCHORS_A_MODE = 30
LABELLED_S = 120
FAVOURS = (1, 2, 5, 20)  # log odds for the labelled modes; the best on the test is reported
FEWEST_SUBJECTS = 5


def personal_basis(examples: Examples, estimator: Any, seed: int) -> Basis:
    """The leading components, half whitened and of about unit length, and rows that keep every mode alive."""
    sample = examples.sample(7000, seed)
    scaler = StandardScaler().fit(values := sample.values.astype(float))
    _, spreads, directions = np.linalg.svd(scaler.transform(values), full_matrices=False)
    projection = (
        directions[:COMPONENTS].T / np.sqrt(spreads[:COMPONENTS] + 1e-3) / scaler.scale_[:, None]
    )
    projection /= np.sqrt((((values - scaler.mean_) @ projection) ** 2).sum(axis=1).mean()) + 1e-9
    rows = sample.sample(ANCHORS_A_MODE * len(np.unique(sample.mode)), seed)
    components, base = (
        (rows.values - scaler.mean_) @ projection,
        log_probabilities(estimator.predict_proba(rows.values)),
    )
    anchors = map(
        Anchor,
        components.round(4).tolist(),
        base.astype(float).round(3).tolist(),
        rows.mode.tolist(),
    )
    return Basis(scaler.mean_.tolist(), projection.tolist(), list(anchors))


class _Ride(NamedTuple):
    mode: int
    featured: Featured
    evidence: Array


def personal_table(studies: Sequence[Study], candidate: Candidate, seed: int) -> Table:
    """Each unseen subject labels two minutes of each mode, and is scored live on their other recordings."""
    modes, found = studies[0].corpus.modes, []
    for study in studies:
        subjects: dict[tuple[str, int], list[Stretch]] = defaultdict(list)
        for one in study.corpus.stretches:
            subjects[one.subject, study.fold_of[study.groups.of(one)]].append(one)
        models = {
            fold: _described(study, candidate, fold, fitted, seed)
            for fold, fitted in study.fit_folds(candidate).items()
        }
        jobs = [
            (name, own, *models[fold])
            for (name, fold), own in subjects.items()
            if name and study.groups.level != "recording"
        ]
        found += [
            row
            for rows in run_all("Learning subjects", _subject_errors, jobs, threads=True)
            for row in rows
        ]
    if not found:
        raise StreamerError(
            "--personal needs a subject column, and subjects with two modes and recordings to spare"
        )
    groups = {
        mode: [row for row in found if row.labelled and row.mode == number]
        for number, mode in enumerate(modes)
    }
    groups |= {
        "all": [row for row in found if row.labelled],
        "others, with two labelled": [r for r in found if not r.labelled],
    }
    favour, rows = 2 + int(np.sum([row.wrong for row in groups["all"]], axis=0)[2:].argmin()), []
    for name, own in groups.items():
        errors = np.sum([row.wrong for row in own], axis=0) / max(
            sum(row.windows for row in own), 1
        )
        count = len({row.subject for row in own})
        shown = (
            [f"{errors[i]:.1%}" for i in (0, favour, 1)]
            if count >= FEWEST_SUBJECTS
            else ["too few"] * 3
        )
        rows.append([name, str(count), *shown])
    header = ["Mode", "Subjects", "Model alone", "Labelled modes favoured", "With the learner"]
    return Table(
        "Live error on a subject's other recordings, after two labelled minutes of each mode",
        header,
        rows,
    )


def _described(
    study: Study, candidate: Candidate, fold: int, estimator: Any, seed: int
) -> tuple[Description, Any]:
    basis = personal_basis(study.examples(candidate).outside(study.fold_of, fold), estimator, seed)
    window, hop, families = (
        study.windowing.window,
        study.windowing.hop,
        study.corpus.taxonomy.family_of,
    )
    return Description(
        FORMAT,
        candidate.features,
        window,
        hop,
        families,
        usual_smoothing(study.corpus.taxonomy),
        basis,
    ), estimator


class _Errors(NamedTuple):
    subject: str
    mode: int
    labelled: bool
    windows: int
    wrong: list[int]  # of the model, of the learner, and with each of `FAVOURS`


def _subject_errors(
    subject: str, stretches: list[Stretch], description: Description, estimator: Any
) -> list[_Errors]:
    def ride(stretch: Stretch) -> _Ride:
        featured = all_features(stretch.samples, description.features, description.windowing)
        return _Ride(
            description.modes.index(stretch.mode),
            featured,
            estimator.predict_proba(featured.values),
        )

    lessons: dict[int, list[_Ride]] = {}
    tests: list[_Ride] = []
    for mode in dict.fromkeys(one.mode for one in stretches):
        own, left, used = [one for one in stretches if one.mode == mode], LABELLED_S, set[str]()
        for one in own:
            # The last recording is kept for the test, unless it is the only one.
            if left > description.window + 1 and (not used or one.recording != own[-1].recording):
                lessons.setdefault(description.modes.index(mode), []).append(
                    ride(one.part(0, left))
                )
                left, used = left - int(one.seconds), used | {one.recording}
        tests += [ride(one) for one in own if one.recording not in used]
    if len(lessons) < 2:
        return []
    found, labelled = [], list(lessons)
    for taught in labelled, labelled[:2]:
        learner = Learner(description)
        for lesson in (lesson for mode in taught for lesson in lessons[mode]):
            learner.begin_stretch()
            for values, evidence in zip(lesson.featured.values, lesson.evidence, strict=True):
                learner.learn(values, evidence, lesson.mode)
        for test in (
            tests if taught is labelled else (test for test in tests if test.mode not in taught)
        ):
            learnt = np.array(
                [
                    learner.adapt(*pair)[0]
                    for pair in zip(test.featured.values, test.evidence, strict=True)
                ]
            )
            favoured = [
                (test.evidence + 1e-3)
                * np.exp(odds * np.isin(range(len(description.modes)), taught))
                for odds in FAVOURS
            ]
            wrong = [
                _wrong(description, test, given / given.sum(axis=1, keepdims=True))
                for given in (test.evidence, learnt, *favoured)
            ]
            found.append(_Errors(subject, test.mode, taught is labelled, len(learnt), wrong))
    return found


def _wrong(description: Description, test: _Ride, evidence: Array) -> int:
    smoother = Smoother(
        description.smoothing, description.taxonomy, description.windowing, capacity=1
    )
    return int(
        (
            smoother.smooth(test.featured.windows, evidence.astype(np.float32)).decisions["mode"]
            != test.mode
        ).sum()
    )
