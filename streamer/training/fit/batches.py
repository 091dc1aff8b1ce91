"""Deals trips into lanes, and cuts the lanes into batches for a recurrent network.

A lane is one long stream. The network's state goes on from batch to batch, so it meets hours
of history although each gradient looks back only one batch.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamer.core.samples import Array
from streamer.training.fit.network_graph import Ensemble

LANES = 40
LENGTH = 200  # windows
# All of a step's windows get one random offset, as from another phone. In standard deviations.
OFFSET = (0.1, 0.4)
CARRY_ON_CHANCE = 0.7  # from one trip into the next, where a walk joins them


class Lessons(NamedTuple):
    """Trips to learn from. All but the last two fields have a row for each window."""

    values: Array
    targets: Array  # each mode's probability
    window_targets: Array
    begins_step: Array
    on_foot: Array
    is_imitated: Array  # the starting network's own answer is the target
    trips: Array  # with a start and an end
    chances: Array  # of each trip being drawn


class Batch(NamedTuple):
    """A part of every lane. Each field is (windows, lanes, ...)."""

    values: Array
    goes_on: Array  # 0 where a new stream starts, and otherwise 1
    targets: Array
    window_targets: Array
    is_imitated: Array


def batches(lessons: Lessons, scaling: Ensemble, steps: int, random: Generator) -> Iterator[Batch]:
    lanes = [_lane(lessons, steps * LENGTH, random) for _ in range(LANES)]
    rows = np.column_stack([rows for rows, _ in lanes])
    goes_on = np.column_stack([goes_on for _, goes_on in lanes])
    step_number = lessons.begins_step[rows].T.cumsum().reshape(LANES, -1).T  # counted lane by lane
    offsets = _offsets(step_number.max() + 1, lessons, random)
    for start in range(0, len(rows), LENGTH):
        part = slice(start, start + LENGTH)
        own = rows[part]
        values = scaling.standardised(lessons.values.take(own, axis=0))
        values += offsets.take(step_number[part], axis=0)
        yield Batch(
            values,
            goes_on[part],
            lessons.targets.take(own, axis=0),
            lessons.window_targets.take(own, axis=0),
            lessons.is_imitated[own],
        )


def _lane(lessons: Lessons, length: int, random: Generator) -> tuple[Array, Array]:
    """The rows of one lane, and whether each goes on from the one before."""
    rows = np.empty(length, np.int32)
    goes_on = np.ones(length, np.float32)
    thresholds = lessons.chances.cumsum()
    filled = 0
    while filled < length:
        trip = lessons.trips[np.searchsorted(thresholds, random.random() * thresholds[-1])]
        count = min(trip["end"] - trip["start"], length - filled)
        rows[filled : filled + count] = np.arange(count) + trip["start"]
        is_joined = filled > 0 and lessons.on_foot[rows[filled - 1 : filled + 1]].any()
        goes_on[filled] = is_joined and random.random() < CARRY_ON_CHANCE
        filled += count
    return rows, goes_on


def _offsets(count: int, lessons: Lessons, random: Generator) -> Array:
    noise = random.standard_normal((count, lessons.values.shape[1]), np.float32)
    return noise * random.uniform(*OFFSET, (count, 1)).astype(np.float32)
