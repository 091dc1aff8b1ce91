"""Stitches recordings into varied, augmented trips, and streams them through the engine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import signal

from streamer.core.limits import GRID_HZ
from streamer.core.modes import FOOT, STILL, VEHICLE_FAMILIES
from streamer.core.samples import Array, Samples
from streamer.core.windows import Windowing
from streamer.engine.table import all_features, on_grid
from streamer.errors import StreamerError
from streamer.training.data import augment, hand
from streamer.training.data.corpus import Corpus
from streamer.training.data.folds import Folds
from streamer.training.data.itinerary import Itineraries, Role, Step, hold_seconds
from streamer.training.data.sequences import WINDOW, Sequences
from streamer.training.data.stretch_chances import StretchChances, TripDrawer
from streamer.training.parallel import run_all

TRIPS_AN_HOUR = 200  # of corpus
FEWEST_TRIPS = 40
MOST_TRIPS = 2400
HAND_CHANCES = {"still": 0.5, "road": 0.15, "rail": 0.15}  # by family
STEADY_GAIT_CHANCE = 0.2
HANDLING_CHANCE = 0.5  # at the start of a rest
HANDLINGS_A_SECOND = 1 / 400  # at any other time, at rest or in a vehicle
ALIGNED_CHANCE = 0.6  # that gravity carries on across a splice
GAP_CHANCE = 0.1  # in a step
GAP_S = (1.5, 100)
STANDING = 0.05  # m/s² in the ride's band; a vehicle below it looks like rest
SETTLE_S = 2  # after a splice
_RIDE_BAND = signal.butter(2, [0.5, 5], "band", fs=GRID_HZ, output="sos")


class _Piece(NamedTuple):
    """The samples of one step, at 100 Hz."""

    stretch: int
    xyz: Array
    ride_power: Array  # of each sample, before it was put on another phone


class TrainingTrips:
    """A source of random trips. Stretches go by their numbers in the corpus.

    A trip draws on as few folds as it can, so that most trips are of use to each fold's model.
    """

    def __init__(
        self,
        corpus: Corpus,
        folds: Folds,
        names: Sequence[str],
        windowing: Windowing,
        augmented: bool = True,
    ) -> None:
        self._stretches = corpus.stretches
        self._taxonomy = corpus.taxonomy
        self._kinds = corpus.taxonomy.kinds
        self._is_vehicle = corpus.taxonomy.within(*VEHICLE_FAMILIES)
        self._hold_s = hold_seconds(corpus.taxonomy)
        self._names = names
        self._windowing = windowing
        self._augmented = augmented
        self._count = int(np.clip(TRIPS_AN_HOUR * corpus.hours, FEWEST_TRIPS, MOST_TRIPS))
        self._chances = StretchChances(corpus, folds)
        self._mode = self._chances.mode
        self._itineraries = Itineraries(corpus.taxonomy, self._mode)

    def sequences(self, seed: int, most: int = MOST_TRIPS) -> Sequences:
        count = min(self._count, most)
        jobs = [(np.random.default_rng([seed, number]),) for number in range(count)]
        trips = run_all("Augmenting trips", self._trip, jobs, threads=True)
        usable = [trip for trip in trips if trip]
        if not usable:
            raise StreamerError("the recordings are too short to learn from: record more")
        return Sequences.joined(usable)

    def _trip(self, random: Generator) -> Sequences | None:
        drawer = TripDrawer(self._chances, self._itineraries.mode_shares, random)
        steps = self._itineraries.draw(drawer.mode_shares, random)
        pieces = self._pieces(steps, drawer, random)
        xyz = np.concatenate([piece.xyz for piece in pieces])
        t = self._times([len(piece.xyz) for piece in pieces], random)
        try:
            featured = all_features(Samples(t, xyz), self._names, self._windowing)
        except StreamerError:  # no segment fills a window
            return None
        ends = np.searchsorted(t, featured.windows["t"] - 0.5 / GRID_HZ)
        return Sequences.of_trip(featured.values, self._truth(steps, pieces, ends), drawer.folds)

    def _pieces(self, steps: list[Step], drawer: TripDrawer, random: Generator) -> list[_Piece]:
        pieces = []
        remainders: list[_Piece] = []  # of rides that go on after a stop
        for step in steps:
            if step.role is Role.RESUMED:
                pieces.append(remainders.pop())
            elif step.resumed_s:
                seconds = step.seconds + step.resumed_s
                ride = self._piece(step._replace(seconds=seconds), drawer, random)
                first, remainder = _cut(ride, step.seconds / seconds)
                pieces.append(first)
                remainders.append(remainder)
            else:
                pieces.append(self._piece(step, drawer, random))
        for number in range(1, len(pieces)):
            if random.random() < ALIGNED_CHANCE:
                xyz = augment.turned_to_follow(pieces[number].xyz, pieces[number - 1].xyz)
                pieces[number] = pieces[number]._replace(xyz=xyz)
        return pieces

    def _piece(self, step: Step, drawer: TripDrawer, random: Generator) -> _Piece:
        stretch, rate = drawer.draw(self._mode == step.mode)
        is_rest = self._kinds[step.mode] == STILL
        xyz = self._random_part(stretch, step.seconds, random, fill=is_rest)
        if self._augmented:
            xyz = augment.warp(xyz, random)
        magnitude = np.linalg.norm(xyz, axis=1)
        ride_power = signal.sosfilt(_RIDE_BAND, magnitude - magnitude[0]) ** 2
        if self._augmented:
            xyz = self._carried_otherwise(xyz, step, random)
            xyz = augment.other_sensor(xyz, self._stretches[stretch].rate, rate, random)
        return _Piece(stretch, xyz, np.resize(ride_power, len(xyz)))

    def _carried_otherwise(self, xyz: Array, step: Step, random: Generator) -> Array:
        kind = self._kinds[step.mode]
        if kind == FOOT and random.random() < STEADY_GAIT_CHANCE:
            # Most recorded walks are from a pocket, and a smooth bob would be taken for a train.
            return augment.carry_steadily(xyz, random)
        xyz = augment.equalise(xyz, random)
        family = self._taxonomy.family_of[self._taxonomy.modes[step.mode]]
        if random.random() < HAND_CHANCES.get(family, 0):
            xyz = hand.hold_in_hand(xyz, random)
        if kind == STILL or self._is_vehicle[step.mode]:
            handlings = random.poisson(HANDLINGS_A_SECOND * step.seconds)
            for start in random.integers(len(xyz), size=handlings):
                xyz = hand.handle(xyz, start, random)
        if step.role is Role.REST and random.random() < HANDLING_CHANCE:
            xyz = hand.handle(xyz, 0, random)
        return xyz

    def _random_part(self, stretch: int, seconds: float, random: Generator, fill: bool) -> Array:
        """With `fill`, a short recording is played forward and backward until it is long enough."""
        whole = self._stretches[stretch]
        start = random.uniform(0, max(whole.seconds - seconds, 0))
        xyz = on_grid(whole.part(start, seconds).samples)
        if len(xyz) < 2 * GRID_HZ:  # it fell among gaps
            xyz = on_grid(whole.samples)[: max(round(seconds), 2) * GRID_HZ]
        lacking = round(seconds * GRID_HZ) - len(xyz)
        if fill and lacking > 0:
            return np.pad(xyz, ((0, lacking), (0, 0)), "reflect")
        return xyz

    def _times(self, lengths: list[int], random: Generator) -> Array:
        steps = np.ones(sum(lengths))
        gaps = random.binomial(len(lengths), GAP_CHANCE)
        for at in random.integers(len(steps), size=gaps):
            steps[at] = round(augment.log_uniform(random, *GAP_S) * GRID_HZ)
        return steps.cumsum() / GRID_HZ

    def _truth(self, steps: list[Step], pieces: list[_Piece], ends: Array) -> Array:
        """`ends` is the number of samples up to each window's end."""
        starts = np.cumsum([0, *(len(piece.xyz) for piece in pieces)])
        step_of = (np.searchsorted(starts, ends) - 1).clip(0, len(pieces) - 1)
        seconds_in = (ends - starts[step_of]) / GRID_HZ
        windows = np.zeros(len(ends), WINDOW)
        windows["stretch"] = np.array([piece.stretch for piece in pieces])[step_of]
        windows["begins_step"] = np.diff(step_of, prepend=-1) > 0
        windows["settled"] = seconds_in >= SETTLE_S
        windows["looks"] = np.array([step.mode for step in steps])[step_of]
        windows["mode"] = windows["looks"]
        for number, step in enumerate(steps):
            if step.role is Role.STOP:
                ride = steps[number - 1].mode
                windows["mode"][(step_of == number) & (seconds_in <= self._hold_s[ride])] = ride
        if (self._kinds == STILL).any():
            standing = self._is_quiet(pieces, ends) & self._is_vehicle[windows["looks"]]
            windows["looks"][standing] = np.argmax(self._kinds == STILL)
        return windows

    def _is_quiet(self, pieces: list[_Piece], ends: Array) -> Array:
        length = self._windowing.samples
        energy = np.concatenate([[0], *(piece.ride_power for piece in pieces)]).cumsum()
        return energy[ends] - energy[np.maximum(ends - length, 0)] < STANDING**2 * length


def _cut(piece: _Piece, share: float) -> tuple[_Piece, _Piece]:
    at = int(np.clip(share * len(piece.xyz), 1, len(piece.xyz) - 1))
    first = _Piece(piece.stretch, piece.xyz[:at], piece.ride_power[:at])
    return first, _Piece(piece.stretch, piece.xyz[at:], piece.ride_power[at:])
