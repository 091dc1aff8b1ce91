"""Draws confusion matrices."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streamer.output.figures import new_figure, style
from streamer.training.evaluate.scores import ModelScores
from streamer.training.measures import ModeScores

FEW_MODELS = 3  # with more, only the windows are drawn
LEAST_WRITTEN_SHARE = 0.005
DARK_SHARE = 0.55


def plot_confusions(path: Path, results: Sequence[ModelScores], modes: Sequence[str]) -> None:
    """For each model, what each true mode was taken for, on windows and on trips."""
    few = len(results) <= FEW_MODELS
    panels = []
    for result in results:
        name = f"{result.features}, {result.classifier}"
        panels.append((f"{name}: windows", [scores.windows for scores in result.scores]))
        trips = [scores.trips.modes for scores in result.scores if scores.trips]
        if few and trips:
            panels.append((f"{name}: trips", trips))
    across = 2 if few else 3
    down = math.ceil(len(panels) / across)
    inches = 1.5 + 0.4 * len(modes)
    with style():
        figure = new_figure(across * inches, down * inches)
        for place, (title, splits) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, place)
            axes.set(title=title, xlabel="Predicted", ylabel="True")
            _draw_matrix(axes, splits, modes)
        figure.savefig(path)


def _draw_matrix(axes: Any, splits: list[ModeScores], modes: Sequence[str]) -> None:
    counts = np.sum([scores.confusion for scores in splits], axis=0)
    totals = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shares = counts[:, : len(modes)] / totals
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(modes)), modes)
    axes.set_yticks(range(len(modes)), modes)
    for (row, column), share in np.ndenumerate(shares):
        if share >= LEAST_WRITTEN_SHARE:
            ink = "white" if share > DARK_SHARE else "black"
            axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=ink)
