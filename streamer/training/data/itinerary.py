"""Draws what happens in a training trip.

A recurrent network learns the grammar of its training trips, so they must be as varied as life.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamer.core.modes import FOOT, RIDE, STILL, VEHICLE_FAMILIES, Taxonomy
from streamer.training.data.augment import log_uniform

LEGS = 3
# Durations are drawn so that their logarithms are uniform.
LEG_S = (40, 500)
FOOT_LEG_S = (20, 200)
RESUMED_S = (20, 200)
WALK_S = (6, 150)
WAIT_S = (10, 180)
REST_S = (30, 400)
LONG_REST_S = (1800, 10_800)
# These are drawn evenly.
STOP_S = (10, 170)
PARKED_S = (240, 420)
# Rest after a ride is still that ride for this long. No sensor can tell a stop from parking.
VEHICLE_HOLD_S = 180
OTHER_HOLD_S = 60

# How often each mode is a leg; any other has 1. Walks also come between the legs.
LEG_SHARES = {"still": 1.3, "walk": 0.15, "run": 0.5, "bike": 0.9, "car": 1.3, "train": 1.2}
FIRST_WALK_CHANCE = 0.5  # or else the stream starts in the middle of a leg
WALK_CHANCE = 0.8  # between legs, if neither is in a vehicle
VEHICLE_WALK_CHANCE = 0.97  # no change is impossible
WAIT_CHANCE = 0.3
STOP_CHANCE = 0.25
PARKING_CHANCE = 0.15
LONG_REST_CHANCE = 0.005


class Role(Enum):
    """What a step is in its trip."""

    TRAVEL = auto()
    RESUMED = auto()  # the ride from before the stop goes on
    REST = auto()
    STOP = auto()  # rest in or after a ride, which counts as that ride for a while


class Step(NamedTuple):
    """A part of a trip that one recording fills."""

    role: Role
    mode: int  # of the recording
    seconds: float
    resumed_s: float = 0.0  # how much more of this ride comes after a stop


def hold_seconds(taxonomy: Taxonomy) -> np.ndarray:
    """For each mode, how long rest after it still counts as that mode."""
    of_rides = np.where(taxonomy.within(*VEHICLE_FAMILIES), VEHICLE_HOLD_S, OTHER_HOLD_S)
    return of_rides * (taxonomy.kinds == RIDE)


class Itineraries:
    """A source of random plans for trips, from the modes that there are recordings of."""

    def __init__(self, taxonomy: Taxonomy, recorded_modes: np.ndarray) -> None:
        modes = taxonomy.modes
        recorded = np.isin(range(len(modes)), recorded_modes)
        self._kinds = taxonomy.kinds
        self._is_vehicle = taxonomy.within(*VEHICLE_FAMILIES)
        self._hold_s = hold_seconds(taxonomy)
        self.mode_shares = np.array([LEG_SHARES.get(mode, 1) for mode in modes])
        self._walk = _first(recorded & (np.array(modes) == "walk"))
        self._rest = _first(recorded & (self._kinds == STILL))

    def draw(self, shares: np.ndarray, random: Generator) -> list[Step]:
        """`shares` say how often each mode is a leg in this trip."""
        if self._rest is not None and random.random() < LONG_REST_CHANCE:
            return self._rests(log_uniform(random, *LONG_REST_S), random)
        steps: list[Step] = []
        for _ in range(LEGS):
            mode = int(random.choice(len(shares), p=shares / shares.sum()))
            if self._walk is not None and random.random() < self._walk_chance(steps, mode):
                steps.append(Step(Role.TRAVEL, self._walk, log_uniform(random, *WALK_S)))
            steps += self._leg(mode, random)
        if self._walk is not None and random.random() < FIRST_WALK_CHANCE:
            steps.append(Step(Role.TRAVEL, self._walk, log_uniform(random, *WALK_S)))
        return steps

    def _walk_chance(self, steps: list[Step], mode: int) -> float:
        if not steps:
            return FIRST_WALK_CHANCE
        before = steps[-1].mode
        if self._kinds[before] == RIDE or self._is_vehicle[mode]:
            return VEHICLE_WALK_CHANCE
        return WALK_CHANCE

    def _leg(self, mode: int, random: Generator) -> list[Step]:
        if self._kinds[mode] == STILL:
            return self._rests(log_uniform(random, *LEG_S), random)
        if self._kinds[mode] == FOOT:
            return [Step(Role.TRAVEL, mode, log_uniform(random, *FOOT_LEG_S))]
        seconds = log_uniform(random, *LEG_S)
        if self._rest is None:
            return [Step(Role.TRAVEL, mode, seconds)]
        steps = []
        if random.random() < WAIT_CHANCE:
            steps.append(Step(Role.REST, self._rest, log_uniform(random, *WAIT_S)))
        scale = self._hold_s[mode] / VEHICLE_HOLD_S
        if random.random() < STOP_CHANCE:
            resumed_s = log_uniform(random, *RESUMED_S)
            steps.append(Step(Role.TRAVEL, mode, seconds, resumed_s))
            steps.append(Step(Role.STOP, self._rest, scale * random.uniform(*STOP_S)))
            steps.append(Step(Role.RESUMED, mode, resumed_s))
        else:
            steps.append(Step(Role.TRAVEL, mode, seconds))
        if random.random() < PARKING_CHANCE:
            steps.append(Step(Role.STOP, self._rest, scale * random.uniform(*PARKED_S)))
        return steps

    def _rests(self, seconds: float, random: Generator) -> list[Step]:
        """One after another, as when a phone goes from a desk to a hand to a pocket."""
        assert self._rest is not None
        steps = []
        while seconds > 0:
            length = min(log_uniform(random, *REST_S), max(seconds, REST_S[0]))
            steps.append(Step(Role.REST, self._rest, length))
            seconds -= length
        return steps


def _first(marked: np.ndarray) -> int | None:
    return int(marked.argmax()) if marked.any() else None
