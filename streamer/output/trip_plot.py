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
_TICKS_S = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400)


class TripPlot:
    def __init__(self, path: Path, modes: Sequence[str]) -> None:
        check_plot_path(path)
        self._path, self._modes = path, list(modes)
        self._envelope: list[Array] = []  # rows of time, least and greatest magnitude, and label
        self._answers: list[tuple[float, int, int, float, float]] = []
        self._legs: list[Leg] = []
        self._clock: WallClock | None = None

    def add(self, chunk: Recording, output: Output) -> None:
        number, every = self._modes.index, slice(None, None, ENVELOPE_SAMPLES)
        self._answers += [
            (p.t, number(p.raw), number(p.mode), p.confidence, p.family_confidence)
            for p in output.predictions
        ]
        self._legs += output.legs
        if len(chunk.t):
            size, starts = np.linalg.norm(chunk.xyz, axis=1), np.arange(len(chunk.t))[every]
            labels = [""] * len(starts) if chunk.mode is None else chunk.mode[every]
            known = [number(label) if label in self._modes else -1 for label in labels]
            extremes = np.minimum.reduceat(size, starts), np.maximum.reduceat(size, starts)
            self._envelope.append(np.column_stack([chunk.t[every], *extremes, known]))
            self._clock = chunk.clock

    def save(self, title: str) -> None:
        t, raw, mode, confidence, family_confidence = np.array(sorted(self._answers)).T
        envelope = np.concatenate(self._envelope)
        edges = np.linspace(min(leg.start for leg in self._legs), t[-1], COLUMNS + 1)
        middles, hop = (edges[1:] + edges[:-1]) / 2, np.median(np.diff(t)) if len(t) > 1 else 1
        answer = np.searchsorted(t, middles).clip(0, len(t) - 1)
        answered, legs = t[answer] - middles <= hop + edges[1] - edges[0], np.full(COLUMNS, -1)
        for leg in self._legs:
            legs[(leg.start <= middles) & (middles <= leg.end)] = self._modes.index(leg.mode)
        ribbons = {
            "raw": np.where(answered, raw[answer], -1),
            "smoothed": np.where(answered, mode[answer], -1),
            "legs": legs,
        }
        if (envelope[:, 3] >= 0).any():
            ribbons["labels"] = envelope[(np.searchsorted(envelope[:, 0], middles) - 1).clip(0), 3]
        with style():
            figure = new_figure(11, 5.5)
            signal, modes, sure = figure.subplots(3, sharex=True, height_ratios=(3, 2, 2))
            self._draw_signal(signal, envelope, edges)
            signal.set(title=printable(title), ylabel="Acceleration (m/s²)")
            self._draw_ribbons(modes, ribbons, edges)
            for values, name, shade in (
                (family_confidence, "family", "#aab"),
                (confidence, "mode", "#223"),
            ):
                sure.plot(
                    middles,
                    np.where(answered, values[answer], np.nan),
                    color=shade,
                    linewidth=1,
                    label=name,
                )
            sure.set(ylim=(0, 1.03), xlim=(edges[0], edges[-1]), ylabel="Confidence")
            sure.legend(loc="lower right", ncols=2, frameon=False)
            self._label_time(sure, edges)
            patches = [Patch(color=colour(name), label=printable(name)) for name in self._modes]
            figure.legend(
                handles=patches,
                loc="outside lower center",
                ncols=min(len(patches), 10),
                frameon=False,
            )
            figure.savefig(self._path)

    def _draw_signal(self, axes: Any, envelope: Array, edges: Array) -> None:
        columns = int(np.clip(len(envelope) // 2, 1, COLUMNS))
        place = np.floor((envelope[:, 0] - edges[0]) / (edges[-1] - edges[0]) * columns)
        inside, low, high = (
            (place >= 0) & (place < columns),
            np.full(columns, np.nan),
            np.full(columns, np.nan),
        )
        np.fmin.at(low, place[inside].astype(int), envelope[inside, 1])
        np.fmax.at(high, place[inside].astype(int), envelope[inside, 2])
        axes.fill_between(
            np.linspace(edges[0], edges[-1], columns), low, high, color="#345", linewidth=0.4
        )

    def _draw_ribbons(self, axes: Any, ribbons: dict[str, Array], edges: Array) -> None:
        palette = np.array([*(to_rgba(colour(name)) for name in self._modes), (1, 1, 1, 0)])
        for row, numbers in enumerate(ribbons.values()):
            extent = edges[0], edges[-1], row + 0.4, row - 0.4
            axes.imshow(
                palette[numbers.astype(int)][None],
                extent=extent,
                aspect="auto",
                interpolation="nearest",
            )
        axes.set(
            yticks=range(len(ribbons)), yticklabels=list(ribbons), ylim=(len(ribbons) - 0.5, -0.5)
        )

    def _label_time(self, axes: Any, edges: Array) -> None:
        clock, span = self._clock, edges[-1] - edges[0]
        step = next((step for step in _TICKS_S if span / step <= 12), span / 10)
        shift = clock.at(edges[0]) + (clock.zone_s or 0) - edges[0] if clock else 0
        axes.xaxis.set_major_locator(MultipleLocator(step, offset=-shift % step))
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda t, _: clock.text(t).split()[-1][:8] if clock else duration(t))
        )
