"""Test trips, streamed through the engine once for any number of models to be scored on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streamer.core.decisions import Smoothed
from streamer.core.legs import Legs
from streamer.core.modes import Taxonomy
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.engine.table import Featured, all_features
from streamer.errors import StreamerError
from streamer.training.data.corpus import Stretch
from streamer.training.data.trips import TIME_TOLERANCE_S, Trip
from streamer.training.measures import NO_PREDICTION
from streamer.training.parallel import run_all

NO_WINDOW = -1
GRACE_S = 2  # after the first window, before a trip is scored
END_TOLERANCE_S = 0.02  # a trip's last sample falls just short of its last second


class ScoredSeconds(NamedTuple):
    """The seconds of one trip that are scored, with a row for each."""

    t: Array
    truth: Array
    leg: Array
    window: Array  # the trip's latest, or NO_WINDOW


class StreamedTrip(NamedTuple):
    """One test trip's windows and features, and its truth."""

    fold: int
    legs: list[Stretch]
    featured: Featured
    seconds: ScoredSeconds


class ValidationTrips:
    """The test trips of one kind, from every fold, with their rows laid end to end.

    `windows`, `values` and `fold` have a row for each window, and `rows` gives each
    trip's. `truth` and `window` have a row for each scored second.
    """

    def __init__(
        self,
        trips: Sequence[StreamedTrip],
        taxonomy: Taxonomy,
        windowing: Windowing,
    ) -> None:
        self._taxonomy = taxonomy
        self._windowing = windowing
        self.seconds = [trip.seconds for trip in trips]
        self._legs = [trip.legs for trip in trips]

        counts = [len(trip.featured.windows) for trip in trips]
        self.windows = np.concatenate([trip.featured.windows for trip in trips])
        self.windows["track"] = np.repeat(np.arange(len(trips)) + 1, counts)
        self.values = np.concatenate([trip.featured.values for trip in trips])
        self.fold = np.repeat([trip.fold for trip in trips], counts)

        self.rows: list[slice] = []
        latest = []
        first = 0
        for seconds, count in zip(self.seconds, counts, strict=True):
            self.rows.append(slice(first, first + count))
            latest.append(np.where(seconds.window == NO_WINDOW, NO_WINDOW, seconds.window + first))
            first += count
        self.window = np.concatenate(latest)
        self.truth = np.concatenate([seconds.truth for seconds in self.seconds])

    def each_second(self, mode_of_window: Array) -> list[Array]:
        """For each trip, the latest prediction at each scored second."""
        return [
            _looked_up(mode_of_window[rows], seconds.window)
            for rows, seconds in zip(self.rows, self.seconds, strict=True)
        ]

    def by_second(self, fact: Callable[[Stretch], object]) -> Array:
        """A fact about the stretch that each scored second came from."""
        by_trip = zip(self._legs, self.seconds, strict=True)
        return np.concatenate([np.array(list(map(fact, legs)))[own.leg] for legs, own in by_trip])

    def legs(self, evidence: Array, smoothed: Smoothed) -> list[Array]:
        """For each trip, the legs that the engine would cut it into."""
        cutter = Legs(self._taxonomy, self._windowing, capacity=1)
        found = []
        for rows, seconds in zip(self.rows, self.seconds, strict=True):
            finished = cutter.extend(
                self.windows[rows],
                evidence[rows],
                smoothed.decisions[rows],
                smoothed.probabilities[rows],
            )
            found.append(np.concatenate([finished, cutter.close(0, float(seconds.t[-1]), 0.0)]))
        return found

    def each_second_of_legs(self, by_trip: list[Array]) -> list[Array]:
        """For each trip, the mode of the leg that each scored second fell in."""
        predicted = []
        for legs, seconds in zip(by_trip, self.seconds, strict=True):
            leg = np.searchsorted(legs["start"], seconds.t - TIME_TOLERANCE_S) - 1
            predicted.append(_looked_up(legs["mode"], leg))
        return predicted


def _looked_up(modes: Array, index: Array) -> Array:
    return np.where(index < 0, NO_PREDICTION, modes[index])


def stream_trips(
    trips: Sequence[tuple[int, list[Stretch]]],
    taxonomy: Taxonomy,
    names: Sequence[str],
    windowing: Windowing,
) -> ValidationTrips | None:
    """`trips` are each a fold and its legs. None if no trip has a second to score."""

    def stream(fold: int, legs: list[Stretch]) -> StreamedTrip | None:
        trip = Trip.of(legs)
        t = np.arange(np.ceil(windowing.window) + GRACE_S, trip.samples.t[-1] + END_TOLERANCE_S)
        if not len(t):
            return None
        try:
            featured = all_features(trip.samples, names, windowing)
        except StreamerError:  # no segment fills a window
            return None
        modes = np.array([taxonomy.modes.index(leg.mode) for leg in legs])
        leg = trip.leg_at(t)
        latest = np.searchsorted(featured.windows["t"], t + TIME_TOLERANCE_S) - 1
        return StreamedTrip(fold, legs, featured, ScoredSeconds(t, modes[leg], leg, latest))

    streamed = run_all("Streaming trips", stream, trips, threads=True)
    usable = [trip for trip in streamed if trip]
    return ValidationTrips(usable, taxonomy, windowing) if usable else None
