"""`minrisk forecast` and its report."""

import base64
import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import minrisk as mr
from minrisk.cli import main

pytestmark = pytest.mark.slow
RESTAURANT = Path(__file__).resolve().parents[3] / "shared" / "data" / "restaurant.csv"
ROLES = ["--target", "demand", "--time", "date", "--loss", "under=4,over=1"]


def test_names_stay_text_in_the_table_and_the_page(table_of, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"item 00": "=1+1", "item 01": "<b>$x$"}
    table = table_of(np.random.default_rng(0).poisson(9, (6, 30)), store="007")
    table.with_columns(pl.col("item").replace(names)).write_csv("t.csv")
    options = ["--series", "store", "item", "--horizon", "2", "-o", "o.csv", "--report", "r.html"]
    assert main(["forecast", "t.csv", *ROLES, *options, "--verbose"]) == 0
    lines, page = Path("o.csv").read_text().splitlines(), Path("r.html").read_text("utf-8")
    assert lines[0] == "store,item,date,decision,expected_loss,mean,q05,q50,q95"
    assert len(lines) == 13 and lines[3].startswith("007,'=1+1,2023-02-01,")
    assert "Mean cost by series" in capsys.readouterr().out
    assert "&lt;b&gt;$x$" in page and "<b>$" not in page and "The worst series" in page
    charts = [base64.b64decode(text) for text in re.findall(r'base64,([^"]+)', page)]
    assert len(charts) == 7 and sum(b">decision<" in chart for chart in charts) == 6


def test_the_fan_chart_draws_the_decisions(table_of):
    y = np.random.default_rng(1).poisson([[5], [50]], (2, 30))
    result = mr.forecast(table_of(y), "demand", time="date", series="item", horizon=3)
    actual, median, decisions = mr.report.plot_fan(result, ax=Figure().add_subplot()).lines
    assert actual.get_ydata().tolist() == y[1, -24:].tolist()
    assert median.get_ydata().tolist() == result.decisions["q50"][3:].to_list()
    assert decisions.get_ydata().tolist() == result.decisions["decision"][3:].to_list()


@pytest.mark.skipif(not RESTAURANT.exists(), reason="the public tables are absent")
@pytest.mark.long
def test_the_restaurant(capsys):
    options = ["--series", "dish", "--horizon", "7", "--json"]
    assert main(["forecast", str(RESTAURANT), *ROLES, *options]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["step"], found["seasons"], len(found["decisions"])) == ("day", [7], 49)
    assert found["backtest"]["cost"] < 0.85 * found["backtest"]["naive_cost"]
    assert 0.86 < found["backtest"]["coverage"] < 0.94
