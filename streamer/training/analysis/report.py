"""Writes an analysis as one self-contained page, and its tables as CSV."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import polars as pl
from matplotlib.figure import Figure

from streamer.core.samples import Array
from streamer.features.published.names import GROUP_OF
from streamer.output.figures import as_png, new_figure, style
from streamer.output.palette import colour
from streamer.output.tables import write_table
from streamer.training.analysis.statistics import QUANTILES, Analysis
from streamer.training.examples import Examples

DRAWN_FEATURES = 12
NO_VALUE = -128  # in the page's matrices, which hold hundredths


def write_report(
    folder: Path,
    analysis: Analysis,
    sample: Examples,
    names: Sequence[str],
    modes: Sequence[str],
    about: str,
) -> Path:
    matrices = {"Pearson": analysis.pearson, "Kendall": analysis.kendall}
    for method, matrix in matrices.items():
        rows = ([name, *row] for name, row in zip(names, matrix.round(4).tolist(), strict=True))
        write_table(folder / f"{method.lower()}.csv", ["feature", *names], rows)
    tables = analysis.ranking, analysis.normality, analysis.distributions
    for name, table in zip(("kruskal_wallis", "normality", "distributions"), tables, strict=True):
        write_table(folder / f"{name}.csv", table.columns, table.iter_rows())
    signals = [GROUP_OF[name].signal if name in GROUP_OF else name.split("_")[0] for name in names]
    best = [names.index(name) for name in analysis.ranking["feature"].head(DRAWN_FEATURES)]
    with style():
        figures = {
            "overview": _overview(matrices, signals),
            "best": _violins(sample, names, modes, best),
        }
        images = {name: _base64(as_png(figure)) for name, figure in figures.items()}
    template = jinja2.Template(
        Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
    )
    page = template.render(
        about=about,
        modes=[
            (mode, colour(mode), int((sample.mode == number).sum()))
            for number, mode in enumerate(modes)
        ],
        images=images,
        ranking=_ranking_rows(analysis),
        normality=analysis.normality.group_by("mode", maintain_order=True)
        .agg(tested=pl.col("p").count(), normal=(pl.col("p") >= 0.05).sum())
        .to_dicts(),
        signals=list(dict.fromkeys(signals)),
        data={
            "names": list(names),
            "signals": signals,
            "matrices": {
                method: _base64(
                    np.nan_to_num((100 * matrix).round(), nan=NO_VALUE).astype(np.int8).tobytes()
                )
                for method, matrix in matrices.items()
            },
        },
    )
    (path := folder / "report.html").write_text(page, "utf-8")
    return path


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _ranking_rows(analysis: Analysis) -> list[dict[str, Any]]:
    """Each with its modes' quantiles, as percentages of their joint range."""
    normal = dict(analysis.normality.filter(mode="(all)").select("feature", "p").iter_rows())
    spreads = analysis.distributions.partition_by("feature", as_dict=True)
    rows = analysis.ranking.to_dicts()
    for row in rows:
        quantiles = spreads[row["feature"],].select(*QUANTILES).to_numpy()
        row["low"], row["high"], row["normal_p"] = (
            quantiles.min(),
            quantiles.max(),
            normal[row["feature"]],
        )
        row["boxes"] = (100 * (quantiles - row["low"]) / (np.ptp(quantiles) or 1)).round(1).tolist()
    return rows


def _overview(matrices: dict[str, Array], signals: list[str]) -> Figure:
    figure = new_figure(11, 5.2)
    kinds = list(dict.fromkeys(signals))
    order = np.argsort([kinds.index(signal) for signal in signals], kind="stable")
    sizes = np.array([signals.count(kind) for kind in kinds])
    for axes, (method, matrix) in zip(figure.subplots(1, 2), matrices.items(), strict=True):
        image = axes.imshow(
            matrix[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1, interpolation="nearest"
        )
        axes.set_title(method)
        for axis, line in (axes.xaxis, axes.axvline), (axes.yaxis, axes.axhline):
            axis.set_ticks(sizes.cumsum() - sizes / 2 - 0.5, kinds)
            for edge in sizes.cumsum()[:-1]:
                line(edge - 0.5, color="black", linewidth=0.4)
    figure.colorbar(image, ax=figure.axes, shrink=0.8)
    return figure


def _violins(
    sample: Examples, names: Sequence[str], modes: Sequence[str], columns: list[int]
) -> Figure:
    rows = -(-len(columns) // 3)
    figure = new_figure(11, 2.2 * rows)
    for place, column in enumerate(columns):
        axes, values = (
            figure.add_subplot(rows, 3, place + 1),
            sample.values[:, column].astype(float),
        )
        low, middle, high = np.percentile(values, [0.5, 50, 99.5])
        logarithmic = low > 0 and high > 10 * middle
        shown = np.log10(values.clip(low, high)) if logarithmic else values.clip(low, high)
        drawn: Any = axes.violinplot(
            [shown[sample.mode == mode] for mode in range(len(modes))], showextrema=False
        )
        for body, mode in zip(drawn["bodies"], modes, strict=True):
            body.set(facecolor=colour(mode), alpha=0.9)
        axes.set_xticks(range(1, len(modes) + 1), modes)
        axes.set_title(f"log10 of {names[column]}" if logarithmic else names[column])
    return figure
