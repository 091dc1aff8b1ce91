"""Correlations, normality tests, the Kruskal-Wallis ranking and distributions by mode."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.training.examples import Examples
from streamer.training.parallel import run_all

QUANTILES = {"p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}
FEWEST_WINDOWS = 20  # the normality test needs as many


class Analysis(NamedTuple):
    pearson: Array
    kendall: Array
    ranking: pl.DataFrame
    normality: pl.DataFrame
    distributions: pl.DataFrame


def analyse(sample: Examples, names: Sequence[str], modes: Sequence[str]) -> Analysis:
    values = sample.values.astype(np.float64)
    if len(values) < FEWEST_WINDOWS:
        raise StreamerError(
            f"the tests need {FEWEST_WINDOWS} windows, and there are {len(values)}: record more"
        )
    by_mode = {mode: values[sample.mode == number] for number, mode in enumerate(modes)}
    with warnings.catch_warnings(
        action="ignore"
    ):  # a constant feature has no statistic, and is shown so
        return Analysis(
            np.atleast_2d(np.corrcoef(values, rowvar=False)),
            kendall(values),
            kruskal_wallis(list(by_mode.values()), names),
            _normality({"(all)": values} | by_mode, names),
            _distributions(by_mode, names),
        )


def kendall(values: Array) -> Array:
    # Small whole ranks give the same tau, and sort faster.
    ranks = stats.rankdata(values, "dense", axis=0).T.astype(np.int16)
    upper = np.array(
        run_all("Kendall correlations", _kendall_row, [(ranks, row) for row in range(len(ranks))])
    )
    return upper + np.triu(upper, 1).T


def _kendall_row(ranks: Array, row: int) -> list[float]:
    return [0.0] * row + [
        stats.kendalltau(ranks[row], other, method="asymptotic").statistic for other in ranks[row:]
    ]


def kruskal_wallis(by_mode: Sequence[Array], names: Sequence[str]) -> pl.DataFrame:
    """Ranked by epsilon squared, the share of the variance in ranks that the mode explains."""
    values = np.concatenate(by_mode)
    varies = np.ptp(values, axis=0) > 0
    h, p = np.zeros(len(names)), np.ones(len(names))
    h[varies], p[varies] = stats.kruskal(*(group[:, varies] for group in by_mode))
    table = pl.DataFrame({"feature": names, "effect_size": h / (len(values) - 1), "h": h, "p": p})
    return table.sort("effect_size", descending=True, maintain_order=True).with_row_index("rank", 1)


def _normality(groups: dict[str, Array], names: Sequence[str]) -> pl.DataFrame:
    tables = []
    for mode, values in groups.items():
        if len(values) >= FEWEST_WINDOWS:
            k2, p = stats.normaltest(values)
            tables.append(
                pl.DataFrame(
                    {"feature": names, "mode": mode, "windows": len(values), "k2": k2, "p": p}
                )
            )
    return pl.concat(tables).fill_nan(None)


def _distributions(by_mode: dict[str, Array], names: Sequence[str]) -> pl.DataFrame:
    return pl.concat(
        pl.DataFrame(
            {
                "feature": names,
                "mode": mode,
                "windows": len(values),
                "mean": values.mean(0),
                "std": values.std(0),
            }
            | dict(
                zip(QUANTILES, np.quantile(values, list(QUANTILES.values()), axis=0), strict=True)
            )
        )
        for mode, values in by_mode.items()
    )
