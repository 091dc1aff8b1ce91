"""The statistics of features, and the `analyze` command."""

import polars as pl
import pytest
from scipy import stats

from streamer.training.analysis.statistics import analyse
from tests.processes import streamer as command
from tests.training.corpora import PLANTED, made_up


def test_the_analysis_ranks_by_effect_and_agrees_with_scipy():
    examples = made_up()
    values = examples.values
    analysis = analyse(examples, [str(column) for column in range(24)], list("abcd"))
    assert set(analysis.ranking["feature"][:3].cast(int)) == PLANTED

    h = stats.kruskal(*(values[examples.mode == mode, 3] for mode in range(4))).statistic
    assert analysis.ranking.filter(feature="3")["h"][0] == pytest.approx(h, rel=1e-4)
    tau = stats.kendalltau(values[:, 3], values[:, 11]).statistic
    assert analysis.correlations["Kendall"][11, 3] == pytest.approx(tau)


def test_analyze_writes_one_page_and_its_tables(small_corpus, tmp_path):
    command("analyze", small_corpus, "--set", "H-S", "-o", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "126 windows" in page
    assert "&lt;b&gt;scooter" in page
    before_images, _, _ = page.partition("data:")
    assert "http" not in before_images
    heights = {file.stem: pl.read_csv(file).height for file in tmp_path.glob("*.csv")}
    assert heights == {
        "pearson": 54,
        "kendall": 54,
        "kruskal_wallis": 54,
        "normality": 216,
        "distributions": 162,
    }
