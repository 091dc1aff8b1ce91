"""Samples of any devices in; predictions and finished legs out."""

from dataclasses import dataclass, field

import numpy as np

from streamer.core.clock import Opening
from streamer.core.health import DROP_REASONS, Condition, explain
from streamer.core.legs import Legs
from streamer.core.samples import Array, Batch, Samples
from streamer.core.smoothing import Smoother
from streamer.engine.devices import DeviceTable
from streamer.engine.results import Leg, Prediction, Status
from streamer.engine.stream import Featured, FeatureStream
from streamer.model.model import Model

STATES = {Condition.WARMING_UP: "warming up", Condition.LIVE: "live", Condition.ENDED: "stale"}


@dataclass(slots=True)
class Output:
    """Each result comes with the number of its trip, which changes when its device's clock may have."""

    predictions: list[Prediction] = field(default_factory=list)
    prediction_trips: list[int] = field(default_factory=list)
    legs: list[Leg] = field(default_factory=list)
    leg_trips: list[int] = field(default_factory=list)


class Engine:
    def __init__(self, model: Model, capacity: int) -> None:
        description = model.description
        self.model = model
        self.devices = DeviceTable(capacity)
        self.stream = FeatureStream(description.features, description.windowing, capacity)
        self._smoother = Smoother(
            description.smoothing, description.taxonomy, description.windowing, capacity
        )
        self._legs = Legs(description.smoothing, description.taxonomy, description.windowing, capacity)
        self._modes, self._families = description.modes, description.taxonomy.families

    def push(self, batch: Batch) -> Output:
        output, admitted = Output(), self.stream.clocks.admit(batch)
        # A trip's legs must close between its last window and the next trip's first.
        start, runs = 0, admitted.runs
        for end in [*np.flatnonzero(runs["opening"] == Opening.ENDS_TRIP.value).tolist(), len(runs)]:
            for featured in self.stream.features(admitted._replace(runs=runs[start:end])):
                self._decide(featured, output)
            if end < len(runs):
                self._add_legs(self._legs.close(runs[end]["row"], runs[end]["before"]), output)
            start = end
        return output

    def end(self, row: int) -> Output:
        """End the device's trip: its open leg closes at its last sample."""
        output = Output()
        self.stream.clocks.end(row)
        self._add_legs(self._legs.close(row, self.stream.clocks.state["last"][row]), output)
        return output

    def forget(self, row: int) -> Output:
        output = self.end(row)
        self.stream.clocks.forget(row)
        self.devices.release(row)
        return output

    def status(self, row: int) -> Status:
        health = self.stream.health[row]
        condition = Condition(health["condition"])
        return Status(
            device=self.devices.names[row],
            state=STATES.get(condition, "refused"),
            reason=explain(health, self.stream.windowing.window),
            rate=float(f"{health['rate']:.4g}"),
            samples=int(health["received"]),
            gaps=int(health["gaps"]),
            restarts=int(health["restarts"]),
            dropped={reason: int(health[reason]) for reason in DROP_REASONS},
        )

    def _decide(self, featured: Featured, output: Output) -> None:
        windows, evidence = featured.windows, self.model.predict(featured.values)
        decisions, probabilities = self._smoother.smooth(windows, evidence)
        names, modes, families = self.devices.names, self._modes, self._families
        output.predictions += [
            Prediction(
                names[row],
                t,
                modes[mode],
                sure,
                families[family],
                family_sure,
                modes[raw],
                dict(zip(modes, each)),  # noqa: B905
            )
            for (row, t, mode, sure, family, family_sure, raw), each in zip(
                decisions.tolist(), probabilities.tolist(), strict=True
            )
        ]
        output.prediction_trips += windows["trip"].tolist()
        self._add_legs(self._legs.extend(windows, evidence, decisions, probabilities), output)

    def _add_legs(self, legs: Array, output: Output) -> None:
        for row, trip, mode, start, end, confidence, coverage in legs.tolist():
            times = round(start, 6), round(end, 6)
            output.legs.append(
                Leg(
                    self.devices.names[row],
                    self._modes[mode],
                    *times,
                    round(confidence, 4),
                    round(coverage, 4),
                )
            )
            output.leg_trips.append(trip)


def warm_up(model: Model) -> None:
    """Compile or load every kernel that the model needs, so that no live message waits for that."""
    engine, t = Engine(model, capacity=1), np.arange(0, model.description.window + 1, 0.01)
    row = engine.devices.row("warm-up")
    engine.push(Batch.of([row], [Samples(t, np.tile(np.float32([0, 0, 9.8]), (len(t), 1)))]))
    engine.end(row)
