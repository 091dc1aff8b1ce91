"""The work of `streamer evaluate`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.features.published.names import SETS as THESIS_SETS
from streamer.formats.feature_list import read_features
from streamer.training.data.corpus import load_corpus
from streamer.training.data.folds import group, split
from streamer.training.evaluate.comparison import BASELINES, Variant, ablations, compare
from streamer.training.evaluate.cross_validation import CrossValidation
from streamer.training.evaluate.model_spec import RECURRENT, ModelSpec
from streamer.training.evaluate.personal import personal_table
from streamer.training.evaluate.printing import print_tables
from streamer.training.evaluate.reporting import Reporting
from streamer.training.fit.classifiers import CLASSIFIERS
from streamer.training.fit.ensemble import require_jax

log = logging.getLogger(__name__)


def evaluate_on_corpus(
    folder: Path,
    *,
    feature_sets: Sequence[str],
    classifiers: Sequence[str],
    modes: Sequence[str],
    windowing: Windowing,
    seeds: Sequence[int],
    baseline: bool,
    ablation: bool,
    personal: bool,
    reporting: Reporting,
) -> None:
    """Print the scores of each feature set with each classifier."""
    specs = _specs(feature_sets, classifiers)
    if any(spec.is_recurrent for spec in specs):
        require_jax()
    corpus = load_corpus(folder, modes, windowing)
    groups = group(corpus)
    specs = [spec.with_origin(corpus) for spec in specs]
    log.info("%.1f hours of %s, split by %s.", corpus.hours, ", ".join(corpus.modes), groups.level)

    if personal:
        validations = [
            CrossValidation(corpus, split(corpus, groups, seed), windowing, specs[:1], seed)
            for seed in seeds
        ]
        print_tables([personal_table(validations, specs[0], seeds[0])])
        return

    variants = [Variant(spec.name, spec) for spec in specs]
    if ablation:
        variants += ablations(specs[0])
    if baseline:
        variants += BASELINES
    results = compare(corpus, groups, variants, windowing, seeds, reporting.kinds)
    reporting.report(results, corpus.modes, groups.level)


def _specs(feature_sets: Sequence[str], classifiers: Sequence[str]) -> list[ModelSpec]:
    classifiers = [name.lower() for name in classifiers]
    unknown = set(classifiers) - {RECURRENT, *CLASSIFIERS}
    if unknown:
        raise StreamerError(
            f"there is no classifier {min(unknown)!r}: choose from recurrent, forest, svm and mlp"
        )
    names: list[str] = []
    for name in feature_sets:
        if name == "thesis":
            names += THESIS_SETS
        else:
            names.append(name)
    return [
        ModelSpec(name, read_features(name), classifier)
        for name in names
        for classifier in classifiers
    ]
