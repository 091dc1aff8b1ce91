"""Correlations, normality tests, the Kruskal-Wallis ranking and distributions by mode."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.training.data.examples import Examples
from streamer.training.parallel import run_all

QUANTILES = {"p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}
FEWEST_WINDOWS = 20  # the normality test needs as many
ALL_MODES = "(all)"


class Analysis(NamedTuple):
    """The statistics of a sample's features."""

    correlations: dict[str, Array]  # by method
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
    # A constant feature has no statistic, and is shown so.
    with warnings.catch_warnings(action="ignore"):
        return Analysis(
            correlations={
                "Pearson": np.atleast_2d(np.corrcoef(values, rowvar=False)),
                "Kendall": _kendall(values),
            },
            ranking=_kruskal_wallis(list(by_mode.values()), names),
            normality=_normality({ALL_MODES: values} | by_mode, names),
            distributions=_distributions(by_mode, names),
        )


def _kendall(values: Array) -> Array:
    # Small whole ranks give the same tau, and sort faster.
    ranks = stats.rankdata(values, "dense", axis=0).T.astype(np.int16)
    jobs = [(ranks, row) for row in range(len(ranks))]
    upper = np.array(run_all("Kendall correlations", _kendall_row, jobs))
    return upper + np.triu(upper, 1).T


def _kendall_row(ranks: Array, row: int) -> Array:
    """One row of the upper triangle."""
    taus = np.zeros(len(ranks))
    for column in range(row, len(ranks)):
        taus[column] = stats.kendalltau(ranks[row], ranks[column], method="asymptotic").statistic
    return taus


def _kruskal_wallis(by_mode: Sequence[Array], names: Sequence[str]) -> pl.DataFrame:
    """Ranked by epsilon squared: the share of the ranks' variance that the mode explains."""
    values = np.concatenate(by_mode)
    varies = np.ptp(values, axis=0) > 0
    h = np.zeros(len(names))
    p = np.ones(len(names))
    h[varies], p[varies] = stats.kruskal(*(group[:, varies] for group in by_mode))
    table = pl.DataFrame({"feature": names, "effect_size": h / (len(values) - 1), "h": h, "p": p})
    ranked = table.sort("effect_size", descending=True, maintain_order=True)
    return ranked.with_row_index("rank", offset=1)


def _normality(by_mode: dict[str, Array], names: Sequence[str]) -> pl.DataFrame:
    tables = []
    for mode, values in by_mode.items():
        if len(values) >= FEWEST_WINDOWS:
            k2, p = stats.normaltest(values)
            tables.append(_of_mode(names, mode, len(values), {"k2": k2, "p": p}))
    return pl.concat(tables).fill_nan(None)


def _distributions(by_mode: dict[str, Array], names: Sequence[str]) -> pl.DataFrame:
    tables = []
    for mode, values in by_mode.items():
        quantiles = np.quantile(values, list(QUANTILES.values()), axis=0)
        columns = {"mean": values.mean(axis=0), "std": values.std(axis=0)}
        columns.update(zip(QUANTILES, quantiles, strict=True))
        tables.append(_of_mode(names, mode, len(values), columns))
    return pl.concat(tables)


def _of_mode(
    names: Sequence[str],
    mode: str,
    windows: int,
    columns: dict[str, Array],
) -> pl.DataFrame:
    """One mode's statistics, with a row for each feature."""
    return pl.DataFrame({"feature": names, "mode": mode, "windows": windows, **columns})
