"""The Python interface."""

from collections.abc import Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from streamer.core.limits import MAX_DEVICES
from streamer.core.samples import Batch, Samples
from streamer.core.windows import Windowing
from streamer.engine.engine import Engine
from streamer.engine.results import Leg, Prediction, Status
from streamer.engine.table import FeatureTable, all_features
from streamer.errors import StreamerError
from streamer.features.catalogue import resolve
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.model.model import Model

__all__ = ["Classifier", "FeatureTable", "Leg", "Prediction", "Recording", "extract", "read"]


class Classifier:
    """A classifier of any number of devices' streams. Use it from one thread at a time.

    >>> import numpy as np
    >>> t = np.arange(700) / 100
    >>> xyz = np.random.default_rng(0).normal([0, 0, 9.81], 0.01, (700, 3))
    >>> [(p.t, p.mode) for p in Classifier().push("desk", t, xyz)]
    [(5.0, 'still'), (6.0, 'still'), (7.0, 'still')]
    """

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        *,
        learn: bool = False,
        max_devices: int = MAX_DEVICES,
    ) -> None:
        """With `learn`, each device's labels teach a learner that lasts as long as this object."""
        loaded = Model.load(None if model is None else Path(model))
        learners = None
        if learn:
            from streamer.learning.learner import InMemory

            learners = InMemory(loaded.description)
        self._engine = Engine(loaded, max_devices, learners)
        self._legs: dict[str, list[Leg]] = {}

    @property
    def modes(self) -> tuple[str, ...]:
        return self._engine.description.modes

    def push(self, device: str, t: ArrayLike, xyz: ArrayLike) -> list[Prediction]:
        """Add samples (seconds; m/s² with gravity). Gives a prediction for each window they end."""
        predictions = []
        for samples in _samples(t, xyz).chunks():
            output = self._engine.push(Batch.of([self._engine.row(device)], [samples]))
            predictions += output.predictions
            if output.legs:
                self._legs.setdefault(device, []).extend(output.legs)
        return predictions

    def label(self, device: str, mode: str | None, t: float | None = None) -> None:
        """The true mode from `t` on, or from the newest sample. None ends the label."""
        self._engine.label(self._engine.row(device), str(mode or "").strip().lower(), t)

    def legs(self, device: str) -> list[Leg]:
        """The device's legs that have finished since the last call."""
        return self._legs.pop(device, [])

    def status(self, device: str) -> Status:
        """Whether the device gives predictions and, if not, why; also its rate and its losses."""
        if device not in self._engine:
            raise StreamerError(f"there is no device {device!r}: push its samples first")
        return self._engine.status(self._engine.row(device))

    def finish(self, device: str) -> list[Leg]:
        """End the device's stream and forget the device. Returns its remaining legs."""
        if device not in self._engine:
            return []
        output = self._engine.forget(self._engine.row(device))
        return self.legs(device) + output.legs


def extract(
    t: ArrayLike,
    xyz: ArrayLike,
    feature_set: str | Sequence[str] = "ALL",
    window: float = 5.0,
    hop: float = 1.0,
) -> FeatureTable:
    """The features of each window of one recording. `feature_set` names a set, or lists them."""
    names = resolve(feature_set)
    windows, values = all_features(_samples(t, xyz), names, Windowing(window, hop))
    return FeatureTable(windows["t"].copy(), names, values)


def read(
    path: str | PathLike[str],
    *,
    unit: str | float | None = None,
    time_unit: str | None = None,
    rate: float | None = None,
    columns: str | Sequence[str | int] | None = None,
    day_first: bool | None = None,
    start: str | datetime | None = None,
    only: str | int | None = None,
) -> Recording:
    """Read a whole recording, in seconds and m/s². The options say what the file does not."""
    from streamer.inputs.paths import read_recording

    hints = Hints.parse(unit, time_unit, rate, columns, day_first, start, only)
    return read_recording(Path(path), hints)


def _samples(t: ArrayLike, xyz: ArrayLike) -> Samples:
    try:
        with np.errstate(over="ignore"):  # the engine drops and counts what overflows
            times = np.asarray(t)
            axes = np.asarray(xyz, np.float32)
        if times.dtype.kind in "mM":
            times = (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
        times = np.asarray(times, np.float64)
    except (TypeError, ValueError) as error:
        raise StreamerError(f"t and xyz must be arrays of numbers: {error}") from None
    is_empty = times.size == 0 and axes.size == 0
    if times.ndim != 1 or not (is_empty or axes.shape == (len(times), 3)):
        raise StreamerError(
            f"t must have shape (n,) and xyz (n, 3), not {times.shape} and {axes.shape}"
        )
    return Samples(times, axes)
