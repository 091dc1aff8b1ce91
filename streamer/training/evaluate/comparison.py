"""Scores several models on several splits."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from streamer.core.windows import Windowing
from streamer.features.invariant.names import PARTS
from streamer.training.data.corpus import Corpus
from streamer.training.data.folds import Groups, split
from streamer.training.data.trips import TripKind
from streamer.training.evaluate.baseline import BASELINE, forward_filter, unsmoothed
from streamer.training.evaluate.cross_validation import CrossValidation
from streamer.training.evaluate.held_out import HeldOut, OutOfFold
from streamer.training.evaluate.model_spec import ModelSpec
from streamer.training.evaluate.scorer import DecisionRule, Scorer
from streamer.training.evaluate.scores import ModelScores, Scores

log = logging.getLogger(__name__)


class Variant(NamedTuple):
    """One row of a comparison: a model, and how its probabilities are smoothed."""

    name: str
    spec: ModelSpec
    holds_through_stops: bool = True
    rule: DecisionRule | None = None

    def score(self, held_out: HeldOut, out_of_fold: OutOfFold) -> Scores:
        description = self.spec.describe(held_out.corpus.taxonomy, held_out.windowing)
        if description.smoothing and not self.holds_through_stops:
            smoothing = msgspec.structs.replace(description.smoothing, hold_s=0)
            description = msgspec.structs.replace(description, smoothing=smoothing)
        return Scorer(held_out, out_of_fold, description, self.rule).scores()


BASELINES = (
    Variant("Baseline", BASELINE, rule=unsmoothed),
    Variant("Baseline with HMM", BASELINE, rule=forward_filter),
)


def ablations(whole: ModelSpec) -> Iterator[Variant]:
    """The model, with each of its parts left out in turn."""
    yield Variant("no smoother", whole, rule=unsmoothed)
    yield Variant("a plain HMM", whole, rule=forward_filter)
    if not whole.is_recurrent:  # which learns that itself
        yield Variant("no holding through stops", whole, holds_through_stops=False)
    if whole.stitched:
        yield Variant("no augmentation", whole._replace(augmented=False))
    for part, left_out in PARTS.items():
        kept = tuple(name for name in whole.features if name not in left_out)
        if 0 < len(kept) < len(whole.features):
            name = f"no {part}"
            yield Variant(name, whole._replace(name=name, features=kept, origin=None))


def compare(
    corpus: Corpus,
    groups: Groups,
    variants: Sequence[Variant],
    windowing: Windowing,
    seeds: Sequence[int],
    kinds: Sequence[TripKind],
) -> list[ModelScores]:
    """Each seed gives a split. Variants of one model share its fits."""
    results = [ModelScores(one.name, one.spec.classifier, []) for one in variants]
    specs = list(dict.fromkeys(variant.spec for variant in variants))
    total = len(seeds) * len(specs)
    started = 0
    for seed in seeds:
        validation = CrossValidation(corpus, split(corpus, groups, seed), windowing, specs, seed)
        for spec in specs:
            started += 1
            log.info("Model %d of %d: %s, %s.", started, total, spec.name, spec.classifier)
            out_of_fold = validation.held_out.predict(validation.fit_folds(spec), kinds)
            for variant, result in zip(variants, results, strict=True):
                if variant.spec == spec:
                    result.scores.append(variant.score(validation.held_out, out_of_fold))
    return results
