"""Stitches recordings of one mode into trips to test on.

On the recordings alone, a smoother that never switches would do well.
"""

from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from itertools import cycle
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from streamer.core.modes import VEHICLE_FAMILIES, Taxonomy
from streamer.core.samples import Array, Samples
from streamer.training.data.corpus import Stretch

LEGS_A_TRIP = 5
WALK_S = 45
LEG_S = 300
SHORTEST_S = 30
UNCUT_S = 10**6
ROUGH_WALK_S = (10, 120)
WAIT_S = 60  # at rest, before a vehicle
WAIT_CHANCE = 1 / 3
RIDE_BEFORE_STOP_S = 120
STOP_S = 90
PARKED_S = 300
GRAVITY_SAMPLES = 500  # averaged, to tell how a phone is turned
TIME_TOLERANCE_S = 1e-6


class TripKind(Enum):
    """A kind of test trip. `Stitcher` describes each."""

    FIVE_LEGS = auto()
    ROUGH = auto()
    AT_REST = auto()
    STOPS = auto()
    HALF_RATE = auto()


class Trip(NamedTuple):
    """Stretches joined end to end, on one clock."""

    samples: Samples
    starts: Array  # of each leg

    @classmethod
    def of(cls, legs: Sequence[Stretch]) -> "Trip":
        durations = [leg.seconds + 1 / leg.rate for leg in legs]
        starts = np.cumsum([0, *durations[:-1]])
        t = [leg.samples.t + start for leg, start in zip(legs, starts, strict=True)]
        xyz = [leg.samples.xyz for leg in legs]
        return cls(Samples(np.concatenate(t), np.concatenate(xyz)), starts)

    def leg_at(self, t: Array) -> Array:
        """The leg of the last sample before each time."""
        return np.maximum(np.searchsorted(self.starts, t - TIME_TOLERANCE_S) - 1, 0)


class Stitcher:
    """A maker of test trips, as lists of legs, from the stretches of one fold."""

    def __init__(self, stretches: Sequence[Stretch], taxonomy: Taxonomy, seed: int) -> None:
        self._stretches = stretches
        self._seed = seed
        families = taxonomy.family_of.items()
        self._not_walking = set(taxonomy.modes) - {"walk"}
        self._vehicles = {mode for mode, family in families if family in VEHICLE_FAMILIES}
        self._still = {mode for mode, family in families if family == "still"}

    def trips(self, kind: TripKind) -> Iterator[list[Stretch]]:
        makers = {
            TripKind.FIVE_LEGS: self.five_legs,
            TripKind.ROUGH: self.rough,
            TripKind.AT_REST: self.at_rest,
            TripKind.STOPS: self.stops,
            TripKind.HALF_RATE: self.half_rate,
        }
        return makers[kind]()

    def five_legs(self) -> Iterator[list[Stretch]]:
        """Five legs of at most five minutes, each with a walk of 45 s before it."""
        walks = self._pieces({"walk"}, WALK_S)
        others = self._pieces(self._not_walking, LEG_S)
        if not others:
            yield from ([walk] for walk in walks)
        walks_in_turn = cycle(walks)
        for five in _in_fives(others):
            legs = []
            for leg in five:
                if walks:
                    legs.append(next(walks_in_turn))
                legs.append(leg)
            yield legs

    def half_rate(self) -> Iterator[list[Stretch]]:
        """The five-leg trips, without every other sample of each 100 Hz recording."""
        for legs in self.five_legs():
            yield [_at_half_rate(leg) for leg in legs]

    def rough(self) -> Iterator[list[Stretch]]:
        """Walks of 10 to 120 s, uncut rides, and a third of vehicles entered from rest."""
        random = np.random.default_rng(self._seed)
        walks = self._pieces({"walk"}, max(ROUGH_WALK_S))
        rests = self._pieces(self._still, WAIT_S)
        for five in _in_fives(self._pieces(self._not_walking, UNCUT_S)):
            legs = []
            for leg in five:
                if walks:
                    walk = walks[random.integers(len(walks))]
                    legs.append(walk.part(0, random.uniform(*ROUGH_WALK_S)))
                if rests and leg.mode in self._vehicles and random.random() < WAIT_CHANCE:
                    legs.append(rests[random.integers(len(rests))])
                legs.append(leg)
            yield legs

    def at_rest(self) -> Iterator[list[Stretch]]:
        """A phone that rests from the start."""
        for rest in self._pieces(self._still, LEG_S):
            yield [rest]

    def stops(self) -> Iterator[list[Stretch]]:
        """A walk, a ride, and a long rest.

        In every other trip the phone stays turned as it was in the ride.
        """
        walks = cycle(self._pieces({"walk"}, WALK_S))
        rests = cycle(self._pieces(self._still, LEG_S))
        rides = self._pieces(self._vehicles, LEG_S)
        long_rides = [ride for ride in rides if ride.seconds >= RIDE_BEFORE_STOP_S]
        for number, (walk, ride, rest) in enumerate(zip(walks, long_rides, rests, strict=False)):
            rest = _prolonged(rest, PARKED_S + 30)
            if number % 2:
                rest = _turned_as(rest, ride)
            yield [walk, ride, rest]

    def _pieces(self, modes: Collection[str], longest: float) -> list[Stretch]:
        """The stretches of these modes, cut up and shuffled."""
        pieces = []
        for stretch in self._stretches:
            if stretch.mode in modes:
                pieces += stretch.pieces(longest, SHORTEST_S)
        order = np.random.default_rng(self._seed).permutation(len(pieces))
        return [pieces[index] for index in order]


def _in_fives(legs: list[Stretch]) -> list[list[Stretch]]:
    return [legs[start : start + LEGS_A_TRIP] for start in range(0, len(legs), LEGS_A_TRIP)]


def _at_half_rate(stretch: Stretch) -> Stretch:
    if not 90 <= stretch.rate <= 110:
        return stretch
    t, xyz = stretch.samples
    return stretch.with_samples(t[::2], xyz[::2])


def _prolonged(stretch: Stretch, seconds: float) -> Stretch:
    """Played forward and backward in turn, so that there is no jump."""
    t, xyz = stretch.samples
    backward = stretch.with_samples(t[-1] - t[::-1], xyz[::-1])
    round_trips = int(seconds / stretch.seconds / 2 + 1)
    joined = Trip.of([stretch, backward] * round_trips)
    return stretch.with_samples(*joined.samples).part(0, seconds)


def _turned_as(stretch: Stretch, before: Stretch) -> Stretch:
    """Rotated, so that gravity starts where it ended in the stretch before."""
    t, xyz = stretch.samples
    gravity_before = before.samples.xyz[-GRAVITY_SAMPLES:].mean(axis=0)
    gravity = xyz[:GRAVITY_SAMPLES].mean(axis=0)
    turn = Rotation.align_vectors(gravity_before, gravity)[0]
    return stretch.with_samples(t, turn.apply(xyz).astype(np.float32))
