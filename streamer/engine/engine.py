"""Samples of any devices in; predictions and finished legs out."""

import math
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

import numpy as np

from streamer.core.clock import Opening, Runs
from streamer.core.health import DROP_REASONS, Condition, explain
from streamer.core.legs import Legs
from streamer.core.samples import Array, Batch, Samples
from streamer.core.smoothing import Smoother
from streamer.engine.devices import DeviceTable
from streamer.engine.labelled import Adapted, Label, Labelled, Learners
from streamer.engine.results import Leg, Prediction, Status
from streamer.engine.stream import Featured, FeatureStream
from streamer.model.model import Model

STATES = {Condition.WARMING_UP: "warming up", Condition.LIVE: "live", Condition.ENDED: "stale"}
_NEW_TRACK = Opening.NEW_TRACK.value


class TrackStart(NamedTuple):
    row: int
    track: int
    t: float
    before: float | None  # the last sample of the track that it cut short, if any
    labels: list[Label]  # that were taken for that track's, and are this one's


@dataclass(slots=True)
class Output:
    """Each result comes with the number of its track, which changes when its device's clock may have."""

    predictions: list[Prediction] = field(default_factory=list)
    prediction_tracks: list[int] = field(default_factory=list)
    legs: list[Leg] = field(default_factory=list)
    leg_tracks: list[int] = field(default_factory=list)
    track_starts: list[TrackStart] = field(default_factory=list)


class Engine:
    def __init__(
        self, model: Model, capacity: int, learners: Learners | None = None, legs_only: bool = False
    ) -> None:
        description = model.description
        taxonomy, windowing = description.taxonomy, description.windowing
        self.model, self.devices = model, DeviceTable(capacity)
        self.stream = FeatureStream(description.features, windowing, capacity)
        self._smoother = Smoother(description.smoothing, taxonomy, windowing, capacity)
        self._legs = Legs(taxonomy, windowing, capacity)
        self._labelled = Labelled(description, self._smoother, capacity, learners)
        self._modes, self._families, self._legs_only = taxonomy.modes, taxonomy.families, legs_only

    def row(self, device: str) -> int:
        """The device's row, which a new device is given now."""
        known, row = device in self.devices, self.devices.row(device)
        if not known:
            self._labelled.admit(row, device, create=False)
        return row

    def push(self, batch: Batch) -> Output:
        output, admitted = Output(), self.stream.clocks.admit(batch)
        start, runs = 0, admitted.runs
        for place in (runs["opening"] >= _NEW_TRACK).nonzero()[0].tolist():
            run = runs[place]
            began = TrackStart(
                int(run["row"]), int(run["track"]), float(admitted.t[run["start"]]), None, []
            )
            if run["opening"] == Opening.ENDS_TRACK.value:
                # The old track must close between its last window and the new one's first.
                self._work_through(admitted._replace(runs=runs[start:place]), output)
                start, row, last = place, began.row, float(run["before"])
                self._add_legs(self._legs.close(row, last, self.stream.missing(row)), output)
                began = began._replace(
                    before=last, labels=list(self._labelled.end_track(row, last, began.t))
                )
            output.track_starts.append(began)
        self._work_through(admitted._replace(runs=runs[start:]) if start else admitted, output)
        return output

    def is_labelled(self, row: int) -> bool:
        return row in self._labelled

    def label(self, row: int, mode: str, t: float | None) -> tuple[float | None, int]:
        """The true mode from `t` on, or from the newest sample. Returns that time, and the track that it is in."""
        newest, track = self.stream.clocks.newest(row)
        start = newest if t is None else t
        self._labelled.admit(row, self.devices.names[row], create=True)
        self._labelled.add(
            row,
            Label(start, mode, newest, self.stream.clocks.newest_pending(row) if t is None else t),
        )
        return start if math.isfinite(start) else None, track

    def reset_learner(self, device: str) -> None:
        if device in self.devices:
            self._labelled.release(self.devices.row(device))
        if self._labelled.learners:
            self._labelled.learners.close(device, erase=True)

    def end(self, row: int) -> Output:
        """End the device's track: its open leg closes at its last sample."""
        output, last = Output(), float(self.stream.clocks.state["last"][row])
        self.stream.clocks.end(row)
        self._add_legs(self._legs.close(row, last, self.stream.missing(row)), output)
        self._labelled.end_track(row)
        return output

    def forget(self, row: int) -> Output:
        output = self.end(row)
        if row in self._labelled and self._labelled.learners:
            self._labelled.learners.close(self.devices.names[row], erase=False)
        self._labelled.release(row)
        self.stream.clocks.forget(row)
        self.devices.release(row)
        return output

    def status(self, row: int) -> Status:
        health = dict(
            zip(self.stream.health.dtype.names or (), self.stream.health[row].item(), strict=True)
        )
        return Status(
            device=self.devices.names[row],
            state=STATES.get(health["condition"], "refused"),
            reason=explain(health, self.stream.windowing.window),
            rate=float(f"{health['rate']:.4g}"),
            samples=health["received"],
            gaps=health["gaps"],
            restarts=health["restarts"],
            dropped={reason: health[reason] for reason in DROP_REASONS},
            accuracy=self._labelled.accuracy(row, self.stream.clocks.newest(row)[0])
            if row in self._labelled
            else None,
        )

    def why_nothing(self, row: int) -> str:
        return self.stream.why_nothing(row)

    def _work_through(self, admitted: Runs, output: Output) -> None:
        for featured in self.stream.features(admitted):
            self._decide(featured, output)

    def _decide(self, featured: Featured, output: Output) -> None:
        windows, evidence = featured.windows, self.model.predict(featured.values)
        adapted = self._labelled.adapt(featured, evidence) if self._labelled else None
        evidence = adapted.evidence if adapted else evidence
        decisions, probabilities, _ = self._smoother.smooth(windows, evidence)
        if adapted:
            self._labelled.score(adapted, decisions)
        if not self._legs_only:
            output.predictions += self._predictions(decisions, probabilities, adapted)
            output.prediction_tracks += windows["track"].tolist()
        self._add_legs(self._legs.extend(windows, evidence, decisions, probabilities), output)

    def _predictions(
        self, decisions: Array, probabilities: Array, adapted: Adapted | None
    ) -> list[Prediction]:
        names, modes, families = self.devices.names, self._modes, self._families
        by_mode = map(dict, map(zip, repeat(modes), probabilities.tolist()))
        predictions = [
            Prediction(names[row], t, modes[mode], sure, families[family], kin, modes[raw], each)
            for (row, t, mode, sure, family, kin, raw), each in zip(
                decisions.tolist(), by_mode, strict=True
            )
        ]
        for prediction in predictions if self._labelled.learners else ():
            prediction.base_mode = prediction.mode
        if adapted:
            for place, base in zip(adapted.places, adapted.base_modes, strict=False):
                predictions[place].base_mode = modes[base]
        return predictions

    def _add_legs(self, legs: Array, output: Output) -> None:
        for row, track, mode, start, end, confidence, coverage in legs.tolist():
            numbers = round(start, 6), round(end, 6), round(confidence, 4), round(coverage, 4)
            output.legs.append(Leg(self.devices.names[row], self._modes[mode], *numbers))
            output.leg_tracks.append(track)


def warm_up(model: Model) -> None:
    """Compile or load every kernel that the model needs, so that no live message waits for that."""
    engine, t = Engine(model, capacity=1), np.arange(0, model.description.window + 1, 0.01)
    row = engine.row("warm-up")
    engine.push(Batch.of([row], [Samples(t, np.tile([0, 0, 9.8], (len(t), 1)))]))
    engine.end(row)
