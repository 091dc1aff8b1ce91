"""Draws a classified trip: the signal, the modes and the confidence on one time axis."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MultipleLocator

from streamer.core.samples import Array
from streamer.engine.engine import Output
from streamer.engine.results import Leg
from streamer.formats.recording import Recording
from streamer.formats.wallclock import WallClock
from streamer.output.figures import check_plot_path, new_figure, style
from streamer.output.palette import colour
from streamer.output.text import duration, printable

ENVELOPE_SAMPLES = 10
COLUMNS = 2400
NO_MODE = -1
MOST_TICKS = 12
_TICKS_S = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400)
_TRANSPARENT = (1, 1, 1, 0)
# The least and the greatest magnitude of a few samples.
_ENVELOPE = np.dtype([("t", float), ("low", float), ("high", float), ("label", int)])
_PREDICTION = np.dtype(
    [
        ("t", float),
        ("raw", int),
        ("mode", int),
        ("confidence", float),
        ("family_confidence", float),
    ]
)
_NO_PREDICTION = (np.nan, NO_MODE, NO_MODE, np.nan, np.nan)


class TripPlot:
    """A picture of one recording, gathered a chunk at a time."""

    def __init__(self, path: Path, modes: Sequence[str]) -> None:
        check_plot_path(path)
        self._path = path
        self._modes = list(modes)
        self._number = {mode: number for number, mode in enumerate(modes)}
        self._envelopes: list[Array] = []
        self._predictions: list[Array] = []
        self._legs: list[Leg] = []
        self._clock: WallClock | None = None

    def add(self, chunk: Recording, output: Output) -> None:
        number = self._number
        rows = [
            (one.t, number[one.raw], number[one.mode], one.confidence, one.family_confidence)
            for one in output.predictions
        ]
        self._predictions.append(np.array(rows, _PREDICTION))
        self._legs += output.legs
        if len(chunk.t):
            self._envelopes.append(self._envelope(chunk))
            self._clock = chunk.clock

    def save(self, title: str) -> None:
        predictions = np.sort(np.concatenate(self._predictions))
        envelope = np.concatenate(self._envelopes)
        start = min(leg.start for leg in self._legs)
        end = predictions["t"][-1]
        edges = np.linspace(start, end, COLUMNS + 1)
        middles = (edges[1:] + edges[:-1]) / 2
        shown = _prediction_in_each_column(predictions, middles)
        ribbons = {"raw": shown["raw"], "smoothed": shown["mode"], "legs": self._legs_at(middles)}
        if (envelope["label"] != NO_MODE).any():
            latest = np.searchsorted(envelope["t"], middles) - 1
            ribbons["labels"] = envelope["label"][latest.clip(0)]

        with style():
            figure = new_figure(11, 5.5)
            top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=(3, 2, 2))
            top.set_title(printable(title))
            _draw_signal(top, envelope, start, end)
            self._draw_ribbons(middle, ribbons, start, end)
            _draw_confidence(bottom, middles, shown)
            self._label_time(bottom, start, end)
            patches = [Patch(color=colour(mode), label=printable(mode)) for mode in self._modes]
            figure.legend(
                handles=patches,
                loc="outside lower center",
                ncols=min(len(patches), 10),
                frameon=False,
            )
            figure.savefig(self._path)

    def _envelope(self, chunk: Recording) -> Array:
        magnitude = np.linalg.norm(chunk.xyz, axis=1)
        starts = np.arange(0, len(chunk.t), ENVELOPE_SAMPLES)
        envelope = np.empty(len(starts), _ENVELOPE)
        envelope["t"] = chunk.t[starts]
        envelope["low"] = np.minimum.reduceat(magnitude, starts)
        envelope["high"] = np.maximum.reduceat(magnitude, starts)
        if chunk.mode is None:
            envelope["label"] = NO_MODE
        else:
            envelope["label"] = [self._number.get(label, NO_MODE) for label in chunk.mode[starts]]
        return envelope

    def _legs_at(self, t: Array) -> Array:
        modes = np.full(len(t), NO_MODE)
        for leg in self._legs:
            modes[(leg.start <= t) & (t <= leg.end)] = self._number[leg.mode]
        return modes

    def _draw_ribbons(self, axes: Any, ribbons: dict[str, Array], start: float, end: float) -> None:
        colours = [to_rgba(colour(mode)) for mode in self._modes]
        palette = np.array([*colours, _TRANSPARENT])  # NO_MODE indexes the last
        for row, modes in enumerate(ribbons.values()):
            axes.imshow(
                palette[modes][None],
                extent=(start, end, row + 0.4, row - 0.4),
                aspect="auto",
                interpolation="nearest",
            )
        axes.set(
            yticks=range(len(ribbons)),
            yticklabels=list(ribbons),
            ylim=(len(ribbons) - 0.5, -0.5),
        )

    def _label_time(self, axes: Any, start: float, end: float) -> None:
        step = _tick_step(end - start)
        shift = 0.0
        if self._clock:  # ticks fall on round local times
            shift = self._clock.at(start) + (self._clock.zone_s or 0) - start
        axes.set_xlim(start, end)
        axes.xaxis.set_major_locator(MultipleLocator(step, offset=-shift % step))
        axes.xaxis.set_major_formatter(FuncFormatter(self._tick_label))

    def _tick_label(self, t: float, _position: int) -> str:
        if not self._clock:
            return duration(t)
        time_of_day = self._clock.text(t).split()[-1]
        return time_of_day[: len("HH:MM:SS")]


def _prediction_in_each_column(predictions: Array, middles: Array) -> Array:
    """The next prediction after each column's middle, unless that is over a hop away."""
    t = predictions["t"]
    hop = np.median(np.diff(t)) if len(t) > 1 else 1
    column_width = middles[1] - middles[0]
    shown = predictions[np.searchsorted(t, middles).clip(0, len(t) - 1)]
    shown[shown["t"] - middles > hop + column_width] = _NO_PREDICTION
    return shown


def _draw_signal(axes: Any, envelope: Array, start: float, end: float) -> None:
    columns = int(np.clip(len(envelope) // 2, 1, COLUMNS))
    place = np.floor((envelope["t"] - start) / (end - start) * columns)
    inside = (place >= 0) & (place < columns)
    column = place[inside].astype(int)
    low = np.full(columns, np.nan)
    high = np.full(columns, np.nan)
    np.fmin.at(low, column, envelope["low"][inside])
    np.fmax.at(high, column, envelope["high"][inside])
    axes.fill_between(np.linspace(start, end, columns), low, high, color="#345", linewidth=0.4)
    axes.set_ylabel("Acceleration (m/s²)")


def _draw_confidence(axes: Any, t: Array, predictions: Array) -> None:
    axes.plot(t, predictions["family_confidence"], color="#aab", linewidth=1, label="family")
    axes.plot(t, predictions["confidence"], color="#223", linewidth=1, label="mode")
    axes.set(ylim=(0, 1.03), ylabel="Confidence")
    axes.legend(loc="lower right", ncols=2, frameon=False)


def _tick_step(span: float) -> float:
    for step in _TICKS_S:
        if span / step <= MOST_TICKS:
            return step
    return span / 10
