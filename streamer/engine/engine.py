"""Samples of any devices in; predictions, finished legs and holes out."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from streamer.core.bounds import all_possible
from streamer.core.clock import Opening, Runs
from streamer.core.decisions import Smoothed
from streamer.core.health import COUNTERS, DROP_REASONS, Condition, explain, hole_reason
from streamer.core.legs import Legs
from streamer.core.limits import GRID_HZ
from streamer.core.samples import Array, Batch, Samples
from streamer.core.settling import Settling
from streamer.engine.devices import DeviceTable
from streamer.engine.labelled import Adapted, LabelledDevices
from streamer.engine.labels import Label
from streamer.engine.learners import Adapter, Learners
from streamer.engine.output import Gap, Output, SetAside, TrackStart, samples_of, set_aside_of
from streamer.engine.results import Leg, ModeChange, Prediction, State, Status, UnusableSpan
from streamer.engine.snapshots import Snapshots
from streamer.engine.stream import Featured, FeatureStream, Tails
from streamer.model.model import Model

__all__ = ["Engine", "Output", "Positions", "warm_up"]

CHUNKS_AT_ONCE = 8
_STATES = {
    Condition.WARMING_UP: State.WARMING_UP,
    Condition.LIVE: State.LIVE,
    Condition.ENDED: State.STALE,
}


class Positions(NamedTuple):
    """For each of some devices, the number of its track and the time of its last used sample."""

    track: Array
    t: Array


class Engine:
    """The classifier of many devices' streams: clock, resampling, features, model, smoothing, legs.

    Each device has a row, which `row` gives. It does no I/O and reads no clock.
    With `legs_only` it spares the work of making predictions. With `sets_aside` it leaves samples
    that are out of order to the caller, who counts them. A `second_core` works out a long batch's
    next features while the model has the last.
    """

    def __init__(
        self,
        model: Model,
        capacity: int,
        learners: Learners | None = None,
        legs_only: bool = False,
        sets_aside: bool = False,
        second_core: Executor | None = None,
    ) -> None:
        description = model.description
        taxonomy = description.taxonomy
        windowing = description.windowing
        self.description = description
        self.capacity = capacity
        self._predictor = model.predictor(capacity)
        self._taxonomy = taxonomy
        self._legs_only = legs_only
        self._second_core = second_core
        self._learners = learners
        self._devices = DeviceTable(capacity)
        self._stream = FeatureStream(description.features, windowing, capacity, sets_aside)
        self._clocks = self._stream.clocks
        self._decider = description.decider(capacity)
        self._legs = Legs(taxonomy, windowing, capacity)
        self._settling = Settling(taxonomy, windowing, capacity)
        self._labelled = LabelledDevices(description, self._decider, capacity, learners)
        self._has_predicted = np.zeros(capacity, bool)
        self._forgotten_counts: Counter[str] = Counter()
        others = [*self._predictor.memory, *self._decider.memory]
        self.snapshots = Snapshots(
            self._stream, self._settling.memory, self._legs.memory, others, model
        )

    def __contains__(self, device: str) -> bool:
        return device in self._devices.rows

    def row(self, device: str) -> int:
        """The device's row, which a new device is given now. Raises DeviceLimitError."""
        row = self._devices.rows.get(device)
        if row is None:
            row = self._devices.add(device)
            self._labelled.open_stored(row, device)
        return row

    def push(self, batch: Batch) -> Output:
        whole = Output()
        for part in self.push_in_parts(batch):
            whole.add(part)
        return whole

    def push_in_parts(self, batch: Batch) -> Iterator[Output]:
        """Pauses before each new track, once all of its device's last one has been given."""
        admitted = self._clocks.admit(batch)
        set_aside = self._take_set_aside()
        runs = admitted.runs
        output = Output()
        done = 0
        for place in runs["opening"].nonzero()[0].tolist():
            row, track, _, opening, restarted, start, _, before = runs[place].item()
            first = admitted.t.item(start)
            if opening == Opening.AFTER_GAP:
                output.gaps.append(Gap(row, before, first))
                continue
            if opening == Opening.ENDS_TRACK:
                # The old track must close between its last window and the new one's first.
                self._classify(admitted._replace(runs=runs[done:place]), output)
                done = place
                self._close_track(row, before, output)
                self._labelled.change_track(row, before, first)
            output.set_aside = [one for one in set_aside if one.row == row and one.track < track]
            set_aside = [one for one in set_aside if one.row != row or one.track >= track]
            output.next_track = TrackStart(row, first, before, bool(restarted))
            self._stream.begin_track(row, first, restarted)
            yield output
            output = Output()
        if done:
            admitted = admitted._replace(runs=runs[done:])
        self._classify(admitted, output)
        output.set_aside = set_aside
        yield output

    def label(self, row: int, mode: str, t: float | None) -> None:
        """The true mode from `t` on, or from the newest sample."""
        newest = self._clocks.newest(row)
        label = Label(newest if t is None else t, mode)
        on_next_track = Label(-math.inf if t is None else t, mode)
        self._labelled.labels_of(row, self._devices.names[row]).add(label, newest, on_next_track)

    def replace_labels(self, row: int, labels: Iterable[Label], utc_offset: float) -> None:
        """They are in time order, on the device's clock."""
        self._labelled.replace_labels(row, self._devices.names[row], labels, utc_offset)

    def learner_of(self, row: int) -> Adapter | None:
        return self._labelled.learner_of(row)

    def count(self, row: int, counter: str, samples: int) -> None:
        """Count samples that the caller dealt with, as "used" or under one of DROP_REASONS."""
        self._clocks.count(row, counter, samples)

    def reset_learner(self, device: str) -> None:
        self._labelled.reset(self._devices.rows.get(device), device)

    def end(self, row: int, restart: bool = False) -> Output:
        """End the device's track. After a `restart`, whatever time comes next is believed."""
        output = Output()
        if self.has_open_track(row):
            self._close_track(row, self.last(row), output)
        if restart:
            self._stream.health["restarts"][row] += self.has_open_track(row)
            self._clocks.restart(row)
        else:
            self._clocks.end(row)
        self._labelled.end_track(row)
        output.set_aside = self._take_set_aside()
        return output

    def dismiss(self, row: int) -> list[SetAside]:
        """Set the device's pending samples aside."""
        self._clocks.dismiss(row)
        return self._take_set_aside()

    def doubt_jumps(self, rows: Array | int, before: Array | float) -> None:
        """Set aside the samples that jump ahead to a time before this, and do not follow them."""
        self._clocks.state["doubted_before"][rows] = before

    def so_far(self, rows: Array) -> Output:
        """The open legs and holes of these devices, as `end` would give them. They stay open."""
        output = Output()
        clocks = self._clocks.state
        rows = rows[(clocks["started"][rows] > 0) & (clocks["ended"][rows] == 0)]
        lasts = clocks["last"][rows]
        tails = self._stream.tails(rows, lasts)
        self._add_legs(self._legs.so_far(rows, tails.ends, tails.missing), output)
        self._add_tail_holes(rows, lasts, tails, output)
        return output

    def note_resumed(self, row: int) -> None:
        """The device has been loaded through `snapshots`."""
        self._has_predicted[row] = True
        self._labelled.follow_decider(row)
        self._settling.give_again(row)

    def forget(self, row: int) -> Output:
        """End the device's track, and free its row."""
        output = self.end(row)
        health = self._stream.health[row]
        self._forgotten_counts.update({name: int(health[name]) for name in COUNTERS})
        self._labelled.release(row, self._devices.names[row])
        self._has_predicted[row] = False
        self._settling.forget(row)
        self._clocks.forget(row)
        self._devices.release(row)
        return output

    def positions(self, rows: Array | int) -> Positions:
        clocks = self._clocks.state
        return Positions(clocks["track"][rows], clocks["last"][rows])

    def conditions(self, rows: Array | int) -> Array:
        """A number for each device that changes whenever its state or the kind of reason does."""
        return self._stream.health["condition"][rows]

    def last(self, row: int) -> float:
        """The time of the device's last used sample."""
        return self._clocks.state["last"].item(row)

    def opened(self, rows: Array | int) -> Array:
        """The first time on each device's present clock."""
        return self._clocks.state["opened"][rows]

    def newest(self, row: int) -> float:
        """The time of the newest sample, pending ones included. Between tracks, that is -inf."""
        return self._clocks.newest(row)

    def pending_of(self, row: int) -> Samples:
        return samples_of(self._clocks.pending_of(row))

    def pending_count(self, row: int) -> int:
        return self._clocks.pending_count(row)

    def counts(self, row: int) -> tuple[int, int]:
        """The device's samples that have been used, and dropped."""
        health = self._stream.health[row]
        return int(health["used"]), sum(int(health[reason]) for reason in DROP_REASONS)

    def has_open_track(self, row: int) -> bool:
        return self._clocks.newest(row) > -math.inf

    def has_predicted(self, row: int) -> bool:
        return bool(self._has_predicted[row])

    def is_labelled(self, row: int) -> bool:
        return row in self._labelled

    def totals(self) -> dict[str, int]:
        """Each of COUNTERS, over all the devices that there have been."""
        health = self._stream.health[: len(self._devices.names)]
        return {name: self._forgotten_counts[name] + int(health[name].sum()) for name in COUNTERS}

    def pending_samples(self) -> int:
        """The samples that are neither used nor dropped yet."""
        return self._clocks.pending

    def problems(self) -> list[str]:
        """What is wrong with the keeping of the learners."""
        return self._learners.problems() if self._learners else []

    def status(self, row: int) -> Status:
        record = self._stream.health[row]
        health = dict(zip(record.dtype.names, record.item(), strict=True))
        status = Status(
            device=self._devices.names[row],
            state=_STATES.get(health["condition"], State.REFUSED),
            reason=explain(health, self.description.window),
            rate=float(f"{health['rate']:.4g}"),
            samples=health["received"],
            gaps=health["gaps"],
            restarts=health["restarts"],
            dropped={reason: health[reason] for reason in DROP_REASONS},
        )
        if row in self._labelled:
            status.accuracy = self._labelled.accuracy(row, self._clocks.newest(row))
        return status

    def why_nothing(self, row: int) -> str:
        """Why a whole recording gave no prediction."""
        return self._stream.why_nothing(row)

    def _classify(self, admitted: Runs, output: Output) -> None:
        """Features come in chunks that fit the cache. The model is cheaper on more at once."""
        output.runs = admitted
        chunks = self._stream.features(admitted)
        groups = iter(lambda: list(islice(chunks, CHUNKS_AT_ONCE)), [])
        if self._second_core:
            groups = _one_ahead(groups, self._second_core)
        for group in groups:
            self._decide(Featured.joined(group), output)

    def _decide(self, featured: Featured, output: Output) -> None:
        windows = featured.windows
        evidence, of_window = self._predictor.predict(windows, featured.values)
        adapted = self._labelled.adapt(featured, evidence)
        if adapted:
            evidence = adapted.evidence
        smoothed = self._decider.smooth(windows, evidence)
        if adapted:
            self._labelled.score(adapted, smoothed.decisions)
        self._has_predicted[windows["row"]] = True
        if not self._legs_only:
            predictions = self._predictions(smoothed)
            if self._learners:
                self._add_base_modes(predictions, adapted)
            output.predictions += predictions
        self._add_holes(windows, output)
        legs = self._legs.extend(windows, of_window, smoothed.decisions, smoothed.probabilities)
        self._add_legs(legs, output)
        self._add_settled(self._settling.follow(windows, of_window, smoothed.decisions), output)

    def _predictions(self, smoothed: Smoothed) -> list[Prediction]:
        names = self._devices.names
        modes = self._taxonomy.modes
        families = self._taxonomy.families
        by_mode = map(dict, map(zip, repeat(modes), smoothed.probabilities.tolist()))
        predictions = []
        for decision, probabilities in zip(smoothed.decisions.tolist(), by_mode, strict=True):
            row, t, mode, confidence, family, family_confidence, raw = decision
            prediction = Prediction(
                names[row],
                t,
                modes[mode],
                confidence,
                families[family],
                family_confidence,
                modes[raw],
                probabilities,
            )
            predictions.append(prediction)
        return predictions

    def _add_base_modes(self, predictions: list[Prediction], adapted: Adapted | None) -> None:
        for prediction in predictions:
            prediction.base_mode = prediction.mode
        if adapted:
            for place, mode in zip(adapted.places, adapted.base_modes, strict=True):
                predictions[place].base_mode = self._taxonomy.modes[mode]

    def _take_set_aside(self) -> list[SetAside]:
        pool = self._clocks.pool
        return set_aside_of(pool.take_set_aside()) if pool.has_set_aside else []

    def _close_track(self, row: int, last: float, output: Output) -> None:
        rows = np.array([row])
        lasts = np.array([last])
        tails = self._stream.tails(rows, lasts)
        self._add_legs(self._legs.close(row, tails.ends.item(), tails.missing.item()), output)
        self._add_tail_holes(rows, lasts, tails, output)

    def _add_tail_holes(self, rows: Array, lasts: Array, tails: Tails, output: Output) -> None:
        for place in np.flatnonzero(tails.ends < lasts).tolist():
            hole = self._hole(rows[place], tails.ends[place], lasts[place], tails.faults[place])
            output.holes.append(hole)

    def _add_holes(self, windows: Array, output: Output) -> None:
        for place in windows["hole"].nonzero()[0].tolist():
            window = windows[place]
            end = window["t"] - self.description.window
            output.holes.append(
                self._hole(window["row"], end - window["hole"], end, window["fault"])
            )

    def _hole(self, row: int, start: float, end: float, fault: int) -> UnusableSpan:
        device = self._devices.names[row]
        return UnusableSpan(
            device, round(float(start), 6), round(float(end), 6), hole_reason(fault)
        )

    def _add_settled(self, settled: Array, output: Output) -> None:
        modes = self._taxonomy.modes
        for row, mode, previous, t, confidence in settled.tolist():
            before = modes[previous] if previous >= 0 else None
            change = ModeChange(self._devices.names[row], modes[mode], before, t, confidence)
            output.settled.append(change)

    def _add_legs(self, legs: Array, output: Output) -> None:
        for row, _, mode, start, end, confidence, coverage in legs.tolist():
            leg = Leg(
                device=self._devices.names[row],
                mode=self._taxonomy.modes[mode],
                start=round(start, 6),
                end=round(end, 6),
                confidence=round(confidence, 4),
                coverage=round(coverage, 4),
            )
            output.legs.append(leg)


def _one_ahead(groups: Iterator[list[Featured]], other: Executor) -> Iterator[list[Featured]]:
    coming = other.submit(next, groups, None)
    while group := coming.result():
        coming = other.submit(next, groups, None)
        yield group


def warm_up(model: Model) -> None:
    """Compile or load every kernel that the model needs, so that no live message waits for it."""
    t = np.arange(0, model.description.window + 1, 1 / GRID_HZ)
    at_rest = Samples(t, np.tile([0, 0, 9.8], (len(t), 1)))
    engine = Engine(model, capacity=1, sets_aside=True)
    row = engine.row("warm-up")
    batch = Batch.of([row, row], [at_rest, at_rest])
    all_possible(batch)
    engine.push(batch)
    engine.so_far(np.array([row]))
    engine.end(row)
