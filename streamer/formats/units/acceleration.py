"""Tells the unit of acceleration from the length of the mean vector, which is one g."""

from collections import deque
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array, Samples
from streamer.errors import StreamerError
from streamer.formats.extremes import bounded

G = 9.80665
BLOCK_S = 2.0
AGREEING_SHARE = 0.8
LONGER_THAN_ANY_PULL = 15  # blocks


class Unit(NamedTuple):
    name: str
    one_g: float

    @property
    def scale(self) -> np.float32:
        return np.float32(G / self.one_g)


def _counts(one_g: float) -> Unit:
    return Unit(f"{one_g:g} counts/g", one_g)


SI, IN_G, IN_MG = Unit("m/s²", G), Unit("g", 1), _counts(1000)
_GUESSES = IN_G, SI, *(_counts(1000 if power == 10 else 2**power) for power in range(6, 15))
_NAMED = {"m/s2": SI, "m/s^2": SI, "m/s²": SI, "g": IN_G, "mg": IN_MG}


def parse_unit(text: str) -> Unit:
    """
    >>> parse_unit("G").name, parse_unit("16384").name
    ('g', '16384 counts/g')
    """
    if unit := _NAMED.get(text.strip().lower()):
        return unit
    try:
        if 1e-3 < (one_g := float(text)) < 1e9:
            return _counts(one_g)
    except ValueError:
        pass
    raise StreamerError(f"{text!r} is not a unit: give m/s2, g, mg, or the raw counts in one g")


class UnitEvidence:
    """The mean and the spread of each two seconds so far.

    Without gravity the mean is near zero, and near one only while a vehicle happens to pull that
    hard. So a unit is believed only when nearly all the blocks agree on it.
    """

    def __init__(self) -> None:
        self._blocks: deque[tuple[float, float]] = deque(maxlen=600)
        self._rest = Samples(np.empty(0), np.empty((0, 3), np.float32))

    def __len__(self) -> int:
        return len(self._blocks)

    def add(self, samples: Samples) -> None:
        t, xyz = (bounded(np.concatenate(pair)) for pair in zip(self._rest, samples, strict=True))
        number = np.diff(t, prepend=t[:1]).clip(0, BLOCK_S / 4).cumsum() // BLOCK_S
        number += np.arange(len(t)) // 5000  # for a clock that stands still
        starts = [0, *(np.flatnonzero(np.diff(number)) + 1).tolist()]
        for start, end in list(pairwise(starts))[-600:]:
            block = xyz[start:end].astype(float)
            self._blocks.append(
                (float(np.linalg.norm(block.mean(axis=0))), float(block.var(axis=0).sum() ** 0.5))
            )
        self._rest = Samples(t[starts[-1] :], xyz[starts[-1] :])

    def unit(self, complete: bool = False) -> Unit | None:
        """None while the evidence fits no unit. `complete` says that no more of it will come."""
        if len(self._blocks) < 2:
            return None
        lengths, spreads = np.array(self._blocks).T
        if len(lengths) >= 3 or complete:
            # A swinging phone's mean is shorter than gravity; a quiet one's is not.
            shortest, longest = 0.94 - np.minimum(0.3 * spreads, 0.25), 1.06 + 0.1 * spreads
            if (
                np.mean((lengths > shortest) & (lengths < longest) & (spreads < 2.5))
                >= AGREEING_SHARE
            ):
                return IN_G
        for unit in _GUESSES if len(lengths) >= LONGER_THAN_ANY_PULL else _GUESSES[1:]:
            if (
                np.mean((lengths > 0.66 * unit.one_g) & (lengths < 1.3 * unit.one_g))
                >= AGREEING_SHARE
            ):
                return unit
        return None

    @property
    def usual_length(self) -> float:
        return float(np.median([length for length, _ in self._blocks]))


def looks_like_si(xyz: Array) -> bool:
    """True at a glance for most streams, which then need not wait for evidence."""
    return bool(8.5 < np.linalg.norm(bounded(xyz).mean(axis=0, dtype=float)) < 11 and len(xyz) >= 5)
