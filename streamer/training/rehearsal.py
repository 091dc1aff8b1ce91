"""Training rows from stitched and augmented trips, so that features with a memory have seen changes of mode."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import signal

from streamer.core.limits import GRID_HZ
from streamer.core.modes import VEHICLE_FAMILIES
from streamer.core.samples import Array, Samples
from streamer.core.windows import Windowing
from streamer.engine.table import all_features, on_grid
from streamer.errors import StreamerError
from streamer.training import augment
from streamer.training.corpus import Corpus
from streamer.training.examples import Examples
from streamer.training.folds import Groups
from streamer.training.parallel import run_all

MOST_TRIPS, TRIPS_AN_HOUR, FEWEST_TRIPS = 1000, 200, 40
LEGS = 4
# Each mode's share of the legs' time; any other has 1. Walks also come between the legs.
LEG_SHARES = {"still": 2, "walk": 0.1, "run": 0.35, "car": 1.2, "bus": 1.2, "train": 1.3}
HAND_CHANCES = {"still": 0.75, "road": 0.2, "rail": 0.2}
STANDING = (
    0.05  # m/s² of 0.5 to 5 Hz. A vehicle below it is at rest, and the smoother's to carry through.
)
SETTLE_S = 2  # a window is learnt from this long after a change of mode
ROW_EVERY_S = 3
STEADY_WINDOWS = 4
_RIDE_BAND = signal.butter(2, [0.5, 5], "band", fs=GRID_HZ, output="sos")


class Rehearsal:
    def __init__(
        self, corpus: Corpus, groups: Groups, fold_of: Array, augmented: bool = True
    ) -> None:
        self._corpus, self._augmented = corpus, augmented
        stretches, recordings = corpus.stretches, corpus.recording_numbers()
        self._mode = np.array([corpus.modes.index(one.mode) for one in stretches])
        self._group = np.array([groups.of(one) for one in stretches])
        self._recording = np.array([recordings[one.recording] for one in stretches])
        self._fold = fold_of[self._group]
        # Within a mode, a source counts as the root of its minutes, so that no one phone is the mode.
        seconds, keys = (
            np.array([one.seconds for one in stretches]),
            list(zip(self._group, self._mode, strict=True)),
        )
        totals: Counter[tuple[int, int]] = Counter()
        for key, own in zip(keys, seconds, strict=True):
            totals[key] += own
        weight = seconds / np.sqrt([totals[key] for key in keys])
        shares = np.array([LEG_SHARES.get(mode, 1) for mode in corpus.modes])
        weight *= (shares / np.bincount(self._mode, weight))[self._mode]
        self._leg_chance = weight / np.minimum(seconds, 160)
        self._walk_chance = weight * np.array([one.mode == "walk" for one in stretches])

    def examples(self, names: Sequence[str], windowing: Windowing, seed: int) -> Examples:
        trips = int(np.clip(TRIPS_AN_HOUR * self._corpus.hours, FEWEST_TRIPS, MOST_TRIPS))
        jobs = [
            (names, windowing, np.random.default_rng([seed, number])) for number in range(trips)
        ]
        parts = run_all("Augmenting trips", self._trip_examples, jobs, threads=True)
        random, stretches = np.random.default_rng(seed), self._corpus.stretches
        long_enough = [
            n for n, one in enumerate(stretches) if one.seconds > STEADY_WINDOWS * windowing.window
        ]
        if self._augmented and (on_foot := [n for n in long_enough if self._family(n) == "foot"]):
            parts += [
                self._steady_examples(n, names, windowing, random)
                for n in random.choice(on_foot, trips * 2 // 3)
            ]
        return Examples.joined(parts)

    def _steady_examples(
        self, number: int, names: Sequence[str], windowing: Windowing, random: Generator
    ) -> Examples:
        """Most recorded walks are from a pocket. Without these, a smooth bob at 2 Hz is taken for a train."""
        xyz = self._part(number, STEADY_WINDOWS * windowing.window, random)
        if len(xyz) < 2 * windowing.samples:  # it fell in a gap
            return _no_examples(names)
        xyz = augment.carry_steadily(augment.warp(xyz, random), random)
        values = all_features(Samples(np.arange(len(xyz)) / GRID_HZ, xyz), names, windowing).values[
            ::5
        ]
        return Examples(
            values,
            *(
                np.full(len(values), of[number])
                for of in (self._mode, self._group, self._recording)
            ),
        )

    def _part(self, number: int, seconds: float, random: Generator) -> Array:
        stretch = self._corpus.stretches[number]
        return on_grid(
            stretch.part(random.uniform(0, max(stretch.seconds - seconds, 0)), seconds).samples
        )

    def _plan(self, random: Generator) -> list[tuple[int, float]]:
        """Stretches and their seconds, all of one fold, so that no row's history holds another fold."""

        def draw(chance: Array) -> int:
            return int(random.choice(len(chance), p=chance / chance.sum()))

        within = self._fold == self._fold[draw(self._leg_chance)]
        plan, walk_first = [], 0.5
        for _ in range(LEGS):
            if (self._walk_chance * within).any() and random.random() < walk_first:
                plan.append((draw(self._walk_chance * within), random.uniform(8, 40)))
            plan.append((draw(self._leg_chance * within), random.uniform(60, 260)))
            family = self._family(plan[-1][0])
            walk_first = 1 if family in VEHICLE_FAMILIES else 0.6 if family == "still" else 0.8
        return plan

    def _family(self, number: int) -> str:
        return self._corpus.taxonomy.family_of[self._corpus.stretches[number].mode]

    def _leg(self, number: int, seconds: float, random: Generator) -> tuple[Array, Array]:
        """A random part of a stretch, and each sample's power of riding before it was augmented."""
        xyz = self._part(number, seconds, random)
        if len(xyz) < GRID_HZ:
            return xyz, np.zeros(len(xyz))
        xyz = augment.warp(xyz, random) if self._augmented else xyz
        magnitude = np.linalg.norm(xyz, axis=1)
        power = signal.sosfilt(_RIDE_BAND, magnitude - magnitude[0]) ** 2
        if self._augmented:
            xyz = augment.equalise(xyz, random)
            if random.random() < HAND_CHANCES.get(self._family(number), 0):
                xyz = augment.hold_in_hand(xyz, random)
            if random.random() < 0.25:
                xyz = augment.lower_rate(xyz, self._corpus.stretches[number].rate, random)
            xyz = augment.other_sensor(xyz, random)
        return xyz, power[: len(xyz)]

    def _trip_examples(
        self, names: Sequence[str], windowing: Windowing, random: Generator
    ) -> Examples:
        plan = self._plan(random)
        legs, powers = zip(
            *(self._leg(number, seconds, random) for number, seconds in plan), strict=True
        )
        edges = np.cumsum([0, *map(len, legs)])
        try:
            windows, values = all_features(
                Samples(np.arange(edges[-1]) / GRID_HZ, np.concatenate(legs)), names, windowing
            )
        except StreamerError:  # warped to less than a window
            return _no_examples(names)
        end = (windows["t"] * GRID_HZ).round().astype(int)
        leg = np.searchsorted(edges, end) - 1
        stretch = np.array([number for number, _ in plan])[leg]
        energy = np.concatenate([[0], *powers]).cumsum()
        standing = energy[end] - energy[end - windowing.samples] < STANDING**2 * windowing.samples
        vehicle = self._corpus.taxonomy.within(*VEHICLE_FAMILIES)[self._mode[stretch]]
        # With no mode for rest, a standing vehicle has no one else's windows to be confused with.
        unclear = standing & vehicle & self._corpus.taxonomy.within("still").any()
        kept = (end - edges[leg] >= SETTLE_S * GRID_HZ) & ~unclear
        kept &= np.arange(len(end)) % max(round(ROW_EVERY_S / windowing.hop), 1) == 0
        return Examples(
            values, self._mode[stretch], self._group[stretch], self._recording[stretch]
        ).rows(kept)


def _no_examples(names: Sequence[str]) -> Examples:
    return Examples(np.empty((0, len(names)), np.float32), *np.empty((3, 0), np.int64))
