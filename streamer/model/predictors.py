"""Runs a model's graph on the windows of many devices, keeping any state that it has."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from streamer.core.samples import Array
from streamer.model import graph_names as names


class Evidence(NamedTuple):
    """Each mode's probability for each window."""

    probabilities: Array
    of_window: Array  # by the window alone, to which a standing vehicle is at rest


class Predictor(Protocol):
    """A graph at work for some devices."""

    @property
    def memory(self) -> list[Array]:
        """The arrays, a row a device, that hold all that it remembers."""
        ...

    def predict(self, windows: Array, values: Array) -> Evidence:
        """`windows` have a row and a track, and each device's are in time order."""
        ...


class WindowPredictor:
    """The predictor for a graph that judges each window alone."""

    def __init__(self, session: Any) -> None:
        self._session = session
        self._input = session.get_inputs()[0].name
        self.memory: list[Array] = []

    def predict(self, windows: Array, values: Array) -> Evidence:
        (probabilities,) = self._session.run([names.PROBABILITIES], {self._input: values})
        return Evidence(probabilities, probabilities)


class RecurrentPredictor:
    """The predictor for a recurrent graph. A device's state starts at zero with each track."""

    _OUTPUTS = (names.PROBABILITIES, names.WINDOW_PROBABILITIES, names.NEXT_STATE)

    def __init__(self, session: Any, capacity: int, modes: int) -> None:
        shapes = {given.name: given.shape for given in session.get_inputs()}
        self._session = session
        self._modes = modes
        self._states = np.zeros((capacity, shapes[names.STATE][-1]), np.float32)
        self._tracks = np.zeros(capacity, np.int64)
        self.memory = [self._states, self._tracks]

    def predict(self, windows: Array, values: Array) -> Evidence:
        rows = windows["row"]
        tracks = windows["track"]
        if len(set(rows.tolist())) < len(rows):
            return self._predict_backlogs(rows, tracks, values)
        probabilities, of_window, states = self._run(values[None], self._state_of(rows, tracks))
        self._states[rows] = states[0]
        self._tracks[rows] = tracks
        return Evidence(probabilities[0], of_window[0])

    def _predict_backlogs(self, rows: Array, tracks: Array, values: Array) -> Evidence:
        """Some device has several windows. Sequences of one length share a call."""
        order = np.argsort(rows, kind="stable")
        begins = np.ones(len(order), bool)
        begins[1:] = (np.diff(rows[order]) != 0) | (np.diff(tracks[order]) != 0)
        starts = np.flatnonzero(begins)
        lengths = np.diff(starts, append=len(order))
        rows = rows[order[starts]]
        tracks = tracks[order[starts]]
        states = self._state_of(rows, tracks)
        shape = len(values), self._modes
        evidence = Evidence(np.empty(shape, np.float32), np.empty(shape, np.float32))
        for length in set(lengths.tolist()):
            alike = lengths == length
            places = order[starts[alike] + np.arange(length)[:, None]]
            probabilities, of_window, next_states = self._run(values[places], states[alike])
            evidence.probabilities[places] = probabilities
            evidence.of_window[places] = of_window
            states[alike] = next_states[0]
        self._states[rows] = states  # where a row repeats, its last track is what stays
        self._tracks[rows] = tracks
        return evidence

    def _state_of(self, rows: Array, tracks: Array) -> Array:
        states = self._states.take(rows, axis=0)
        for place in (self._tracks[rows] != tracks).nonzero()[0].tolist():
            states[place] = 0
        return states

    def _run(self, values: Array, states: Array) -> list[Array]:
        return self._session.run(self._OUTPUTS, {names.FEATURES: values, names.STATE: states[None]})
