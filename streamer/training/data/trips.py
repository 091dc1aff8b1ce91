"""Stitches recordings of one mode into trips to test on.

On the recordings alone, a smoother that never switches would do well.
"""

from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from itertools import cycle
from typing import NamedTuple

import numpy as np

from streamer.core.limits import MAX_GAP_S
from streamer.core.modes import VEHICLE_FAMILIES, Taxonomy
from streamer.core.samples import Array, Samples
from streamer.training.data.augment import turned_to_follow
from streamer.training.data.corpus import Stretch

LEGS_A_TRIP = 5
WALK_S = 45
LEG_S = 300
SHORTEST_S = 30
UNCUT_S = 10**6
ROUGH_LEG_S = 900
ROUGH_WALK_S = (10, 240)
WAIT_S = (20, 120)  # at rest, before a vehicle
WAIT_CHANCE = 0.4
SLOW_HZ = 16
RIDE_BEFORE_STOP_S = 120
STOP_S = 90
PARKED_S = 300
TIME_TOLERANCE_S = 1e-6


class TripKind(Enum):
    """A kind of test trip. `Stitcher` describes each."""

    FIVE_LEGS = auto()
    ROUGH = auto()
    REST = auto()
    STOPS = auto()
    SLOW = auto()


class Trip(NamedTuple):
    """Stretches joined end to end, on one clock."""

    samples: Samples
    starts: Array  # of each leg

    @classmethod
    def of(cls, legs: Sequence[Stretch]) -> Trip:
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
            TripKind.REST: self.rest,
            TripKind.STOPS: self.stops,
            TripKind.SLOW: self.slow,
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

    def slow(self) -> Iterator[list[Stretch]]:
        """The five-leg trips, as a phone at 16 Hz would have recorded them."""
        for legs in self.five_legs():
            yield [_slowed(leg) for leg in legs]

    def rough(self) -> Iterator[list[Stretch]]:
        """Walks of any length, long rides, waits before vehicles, and no jump at a splice."""
        random = np.random.default_rng(self._seed)
        walks = self._pieces({"walk"}, max(ROUGH_WALK_S))
        rests = self._pieces(self._still, max(WAIT_S))
        for five in _in_fives(self._pieces(self._not_walking, ROUGH_LEG_S)):
            legs = []
            for leg in five:
                if walks:
                    walk = walks[random.integers(len(walks))]
                    legs.append(walk.part(0, random.uniform(*ROUGH_WALK_S)))
                if rests and leg.mode in self._vehicles and random.random() < WAIT_CHANCE:
                    rest = rests[random.integers(len(rests))]
                    legs.append(rest.part(0, random.uniform(*WAIT_S)))
                legs.append(leg)
            for number in range(1, len(legs)):
                legs[number] = _turned_as(legs[number], legs[number - 1])
            yield legs

    def rest(self) -> Iterator[list[Stretch]]:
        """All the rest that there is, joined with no walk between."""
        if rests := self._pieces(self._still, UNCUT_S):
            yield rests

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


def _slowed(stretch: Stretch) -> Stretch:
    """With no filter against aliasing, as phones have none. Gaps stay gaps."""
    t, xyz = stretch.samples
    if stretch.rate <= SLOW_HZ:
        return stretch
    slow = np.arange(0, t[-1], 1 / SLOW_HZ)
    after = np.searchsorted(t, slow, "right")
    slow = slow[t[after] - t[after - 1] <= MAX_GAP_S]
    axes = [np.interp(slow, t, axis) for axis in xyz.T]
    return stretch.with_samples(slow - slow[0], np.column_stack(axes).astype(np.float32))


def _prolonged(stretch: Stretch, seconds: float) -> Stretch:
    """Played forward and backward in turn, so that there is no jump."""
    t, xyz = stretch.samples
    backward = stretch.with_samples(t[-1] - t[::-1], xyz[::-1])
    round_trips = int(seconds / stretch.seconds / 2 + 1)
    joined = Trip.of([stretch, backward] * round_trips)
    return stretch.with_samples(*joined.samples).part(0, seconds)


def _turned_as(stretch: Stretch, before: Stretch) -> Stretch:
    t, xyz = stretch.samples
    return stretch.with_samples(t, turned_to_follow(xyz, before.samples.xyz))
