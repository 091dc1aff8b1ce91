"""Samples of any devices in; predictions and finished legs out."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from streamer.core.clock import Opening, Runs
from streamer.core.decisions import Smoothed
from streamer.core.health import COUNTERS, DROP_REASONS, Condition, explain
from streamer.core.legs import Legs
from streamer.core.limits import GRID_HZ
from streamer.core.samples import Array, Batch, Samples
from streamer.engine.devices import DeviceTable
from streamer.engine.labelled import Adapted, LabelledDevices
from streamer.engine.labels import Label
from streamer.engine.learners import Learners
from streamer.engine.results import Leg, Prediction, State, Status, UnusableSpan
from streamer.engine.stream import Featured, FeatureStream
from streamer.model.model import Model

CHUNKS_AT_ONCE = 8
_STATES = {
    Condition.WARMING_UP: State.WARMING_UP,
    Condition.LIVE: State.LIVE,
    Condition.ENDED: State.STALE,
}


class TrackStart(NamedTuple):
    """The first sample of a new track."""

    row: int
    track: int
    t: float
    before: float | None  # the last sample of the track that it cut short, if any
    labels: list[Label]  # that were taken for that track's, and are this one's


class Positions(NamedTuple):
    """For each of some devices, the number of its track and the time of its last used sample."""

    track: Array
    t: Array


@dataclass(slots=True)
class Output:
    """What a batch gave. Each result comes with the number of its track."""

    predictions: list[Prediction] = field(default_factory=list)
    prediction_tracks: list[int] = field(default_factory=list)
    legs: list[Leg] = field(default_factory=list)
    leg_tracks: list[int] = field(default_factory=list)
    holes: list[UnusableSpan] = field(default_factory=list)
    hole_tracks: list[int] = field(default_factory=list)
    track_starts: list[TrackStart] = field(default_factory=list)


class Engine:
    """The classifier of many devices' streams: clock, resampling, features, model, smoothing, legs.

    Each device has a row, which `row` gives. It does no I/O and reads no clock.
    With `legs_only` it spares the work of making predictions.
    """

    def __init__(
        self,
        model: Model,
        capacity: int,
        learners: Learners | None = None,
        legs_only: bool = False,
    ) -> None:
        description = model.description
        taxonomy = description.taxonomy
        windowing = description.windowing
        self.description = description
        self.capacity = capacity
        self._predictor = model.predictor(capacity)
        self._taxonomy = taxonomy
        self._legs_only = legs_only
        self._learners = learners
        self._devices = DeviceTable(capacity)
        self._stream = FeatureStream(description.features, windowing, capacity)
        self._clocks = self._stream.clocks
        self._decider = description.decider(capacity)
        self._legs = Legs(taxonomy, windowing, capacity)
        self._labelled = LabelledDevices(description, self._decider, capacity, learners)
        self._has_predicted = np.zeros(capacity, bool)
        self._forgotten_counts: Counter[str] = Counter()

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
        output = Output()
        admitted = self._clocks.admit(batch)
        runs = admitted.runs
        done = 0
        for place in (runs["opening"] >= Opening.NEW_TRACK.value).nonzero()[0].tolist():
            run = runs[place]
            row = int(run["row"])
            first = float(admitted.t[run["start"]])
            last = None
            labels = []
            if run["opening"] == Opening.ENDS_TRACK.value:
                # The old track must close between its last window and the new one's first.
                self._classify(admitted._replace(runs=runs[done:place]), output)
                done = place
                last = float(run["before"])
                self._close_leg(row, last, output)
                labels = self._labelled.change_track(row, last, first)
            output.track_starts.append(TrackStart(row, int(run["track"]), first, last, labels))
        if done:
            admitted = admitted._replace(runs=runs[done:])
        self._classify(admitted, output)
        return output

    def label(self, row: int, mode: str, t: float | None) -> tuple[float | None, int]:
        """The true mode from `t` on, or from the newest sample. Gives that time, and its track."""
        newest, track = self._clocks.newest(row)
        if t is None:
            label = Label(newest, mode, newest, self._clocks.newest_pending(row))
        else:
            label = Label(t, mode, newest, t)
        self._labelled.add_label(row, self._devices.names[row], label)
        start = label.start if math.isfinite(label.start) else None
        return start, track

    def count_dropped(self, row: int, reason: str, samples: int) -> None:
        """Count samples that the caller dropped, under one of DROP_REASONS."""
        self._clocks.count_dropped(row, reason, samples)

    def reset_learner(self, device: str) -> None:
        self._labelled.reset(self._devices.rows.get(device), device)

    def end(self, row: int) -> Output:
        """End the device's track: its open leg closes at its last sample."""
        output = Output()
        last = float(self._clocks.state["last"][row])
        self._clocks.end(row)
        self._close_leg(row, last, output)
        self._labelled.end_track(row)
        return output

    def forget(self, row: int) -> Output:
        """End the device's track, and free its row."""
        output = self.end(row)
        health = self._stream.health[row]
        self._forgotten_counts.update({name: int(health[name]) for name in COUNTERS})
        self._labelled.release(row, self._devices.names[row])
        self._has_predicted[row] = False
        self._clocks.forget(row)
        self._devices.release(row)
        return output

    def positions(self, rows: Array | int) -> Positions:
        clocks = self._clocks.state
        return Positions(clocks["track"][rows], clocks["last"][rows])

    def conditions(self, rows: Array | int) -> Array:
        """A number for each device that changes whenever its state or the kind of reason does."""
        return self._stream.health["condition"][rows]

    def may_restart(self, rows: Array) -> Array:
        """Those of the rows whose pending samples may yet prove to begin a new track."""
        return self._clocks.may_restart(rows)

    def has_open_track(self, row: int) -> bool:
        newest, _ = self._clocks.newest(row)
        return newest > -math.inf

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
            newest, _ = self._clocks.newest(row)
            status.accuracy = self._labelled.accuracy(row, newest)
        return status

    def why_nothing(self, row: int) -> str:
        """Why a whole recording gave no prediction."""
        return self._stream.why_nothing(row)

    def _classify(self, admitted: Runs, output: Output) -> None:
        """Features come in chunks that fit the cache. The model is cheaper on more at once."""
        chunks = self._stream.features(admitted)
        while some := list(islice(chunks, CHUNKS_AT_ONCE)):
            self._decide(Featured.joined(some), output)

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
            output.prediction_tracks += windows["track"].tolist()
        legs = self._legs.extend(windows, of_window, smoothed.decisions, smoothed.probabilities)
        self._add_legs(legs, output)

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

    def _close_leg(self, row: int, last: float, output: Output) -> None:
        self._add_legs(self._legs.close(row, last, self._stream.missing(row)), output)

    def _add_legs(self, legs: Array, output: Output) -> None:
        for row, track, mode, start, end, confidence, coverage in legs.tolist():
            leg = Leg(
                device=self._devices.names[row],
                mode=self._taxonomy.modes[mode],
                start=round(start, 6),
                end=round(end, 6),
                confidence=round(confidence, 4),
                coverage=round(coverage, 4),
            )
            output.legs.append(leg)
            output.leg_tracks.append(track)


def warm_up(model: Model) -> None:
    """Compile or load every kernel that the model needs, so that no live message waits for it."""
    t = np.arange(0, model.description.window + 1, 1 / GRID_HZ)
    at_rest = Samples(t, np.tile([0, 0, 9.8], (len(t), 1)))
    engine = Engine(model, capacity=1)
    row = engine.row("warm-up")
    engine.push(Batch.of([row], [at_rest]))
    engine.end(row)
