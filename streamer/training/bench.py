"""Test trips, streamed through the engine once so that any number of models can be judged on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.legs import Legs
from streamer.core.modes import Taxonomy
from streamer.core.samples import Array
from streamer.core.smoothing import Smoothed
from streamer.core.windows import Windowing
from streamer.engine.stream import Featured
from streamer.engine.table import all_features
from streamer.errors import StreamerError
from streamer.training.corpus import Stretch
from streamer.training.parallel import run_all
from streamer.training.trips import Trip


class Judged(NamedTuple):
    """One trip's seconds that count."""

    seconds: Array
    truth: Array
    leg: Array
    window: Array  # the bench's latest window at each, or -1
    windows: slice
    starts: Array  # of its legs


class Bench:
    def __init__(
        self,
        trips: Sequence[tuple[int, list[Stretch]]],
        taxonomy: Taxonomy,
        names: Sequence[str],
        windowing: Windowing,
    ) -> None:
        """`trips` are each a fold and its legs."""
        self._taxonomy, self._windowing = taxonomy, windowing
        streamed = run_all(
            "Streaming trips", self._stream, [(legs, names) for _, legs in trips], threads=True
        )
        self.trips: list[Judged] = []
        windows, values, folds, first = [], [], [], 0
        for (fold, _), found in zip(trips, streamed, strict=True):
            if found:
                judged, (own, features) = found
                own["track"], window = (
                    len(self.trips) + 1,
                    np.where(judged.window < 0, -1, judged.window + first),
                )
                self.trips.append(
                    judged._replace(window=window, windows=slice(first, first := first + len(own)))
                )
                windows.append(own)
                values.append(features)
                folds.append(np.full(len(own), fold))
        if self.trips:
            self.windows, self.values, self.fold = (
                np.concatenate(windows),
                np.concatenate(values),
                np.concatenate(folds),
            )
            self.truth = np.concatenate([trip.truth for trip in self.trips])
            self.window = np.concatenate([trip.window for trip in self.trips])

    def _stream(self, legs: list[Stretch], names: Sequence[str]) -> tuple[Judged, Featured] | None:
        trip = Trip.of(legs)
        try:
            featured = all_features(trip.samples, names, self._windowing)
        except StreamerError:  # no stretch between its gaps fills a window
            return None
        seconds = np.arange(np.ceil(self._windowing.window) + 2, trip.samples.t[-1] + 0.02)
        leg, modes = (
            trip.leg_at(seconds),
            np.array([self._taxonomy.modes.index(leg.mode) for leg in legs]),
        )
        latest = np.searchsorted(featured.windows["t"], seconds + 1e-6) - 1
        return (
            (Judged(seconds, modes[leg], leg, latest, slice(0), trip.starts), featured)
            if len(seconds)
            else None
        )

    def each_second(self, of_windows: Array) -> list[Array]:
        """For each trip, the latest answer at each judged second; -1 before the first."""
        return [np.where(trip.window < 0, -1, of_windows[trip.window]) for trip in self.trips]

    def with_hindsight(self, evidence: Array, smoothed: Smoothed) -> list[Array]:
        """For each trip, the mode of the leg that each judged second fell in."""
        cutter, answers = Legs(self._taxonomy, self._windowing, capacity=1), []
        for trip in self.trips:
            own = [
                part[trip.windows]
                for part in (self.windows, evidence, smoothed.decisions, smoothed.probabilities)
            ]
            legs = np.concatenate(
                [cutter.extend(*own), cutter.close(0, float(trip.seconds[-1]), 0.0)]
            )
            inside = np.searchsorted(legs["start"], trip.seconds - 1e-6) - 1
            answers.append(np.where(inside < 0, -1, legs["mode"][inside]))
        return answers
