"""Examples from stitched, augmented trips, so that features with a memory see changes."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import signal

from streamer.core.limits import GRID_HZ
from streamer.core.modes import VEHICLE_FAMILIES
from streamer.core.samples import Array, Samples
from streamer.core.windows import Windowing
from streamer.engine.table import Featured, all_features, on_grid
from streamer.errors import StreamerError
from streamer.training.data import augment
from streamer.training.data.corpus import Corpus
from streamer.training.data.examples import Examples
from streamer.training.data.folds import Folds
from streamer.training.parallel import run_all

TRIPS_AN_HOUR = 200  # of corpus
FEWEST_TRIPS = 40
MOST_TRIPS = 1000
LEGS = 4
LEG_S = (60, 260)
WALK_S = (8, 40)
MEAN_LEG_S = sum(LEG_S) / 2
# Each mode's share of the legs' time; any other has 1. Walks also come between the legs.
LEG_SHARES = {"still": 2, "walk": 0.1, "run": 0.35, "car": 1.2, "bus": 1.2, "train": 1.3}
FIRST_WALK_CHANCE = 0.5
WALK_CHANCE_AFTER = {"still": 0.6, **dict.fromkeys(VEHICLE_FAMILIES, 1.0)}  # by family
WALK_CHANCE_AFTER_OTHERS = 0.8
HAND_CHANCES = {"still": 0.75, "road": 0.2, "rail": 0.2}
LOWER_RATE_CHANCE = 0.25
# In m/s² of the ride's band. A vehicle below it is at rest, which the smoother bridges.
STANDING = 0.05
SETTLE_S = 2  # a window is learnt from this long after a change of mode
ROW_EVERY_S = 3
STEADY_WINDOWS = 4  # the length of a steadily carried gait
STEADY_ROW_EVERY = 5  # hops
_RIDE_BAND = signal.butter(2, [0.5, 5], "band", fs=GRID_HZ, output="sos")


class _DrawnLeg(NamedTuple):
    stretch: int
    xyz: Array
    ride_power: Array  # of each sample, before augmentation


class TrainingTrips:
    """A source of random trips, each stitched from the stretches of one fold.

    Stretches go by their numbers in the corpus.
    """

    def __init__(
        self,
        corpus: Corpus,
        folds: Folds,
        names: Sequence[str],
        windowing: Windowing,
        augmented: bool = True,
    ) -> None:
        self._corpus = corpus
        self._names = names
        self._windowing = windowing
        self._augmented = augmented

        stretches = corpus.stretches
        recordings = corpus.recording_numbers()
        self._mode = np.array([corpus.modes.index(one.mode) for one in stretches])
        self._family = [corpus.taxonomy.family_of[one.mode] for one in stretches]
        self._group = np.array([folds.groups.of(one) for one in stretches])
        self._recording = np.array([recordings[one.recording] for one in stretches])
        self._fold = folds.of_group[self._group]
        self._seconds = np.array([one.seconds for one in stretches])

        time_shares = self._time_shares()
        self._leg_weight = time_shares / np.minimum(self._seconds, MEAN_LEG_S)
        self._walk_weight = time_shares * np.array([one.mode == "walk" for one in stretches])

    def examples(self, seed: int) -> Examples:
        trips = int(np.clip(TRIPS_AN_HOUR * self._corpus.hours, FEWEST_TRIPS, MOST_TRIPS))
        jobs = [(np.random.default_rng([seed, number]),) for number in range(trips)]
        parts = run_all("Augmenting trips", self._trip_examples, jobs, threads=True)

        long_enough = np.flatnonzero(self._seconds > STEADY_WINDOWS * self._windowing.window)
        on_foot = [stretch for stretch in long_enough if self._family[stretch] == "foot"]
        if self._augmented and on_foot:
            random = np.random.default_rng(seed)
            for stretch in random.choice(on_foot, trips * 2 // 3):
                parts.append(self._steady_examples(stretch, random))
        return Examples.joined(parts)

    def _time_shares(self) -> Array:
        """Each stretch's share of the legs' time.

        Within a mode, a group counts as the root of its time, so that no one phone is the mode.
        """
        keys = list(zip(self._group, self._mode, strict=True))
        totals: Counter[tuple[int, int]] = Counter()
        for key, seconds in zip(keys, self._seconds, strict=True):
            totals[key] += seconds
        weight = self._seconds / np.sqrt([totals[key] for key in keys])
        mode_shares = np.array([LEG_SHARES.get(mode, 1) for mode in self._corpus.modes])
        return weight * (mode_shares / np.bincount(self._mode, weight))[self._mode]

    def _trip_examples(self, random: Generator) -> Examples:
        legs = [self._leg(stretch, seconds, random) for stretch, seconds in self._plan(random)]
        try:
            windows, values = self._features(np.concatenate([leg.xyz for leg in legs]))
        except StreamerError:  # warped to less than a window
            return Examples.empty(len(self._names))
        ends = (windows["t"] * GRID_HZ).round().astype(int)
        leg_starts = np.cumsum([0, *(len(leg.xyz) for leg in legs)])
        leg_of_window = np.searchsorted(leg_starts, ends) - 1
        stretch = np.array([leg.stretch for leg in legs])[leg_of_window]
        examples = Examples(
            values,
            self._mode[stretch],
            self._group[stretch],
            self._recording[stretch],
        )

        settled = ends - leg_starts[leg_of_window] >= SETTLE_S * GRID_HZ
        hops_a_row = max(round(ROW_EVERY_S / self._windowing.hop), 1)
        due = np.arange(len(ends)) % hops_a_row == 0
        ambiguous = self._looks_still(legs, ends, examples.mode)
        return examples.rows(settled & due & ~ambiguous)

    def _looks_still(self, legs: list[_DrawnLeg], ends: Array, mode: Array) -> Array:
        """For each window, whether it is a standing vehicle that could pass for rest."""
        taxonomy = self._corpus.taxonomy
        if not taxonomy.within("still").any():
            return np.zeros(len(ends), bool)
        length = self._windowing.samples
        energy = np.concatenate([[0], *(leg.ride_power for leg in legs)]).cumsum()
        standing = energy[ends] - energy[ends - length] < STANDING**2 * length
        return standing & taxonomy.within(*VEHICLE_FAMILIES)[mode]

    def _plan(self, random: Generator) -> list[tuple[int, float]]:
        """Stretches and their seconds. All are of one fold, as is each row's history."""

        def draw(weight: Array) -> int:
            return int(random.choice(len(weight), p=weight / weight.sum()))

        in_fold = self._fold == self._fold[draw(self._leg_weight)]
        leg_weight = self._leg_weight * in_fold
        walk_weight = self._walk_weight * in_fold
        plan = []
        walk_chance = FIRST_WALK_CHANCE
        for _ in range(LEGS):
            if walk_weight.any() and random.random() < walk_chance:
                plan.append((draw(walk_weight), random.uniform(*WALK_S)))
            stretch = draw(leg_weight)
            plan.append((stretch, random.uniform(*LEG_S)))
            walk_chance = WALK_CHANCE_AFTER.get(self._family[stretch], WALK_CHANCE_AFTER_OTHERS)
        return plan

    def _leg(self, stretch: int, seconds: float, random: Generator) -> _DrawnLeg:
        xyz = self._random_part(stretch, seconds, random)
        if len(xyz) < GRID_HZ:
            return _DrawnLeg(stretch, xyz, np.zeros(len(xyz)))
        if self._augmented:
            xyz = augment.warp(xyz, random)
        magnitude = np.linalg.norm(xyz, axis=1)
        ride_power = signal.sosfilt(_RIDE_BAND, magnitude - magnitude[0]) ** 2
        if self._augmented:
            xyz = self._on_another_phone(xyz, stretch, random)
        return _DrawnLeg(stretch, xyz, ride_power[: len(xyz)])

    def _on_another_phone(self, xyz: Array, stretch: int, random: Generator) -> Array:
        xyz = augment.equalise(xyz, random)
        if random.random() < HAND_CHANCES.get(self._family[stretch], 0):
            xyz = augment.hold_in_hand(xyz, random)
        if random.random() < LOWER_RATE_CHANCE:
            xyz = augment.lower_rate(xyz, self._corpus.stretches[stretch].rate, random)
        return augment.other_sensor(xyz, random)

    def _steady_examples(self, stretch: int, random: Generator) -> Examples:
        """A gait that is carried steadily.

        Most recorded walks are from a pocket. Without these, a smooth bob at 2 Hz is
        taken for a train.
        """
        xyz = self._random_part(stretch, STEADY_WINDOWS * self._windowing.window, random)
        if len(xyz) < 2 * self._windowing.samples:  # it fell in a gap
            return Examples.empty(len(self._names))
        xyz = augment.warp(xyz, random)
        xyz = augment.carry_steadily(xyz, random)
        return Examples.alike(
            self._features(xyz).values[::STEADY_ROW_EVERY],
            mode=self._mode[stretch],
            group=self._group[stretch],
            recording=self._recording[stretch],
        )

    def _random_part(self, stretch: int, seconds: float, random: Generator) -> Array:
        whole = self._corpus.stretches[stretch]
        start = random.uniform(0, max(whole.seconds - seconds, 0))
        return on_grid(whole.part(start, seconds).samples)

    def _features(self, xyz: Array) -> Featured:
        samples = Samples(np.arange(len(xyz)) / GRID_HZ, xyz)
        return all_features(samples, self._names, self._windowing)
