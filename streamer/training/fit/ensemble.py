"""Fits an ensemble of recurrent networks to trips, from scratch."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from streamer.core.modes import FOOT, Taxonomy
from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.training.data.sequences import Sequences
from streamer.training.fit.allocator import keep_freed_memory
from streamer.training.fit.batches import LANES, LENGTH, Lessons, batches
from streamer.training.fit.network_graph import Ensemble, Weights
from streamer.training.parallel import run_all

MEMBERS = 3  # one network's scores depend on its seed
RATE = 6e-3
PASSES = 6  # over the windows
FEWEST_STEPS = 150
MOST_STEPS = 1300
SCALING_ROWS = 50_000
SMALLEST_SPREAD = 0.05  # so that a feature that hardly varied in training is not blown up


def require_jax() -> None:
    if not (find_spec("jax") and find_spec("optax")):
        raise StreamerError(
            'training a recurrent model needs JAX and Optax: run `pip install ".[train]"` '
            "in streamer's folder, or give --classifier mlp"
        )


def fit_ensemble(sequences: Sequences, taxonomy: Taxonomy, seed: int) -> Ensemble:
    random = np.random.default_rng(seed)
    rows = sequences.rows
    sample = sequences.values[random.choice(rows, SCALING_ROWS)]
    members = [Weights.random(sample.shape[1], len(taxonomy.modes), random) for _ in range(MEMBERS)]
    untrained = Ensemble(sample.mean(axis=0), sample.std(axis=0).clip(SMALLEST_SPREAD), members)
    steps = int(np.clip(PASSES * len(rows) / (LANES * LENGTH), FEWEST_STEPS, MOST_STEPS))
    return fit_members(untrained, lessons_of(sequences, taxonomy), steps, RATE, seed)


def lessons_of(sequences: Sequences, taxonomy: Taxonomy) -> Lessons:
    windows = sequences.windows
    one_hot: Array = np.eye(len(taxonomy.modes), dtype=np.float32)
    return Lessons(
        values=sequences.values,
        targets=one_hot[windows["mode"]],
        window_targets=one_hot[windows["looks"]],
        begins_step=windows["begins_step"],
        on_foot=taxonomy.kinds[windows["mode"]] == FOOT,
        is_imitated=np.zeros(len(windows), bool),
        trips=sequences.trips,
        chances=np.ones(len(sequences.trips)),
    )


def fit_members(
    start: Ensemble,
    lessons: Lessons,
    steps: int,
    rate: float,
    seed: int,
    teachers: Sequence[Weights] = (),
) -> Ensemble:
    """Each member meets the trips in its own order, and imitates its own teacher if it has one."""
    from streamer.training.fit import recurrent  # JAX is an extra

    def fit(number: int, weights: Weights) -> Weights:
        random = np.random.default_rng([seed, number])
        own = batches(lessons, start, steps, random)
        teacher = teachers[number] if teachers else None
        return recurrent.fit(weights, own, steps, rate, random, teacher)

    keep_freed_memory()
    members = run_all("Training", fit, list(enumerate(start.members)), threads=True)
    return start._replace(members=members)
