"""Stitches single-mode recordings into trips, since a smoother that never switches does well on those alone."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from streamer.core.modes import VEHICLE_FAMILIES, Taxonomy
from streamer.core.samples import Array, Samples
from streamer.training.corpus import Stretch

LEGS_A_TRIP = 5
WALK_S, LEG_S, SHORTEST_S = 45, 300, 30
STOP_S, PARKED_S = 90, 300


class Trip(NamedTuple):
    legs: Sequence[Stretch]
    samples: Samples
    starts: Array  # of each leg

    @classmethod
    def of(cls, legs: Sequence[Stretch]) -> "Trip":
        starts = np.cumsum([0, *(leg.seconds + 1 / leg.rate for leg in legs[:-1])])
        t = np.concatenate([leg.samples.t + start for leg, start in zip(legs, starts, strict=True)])
        return cls(legs, Samples(t, np.concatenate([leg.samples.xyz for leg in legs])), starts)

    def leg_at(self, t: Array) -> Array:
        """The leg of the last sample before each time."""
        return np.maximum(np.searchsorted(self.starts, t - 1e-6) - 1, 0)


class Stitcher:
    """Makes each kind of test trip, as lists of legs, from the stretches of one fold."""

    def __init__(self, stretches: Sequence[Stretch], taxonomy: Taxonomy, seed: int) -> None:
        self._stretches, self._seed = stretches, seed
        self._family = taxonomy.family_of

    def five_legs(self) -> Iterator[list[Stretch]]:
        """Five legs of at most five minutes, each with a walk of 45 s before it."""
        walks, legs = self._walks(WALK_S), self._pieces(LEG_S, lambda mode: mode != "walk")
        if not legs:
            yield from ([walk] for walk in walks)
        before = itertools.cycle([[walk] for walk in walks] or [[]])
        for some in _in_fives(legs):
            yield [part for leg in some for part in (*next(before), leg)]

    def half_rate(self) -> Iterator[list[Stretch]]:
        """The five-leg trips, with every other sample of each 100 Hz recording left out."""
        for legs in self.five_legs():
            yield [
                replace(leg, samples=Samples(leg.samples.t[::2], leg.samples.xyz[::2]))
                if 90 <= leg.rate <= 110
                else leg
                for leg in legs
            ]

    def rough(self) -> Iterator[list[Stretch]]:
        """Walks of 10 to 120 s, uncut rides, and a third of the vehicles entered straight from rest."""
        random, walks, rests = np.random.default_rng(self._seed), self._walks(120), self._rests(60)
        for some in _in_fives(self._pieces(10**6, lambda mode: mode != "walk")):
            legs = []
            for leg in some:
                if walks:
                    legs.append(walks[random.integers(len(walks))].part(0, random.uniform(10, 120)))
                if rests and self._family[leg.mode] in VEHICLE_FAMILIES and random.random() < 1 / 3:
                    legs.append(rests[random.integers(len(rests))])
                legs.append(leg)
            yield legs

    def at_rest(self) -> Iterator[list[Stretch]]:
        """A phone that rests from the start."""
        return ([rest] for rest in self._rests(LEG_S))

    def in_hand(self) -> Iterator[list[Stretch]]:
        """The same, in a hand, which is the hardest rest to tell from a ride."""
        return (legs for legs in self.at_rest() if legs[0].in_hand)

    def stops(self) -> Iterator[list[Stretch]]:
        """A walk, a ride, and a long rest. In every other trip the phone stays turned as it was in the ride."""
        rides = self._pieces(LEG_S, lambda mode: self._family[mode] in VEHICLE_FAMILIES)
        others = zip(itertools.cycle(self._walks(WALK_S)), itertools.cycle(self._rests(LEG_S)))
        for number, (ride, (walk, rest)) in enumerate(
            zip((r for r in rides if r.seconds >= 120), others, strict=False)
        ):
            rest = _prolonged(rest, PARKED_S + 30)
            if number % 2:
                turn = Rotation.align_vectors(
                    ride.samples.xyz[-500:].mean(0), rest.samples.xyz[:500].mean(0)
                )[0]
                rest = replace(
                    rest,
                    samples=rest.samples._replace(
                        xyz=turn.apply(rest.samples.xyz).astype(np.float32)
                    ),
                )
            yield [walk, ride, rest]

    def _walks(self, longest: float) -> list[Stretch]:
        return self._pieces(longest, lambda mode: mode == "walk")

    def _rests(self, longest: float) -> list[Stretch]:
        return self._pieces(longest, lambda mode: self._family[mode] == "still")

    def _pieces(self, longest: float, wanted: Callable[[str], bool]) -> list[Stretch]:
        pieces = [
            p
            for one in self._stretches
            if wanted(one.mode)
            for p in one.pieces(longest, SHORTEST_S)
        ]
        return [
            pieces[index] for index in np.random.default_rng(self._seed).permutation(len(pieces))
        ]


def _in_fives(legs: list[Stretch]) -> list[list[Stretch]]:
    return [legs[start : start + LEGS_A_TRIP] for start in range(0, len(legs), LEGS_A_TRIP)]


def _prolonged(stretch: Stretch, seconds: float) -> Stretch:
    """Played forward and backward in turn, so that there is no jump."""
    t, xyz = stretch.samples
    backward = replace(stretch, samples=Samples(t[-1] - t[::-1], xyz[::-1]))
    laps = [stretch, backward] * int(seconds / stretch.seconds / 2 + 1)
    return replace(stretch, samples=Trip.of(laps).samples).part(0, seconds)
