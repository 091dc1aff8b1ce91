"""What a lower sample rate costs, and how often `change` fires: python -m benchmarks.rates CORPUS

The shipped model has seen the project's corpus, so on that only the differences mean anything.
"""

import sys
from itertools import groupby, islice
from pathlib import Path

import numpy as np
from scipy import signal
from sklearn.metrics import f1_score

from streamer.core.limits import MAX_GAP_S
from streamer.core.samples import Batch
from streamer.engine.engine import Engine
from streamer.model.model import Model
from streamer.training.data.corpus import load_corpus
from streamer.training.data.trips import Stitcher, Trip

RATES = (100, 50, 40, 25, 20, 16, 12.5)
FAST_HZ = 95
SEED = 3
MOST_TRIPS = 30
GRACE_S = 15  # after a leg, in which a change to its mode still counts as found


def classified(model, legs):
    trip = Trip.of(legs)
    engine = Engine(model, capacity=1)
    return trip, engine.push(Batch.of([engine.row("trip")], [trip.samples]))


def at_rate(stretch, rate, is_filtered):
    """The filter is a second-order low-pass at 0.42 of the rate, like a sensor chip's."""
    t, xyz = stretch.samples
    if is_filtered:
        low_pass = signal.butter(2, 0.42 * rate, fs=stretch.rate)
        xyz = signal.lfilter(*low_pass, xyz - xyz[0], axis=0) + xyz[0]
    slow = np.arange(0, t[-1], 1 / rate)
    after = np.searchsorted(t, slow, "right")
    slow = slow[t[after] - t[after - 1] <= MAX_GAP_S]
    values = np.column_stack([np.interp(slow, t, axis) for axis in xyz.T])
    return stretch.with_samples(slow - slow[0], values.astype(np.float32))


def macro_f1(model, trips):
    truth = []
    said = []
    for legs in trips:
        trip, output = classified(model, legs)
        predictions = list(output.predictions)
        places = trip.leg_at(np.array([one.t for one in predictions]))
        truth += [legs[place].mode for place in places]
        said += [one.mode for one in predictions]
    return f1_score(truth, said, average="macro")


def print_rates(model, trips):
    full = macro_f1(model, trips)
    print(f"{described(trips)}\n| Rate | Unfiltered | Filtered |\n|---|---|---|")
    for rate in RATES:
        row = f"| {rate} Hz |"
        for is_filtered in False, True:
            slow = [[at_rate(leg, rate, is_filtered) for leg in legs] for legs in trips]
            row += f" {macro_f1(model, slow) - full:+.3f} |"
        print(row, flush=True)


def print_changes(model, trips):
    sent = {"mode": 0, "change": 0}
    delays = {"mode": [], "change": []}
    real = 0
    for legs in trips:
        trip, output = classified(model, legs)
        truth = switches(zip(trip.starts, [leg.mode for leg in legs], strict=True))
        ends = [start for start, _ in truth[1:]] + [np.inf]
        real += len(truth)
        for topic, results in ("mode", output.predictions), ("change", output.settled):
            said = switches((one.t, one.mode) for one in results)
            sent[topic] += len(said)
            for (start, mode), end in zip(truth, ends, strict=True):
                hits = [t for t, own in said if own == mode and start < t <= end + GRACE_S]
                delays[topic] += [t - start for t in hits[:1]]
    print(f"{described(trips)}, {real} real changes")
    print("| Topic | Sent for each | Found | Needless | Median delay | Nine in ten |")
    for topic, count in sent.items():
        found = len(delays[topic])
        median, most = np.percentile(delays[topic], [50, 90])
        shares = f"{count / real:.2f} | {found / real:.0%} | {count - found}"
        print(f"| {topic} | {shares} | {median:.0f} s | {most:.0f} s |", flush=True)


def switches(timed_modes):
    return [next(same) for _, same in groupby(timed_modes, key=lambda pair: pair[1])]


def described(trips):
    legs = [leg for legs in trips for leg in legs]
    hours = sum(leg.seconds for leg in legs) / 3600
    return f"{len(trips)} trips, {hours:.1f} hours, {len({leg.source for leg in legs})} sources"


def main():
    model = Model.load()
    taxonomy = model.description.taxonomy
    stretches = load_corpus(Path(sys.argv[1]), [], model.description.windowing).stretches
    usual = Stitcher([one for one in stretches if one.rate >= 19.5], taxonomy, SEED)
    print_changes(model, list(islice(usual.rough(), MOST_TRIPS)))
    fast = Stitcher([one for one in stretches if one.rate >= FAST_HZ], taxonomy, SEED)
    print_rates(model, list(islice(fast.five_legs(), MOST_TRIPS)))


if __name__ == "__main__":
    main()
