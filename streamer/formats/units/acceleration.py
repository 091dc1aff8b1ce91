"""Tells the unit of acceleration from the length of the mean vector, which is one g."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Array, Samples
from streamer.errors import StreamerError
from streamer.formats.extremes import bounded

G = 9.80665
BLOCK_S = 2.0
MAX_BLOCK_SAMPLES = 5000  # for a clock that stands still
MAX_BLOCKS = 600
AGREEING_SHARE = 0.8
LONGER_THAN_ANY_PULL = 15  # blocks


class Unit(NamedTuple):
    """A unit of acceleration, known by the size of one g in it."""

    name: str
    one_g: float

    @property
    def scale(self) -> np.float32:
        return np.float32(G / self.one_g)


def _counts(one_g: float) -> Unit:
    return Unit(f"{one_g:g} counts/g", one_g)


SI = Unit("m/s²", G)
IN_G = Unit("g", 1)
IN_MG = _counts(1000)
# 1,024 counts cannot be told from mg.
_USUAL_COUNTS = (64, 128, 256, 512, 1000, 2048, 4096, 8192, 16384)
_LARGER_THAN_G = (SI, *map(_counts, _USUAL_COUNTS))
_NAMED = {"m/s2": SI, "m/s^2": SI, "m/s²": SI, "g": IN_G, "mg": IN_MG}


def parse_unit(text: str) -> Unit:
    """
    >>> parse_unit("G").name, parse_unit("16384").name
    ('g', '16384 counts/g')
    """
    if unit := _NAMED.get(text.strip().lower()):
        return unit
    with suppress(ValueError):
        one_g = float(text)
        if 1e-3 < one_g < 1e9:
            return _counts(one_g)
    raise StreamerError(f"{text!r} is not a unit: give m/s2, g, mg, or the raw counts in one g")


class _Block(NamedTuple):
    length: float  # of the mean vector
    spread: float


def _blocks_between(bounds: Array, xyz: Array) -> Iterator[_Block]:
    axes = np.ascontiguousarray(xyz[: bounds[-1]].T, float)
    sizes = np.diff(bounds)
    means = np.add.reduceat(axes, bounds[:-1], axis=1) / sizes
    mean_squares = np.add.reduceat(axes**2, bounds[:-1], axis=1) / sizes
    lengths = np.linalg.norm(means, axis=0)
    spreads = np.sqrt((mean_squares - means**2).sum(axis=0).clip(0))
    return map(_Block, lengths.tolist(), spreads.tolist(), strict=True)


class UnitEvidence:
    """The mean and the spread of each two seconds so far.

    Without gravity the mean is near zero, and near one only while a vehicle happens to pull that
    hard. So a unit is believed only when nearly all the blocks agree on it.
    """

    def __init__(self) -> None:
        self._blocks: deque[_Block] = deque(maxlen=MAX_BLOCKS)
        self._rest = Samples(np.empty(0), np.empty((0, 3), np.float32))

    def __len__(self) -> int:
        return len(self._blocks)

    def add(self, samples: Samples) -> None:
        t = bounded(np.concatenate([self._rest.t, samples.t]))
        xyz = bounded(np.concatenate([self._rest.xyz, samples.xyz]))
        elapsed = np.diff(t, prepend=t[:1]).clip(0, BLOCK_S / 4).cumsum()
        block_number = np.floor(elapsed / BLOCK_S) + np.arange(len(t)) // MAX_BLOCK_SAMPLES
        changes = np.flatnonzero(np.diff(block_number)) + 1
        starts = np.append(0, changes)[-MAX_BLOCKS - 1 :]
        if len(changes):
            self._blocks.extend(_blocks_between(starts, xyz))
        rest = slice(starts[-1], None)
        self._rest = Samples(t[rest], xyz[rest])

    def unit(self, complete: bool = False) -> Unit | None:
        """None while the evidence fits no unit. `complete` says that no more of it will come."""
        if len(self._blocks) < 2:
            return None
        lengths, spreads = np.array(self._blocks).T
        if (len(lengths) >= 3 or complete) and _closely_fits_g(lengths, spreads):
            return IN_G
        guesses = _LARGER_THAN_G
        if len(lengths) >= LONGER_THAN_ANY_PULL:
            guesses = (IN_G, *guesses)
        for unit in guesses:
            if _agree((lengths > 0.66 * unit.one_g) & (lengths < 1.3 * unit.one_g)):
                return unit
        if complete and _is_handled_in_g(lengths, spreads):
            return IN_G
        return None

    def is_close_to(self, unit: Unit) -> bool:
        """Turning shortens the mean, so the longer blocks tell whether these are the counts."""
        longer = np.quantile([block.length for block in self._blocks], 0.75) / unit.one_g
        return bool(0.85 < longer < 1.2)

    @property
    def usual_length(self) -> float:
        return float(np.median([block.length for block in self._blocks]))


def _closely_fits_g(lengths: Array, spreads: Array) -> bool:
    # A swinging phone's mean is shorter than gravity; a quiet one's is not.
    shortest = 0.94 - np.minimum(0.3 * spreads, 0.25)
    longest = 1.06 + 0.1 * spreads
    return _agree((lengths > shortest) & (lengths < longest) & (spreads < 2.5))


def _is_handled_in_g(lengths: Array, spreads: Array) -> bool:
    """Turning a logger over shortens the mean, but each sample stays about one g long."""
    near_one = np.count_nonzero(np.abs(lengths - 1) < 0.1)
    if near_one < max(2, len(lengths) / 4):
        return False
    return _agree((np.hypot(lengths, spreads) > 0.9) & (lengths < 1.3) & (spreads < 2.5))


def _agree(fits: Array) -> bool:
    return bool(np.mean(fits) >= AGREEING_SHARE)


def looks_like_si(xyz: Array) -> bool:
    """True at a glance for most streams, which then need not wait for evidence."""
    length = np.linalg.norm(bounded(xyz).mean(axis=0, dtype=float))
    return bool(8.5 < length < 11 and len(xyz) >= 5)
