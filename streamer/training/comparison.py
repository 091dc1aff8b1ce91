"""Runs several models over several splits."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from streamer.core.smoothing import usual_smoothing
from streamer.core.windows import Windowing
from streamer.features.invariant.names import PARTS
from streamer.training.baseline import BASELINE, forward_filter, unsmoothed
from streamer.training.corpus import Corpus
from streamer.training.evaluation import ALL_KINDS, FIVE_LEGS, Answers, Judge
from streamer.training.folds import Groups, split
from streamer.training.study import Candidate, Study
from streamer.training.tables import Result

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    name: str
    candidate: Candidate
    holds: bool = True  # through stops
    answers: Answers | None = None


def entries(candidates: Sequence[Candidate], baseline: bool, ablation: bool) -> list[Entry]:
    found = [Entry(candidate.name, candidate) for candidate in candidates]
    if ablation:
        whole = candidates[0]
        found += [
            Entry("no smoother", whole, answers=unsmoothed),
            Entry("a plain HMM", whole, answers=forward_filter),
            Entry("no holding through stops", whole, holds=False),
            *(
                [Entry("no augmentation", whole._replace(augmented=False))]
                if whole.stitched
                else []
            ),
        ]
        for part, names in PARTS.items():
            if (
                0
                < len(kept := tuple(name for name in whole.features if name not in names))
                < len(whole.features)
            ):
                found.append(
                    Entry(
                        f"no {part}", whole._replace(name=f"no {part}", features=kept, origin=None)
                    )
                )
    if baseline:
        found += [
            Entry("Baseline", BASELINE, answers=unsmoothed),
            Entry("Baseline with HMM", BASELINE, answers=forward_filter),
        ]
    return found


def compare(
    corpus: Corpus,
    groups: Groups,
    chosen: Sequence[Entry],
    windowing: Windowing,
    seeds: Sequence[int],
    thorough: bool,
) -> list[Result]:
    results = [Result(entry.name, entry.candidate.classifier, []) for entry in chosen]
    candidates = list(dict.fromkeys(entry.candidate for entry in chosen))
    usual = usual_smoothing(corpus.taxonomy)
    for number, seed in enumerate(seeds):
        study = Study(corpus, groups, split(corpus, groups, seed), windowing, candidates, seed)
        for place, candidate in enumerate(candidates, number * len(candidates) + 1):
            log.info(
                "Model %d of %d: %s, %s.",
                place,
                len(seeds) * len(candidates),
                candidate.name,
                candidate.classifier,
            )
            evidence = study.out_of_fold(candidate, ALL_KINDS if thorough else [FIVE_LEGS])
            for entry, result in zip(chosen, results, strict=True):
                if entry.candidate == candidate:
                    smoothing = usual if entry.holds else msgspec.structs.replace(usual, hold_s=0)
                    result.scores.append(Judge(study, evidence, smoothing, entry.answers).scores())
    return results
