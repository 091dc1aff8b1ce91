"""The figures of the report."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from streamer.core.samples import Array
from streamer.output.figures import new_figure
from streamer.output.palette import colour
from streamer.training.data.examples import Examples

WIDTH_INCHES = 11
VIOLINS_ACROSS = 3
LONG_TAIL = 10  # times the median; a feature that reaches it is drawn on a log scale


def correlation_maps(correlations: dict[str, Array], signals: list[str]) -> Figure:
    """A heat map for each method, with the features in blocks by their signal."""
    figure = new_figure(WIDTH_INCHES, 5.2)
    blocks = list(dict.fromkeys(signals))
    order = np.argsort([blocks.index(signal) for signal in signals], kind="stable")
    sizes = np.array([signals.count(block) for block in blocks])
    ends = sizes.cumsum() - 0.5  # a cell is centred on its number
    for axes, (method, matrix) in zip(figure.subplots(1, 2), correlations.items(), strict=True):
        image = axes.imshow(
            matrix[np.ix_(order, order)],
            cmap="RdBu_r",
            vmin=-1,
            vmax=1,
            interpolation="nearest",
        )
        axes.set_title(method)
        axes.set_xticks(ends - sizes / 2, blocks)
        axes.set_yticks(ends - sizes / 2, blocks)
        for end in ends[:-1]:
            axes.axvline(end, color="black", linewidth=0.4)
            axes.axhline(end, color="black", linewidth=0.4)
    figure.colorbar(image, ax=figure.axes, shrink=0.8)
    return figure


def violins(
    sample: Examples,
    names: Sequence[str],
    modes: Sequence[str],
    columns: list[int],
) -> Figure:
    """The distribution of each of these columns, by mode."""
    rows = math.ceil(len(columns) / VIOLINS_ACROSS)
    figure = new_figure(WIDTH_INCHES, 2.2 * rows)
    for place, column in enumerate(columns, 1):
        title = names[column]
        values = sample.values[:, column].astype(float)
        low, median, high = np.percentile(values, [0.5, 50, 99.5])
        values = values.clip(low, high)
        if low > 0 and high > LONG_TAIL * median:
            values = np.log10(values)
            title = f"log10 of {title}"
        by_mode = [values[sample.mode == mode] for mode in range(len(modes))]

        axes = figure.add_subplot(rows, VIOLINS_ACROSS, place)
        drawn: Any = axes.violinplot(by_mode, showextrema=False)
        for body, mode in zip(drawn["bodies"], modes, strict=True):
            body.set(facecolor=colour(mode), alpha=0.9)
        axes.set_xticks(range(1, len(modes) + 1), modes)
        axes.set_title(title)
    return figure
