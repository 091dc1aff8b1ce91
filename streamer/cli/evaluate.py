from pathlib import Path
from typing import Annotated, Literal, get_args

from typer import Option

from streamer.cli.options import ClassifierName, CorpusFolder, Hop, Modes, Seed, Window, listed
from streamer.cli.terminal import log
from streamer.errors import StreamerError


def evaluate(
    corpus: CorpusFolder,
    feature_sets: Annotated[
        list[str] | None,
        Option(
            "--set",
            help="Named sets or lists from `select`; thesis means its ten. Default: INVARIANT.",
        ),
    ] = None,
    classifiers: Annotated[
        list[str] | None, Option("--classifier", help="Any of forest, svm, mlp. Default: mlp.")
    ] = None,
    modes: Modes = None,
    window: Window = 5.0,
    hop: Hop = 1.0,
    baseline: Annotated[
        bool, Option("--baseline", help="Score the published method beside them.")
    ] = False,
    thorough: Annotated[
        bool, Option("--thorough", help="Also legs, rough trips, stops, rest and half the rate.")
    ] = False,
    ablation: Annotated[
        bool, Option("--ablation", help="Also the first model with each of its parts left out.")
    ] = False,
    personal: Annotated[
        bool, Option("--personal", help="Score personal learning, and nothing else.")
    ] = False,
    groupings: Annotated[
        int, Option(min=1, max=100, help="Split this many times, from the seed up.")
    ] = 1,
    seed: Seed = 0,
    plot: Annotated[Path | None, Option(help="Draw the confusion matrices here.")] = None,
    format: Annotated[
        Literal["table", "json"], Option(help="json has every score of every grouping.")
    ] = "table",
) -> None:
    """Compare feature sets and classifiers on recordings that they were not trained on."""
    import msgspec

    from streamer.core.windows import Windowing
    from streamer.features.published.names import SETS
    from streamer.formats.feature_list import read_features
    from streamer.output.figures import check_plot_path
    from streamer.training.comparison import compare, entries
    from streamer.training.corpus import load_corpus
    from streamer.training.folds import group, split
    from streamer.training.score_view import print_tables
    from streamer.training.selection.origin import find_origin
    from streamer.training.study import Candidate, Study
    from streamer.training.tables import plot_confusions, score_tables

    kinds = [name.lower() for name in listed(classifiers)] or ["mlp"]
    if unknown := set(kinds) - set(get_args(ClassifierName)):
        raise StreamerError(
            f"there is no classifier {min(unknown)!r}: choose from forest, svm and mlp"
        )
    sets = [
        name
        for given in listed(feature_sets) or ["INVARIANT"]
        for name in (SETS if given == "thesis" else [given])
    ]
    candidates = [Candidate(name, read_features(name), kind) for name in sets for kind in kinds]
    if plot:
        check_plot_path(plot)
    windowing = Windowing(window, hop)
    loaded = load_corpus(corpus, listed(modes), windowing)
    groups = group(loaded)
    candidates = [
        one._replace(origin=find_origin(one.name, one.features, loaded)) for one in candidates
    ]
    log.info("%.1f hours of %s, split by %s.", loaded.hours, ", ".join(loaded.modes), groups.level)
    seeds = range(seed, seed + groupings)
    if personal:
        from streamer.training.personal import personal_table

        studies = [
            Study(loaded, groups, split(loaded, groups, one), windowing, candidates[:1], one)
            for one in seeds
        ]
        return print_tables([personal_table(studies, candidates[0], seed)])
    results = compare(
        loaded, groups, entries(candidates, baseline, ablation), windowing, seeds, thorough
    )
    if format == "json":
        found = {
            "modes": loaded.modes,
            "split": groups.level,
            "results": [result._asdict() for result in results],
        }
        print(msgspec.json.encode(found).decode())
    else:
        print_tables(score_tables(results, loaded.modes, thorough))
    if plot:
        plot_confusions(plot, results, loaded.modes)
