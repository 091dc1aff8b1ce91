"""Writes an analysis as one self-contained page, and its tables as CSV."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import polars as pl

from streamer.core.samples import Array
from streamer.features.published.names import GROUP_OF
from streamer.output.figures import as_png, style
from streamer.output.palette import colour
from streamer.output.writers import write_table
from streamer.training.analysis.report_figures import correlation_maps, violins
from streamer.training.analysis.statistics import ALL_MODES, QUANTILES, Analysis
from streamer.training.data.examples import Examples

TEMPLATE = Path(__file__).with_name("report.html")
DRAWN_FEATURES = 12
SIGNIFICANCE = 0.05
NO_VALUE = -128  # in the page's matrices, which hold hundredths


def write_report(
    folder: Path,
    analysis: Analysis,
    sample: Examples,
    names: Sequence[str],
    modes: Sequence[str],
    about: str,
) -> Path:
    _write_tables(folder, analysis, names)
    signals = [_signal_of(name) for name in names]
    best = [names.index(name) for name in analysis.ranking["feature"].head(DRAWN_FEATURES)]
    with style():
        images = {
            "overview": _base64(as_png(correlation_maps(analysis.correlations, signals))),
            "best": _base64(as_png(violins(sample, names, modes, best))),
        }
    windows = np.bincount(sample.mode, minlength=len(modes)).tolist()
    matrices = {method: _packed(matrix) for method, matrix in analysis.correlations.items()}
    template = jinja2.Template(TEMPLATE.read_text("utf-8"), autoescape=True)
    page = template.render(
        about=about,
        modes=[(mode, colour(mode), count) for mode, count in zip(modes, windows, strict=True)],
        images=images,
        ranking=_ranking_rows(analysis),
        normality=_normality_rows(analysis),
        signals=list(dict.fromkeys(signals)),
        data={"names": list(names), "signals": signals, "matrices": matrices},
    )
    path = folder / "report.html"
    path.write_text(page, "utf-8")
    return path


def _write_tables(folder: Path, analysis: Analysis, names: Sequence[str]) -> None:
    for method, matrix in analysis.correlations.items():
        rows = ([name, *row] for name, row in zip(names, matrix.round(4).tolist(), strict=True))
        write_table(folder / f"{method.lower()}.csv", ["feature", *names], rows)
    tables = {
        "kruskal_wallis.csv": analysis.ranking,
        "normality.csv": analysis.normality,
        "distributions.csv": analysis.distributions,
    }
    for file, table in tables.items():
        write_table(folder / file, table.columns, table.iter_rows())


def _signal_of(feature: str) -> str:
    if feature in GROUP_OF:
        return GROUP_OF[feature].signal
    return feature.split("_")[0]


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _packed(matrix: Array) -> str:
    hundredths = np.nan_to_num((100 * matrix).round(), nan=NO_VALUE)
    return _base64(hundredths.astype(np.int8).tobytes())


def _ranking_rows(analysis: Analysis) -> list[dict[str, Any]]:
    """Each with its modes' quantiles, as percentages of their joint range."""
    overall = analysis.normality.filter(mode=ALL_MODES)
    normal_p = dict(overall.select("feature", "p").iter_rows())
    distributions = analysis.distributions.partition_by("feature", as_dict=True)
    rows = analysis.ranking.to_dicts()
    for row in rows:
        feature = row["feature"]
        quantiles = distributions[(feature,)].select(*QUANTILES).to_numpy()
        span = np.ptp(quantiles) or 1
        row["low"] = quantiles.min()
        row["high"] = quantiles.max()
        row["normal_p"] = normal_p[feature]
        row["boxes"] = (100 * (quantiles - row["low"]) / span).round(1).tolist()
    return rows


def _normality_rows(analysis: Analysis) -> list[dict[str, Any]]:
    p = pl.col("p")
    by_mode = analysis.normality.group_by("mode", maintain_order=True)
    return by_mode.agg(tested=p.count(), normal=(p >= SIGNIFICANCE).sum()).to_dicts()
