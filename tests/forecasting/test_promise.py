"""The share of shortages, on simulated series that drift and on one that plays against it."""

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.errors import InputError
from minrisk.forecasting.promise import Tracker
from minrisk.rules.grammar import Limit

LIMIT = "share(demand > decision) <= 0.05"


def forecast(table, limits=LIMIT, horizon=4):
    options = {"time": "date", "series": "item", "horizon": horizon, "limits": limits}
    return mr.forecast(table, "demand", "under=1,over=1", **options)


@pytest.mark.parametrize("batch", [1, 7])
def test_it_holds_against_demand_that_passes_every_order_up_to_a_million(batch):
    tracker = Tracker(Limit.parse(LIMIT), 1, False, 1, batch)
    series, zero, no, missed = np.zeros(batch, int), np.zeros(batch), np.zeros(batch, bool), 0
    for _ in range(7000 // batch):
        orders = tracker.decide(series, zero, zero, zero + 1, no, no)
        y = np.minimum(orders + 1, 1e6)
        tracker.learn(series, orders, zero, zero + 1, no, y)
        missed += np.sum(y > orders)
    promise = tracker.promise([""], batch)
    assert promise.share == missed / 7000 == pytest.approx(0.045 + promise.gap)
    assert promise.gap <= promise.slack <= (np.arcsinh(1e6) / tracker.eta + 2 * batch) / 7000


@pytest.mark.slow
def test_it_holds_through_jumps_trends_and_changing_spread(table_of):
    rng, t = np.random.default_rng(0), np.arange(600)
    noise = rng.normal(size=(4, 600))
    y = [
        50 + 40 * (t // 60) + 3 * noise[0],
        20 * 1.01**t + noise[1],
        500 + noise[2] * np.where(t % 100 < 70, 1, 60),
        rng.poisson(0.1 + 5 * (t % 150 > 120)),
    ]
    result = forecast(table_of(np.array(y)))
    rows, promise = result.backtest.rows, result.promise
    short = rows.group_by("series").agg(share=(pl.col("actual") > pl.col("decision")).mean())
    assert short["share"].max() < 0.06 and short["share"].mean() > 0.025
    assert promise.share <= 0.05 + promise.gap <= 0.05 + promise.slack < 0.15
    assert "not a chance for any one step" in str(result)


@pytest.mark.slow
def test_the_backtest_is_what_earlier_runs_decided(table_of):
    table = table_of(np.random.default_rng(1).gamma(5, 1 + np.arange(70) // 20, (2, 70)))
    rows = forecast(table).backtest.rows
    for origin in table["date"][58], table["date"][66]:
        then = forecast(table.filter(pl.col("date") < origin)).decisions["decision"]
        assert then.to_list() == pytest.approx(rows.filter(origin=origin)["decision"].to_list())


@pytest.mark.slow
def test_a_limit_on_waste_lowers_the_orders(table_of):
    y = np.random.default_rng(2).normal(100, 10, (2, 200))
    result = forecast(table_of(y), "share(decision <= demand) >= 80%")
    rows = result.backtest.rows
    assert result.promise.share == (rows["decision"] <= rows["actual"]).mean()
    assert result.promise.share == pytest.approx(0.82, abs=0.02)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ("mean(demand - decision) <= 1", "must be a share"),
        ("share(demand > decision) <= 0", "must be a share"),
        ([LIMIT, "total(decision) <= 9"], "beside other limits"),
        ("share(decision >= demand) <= 0.1", "when the outcome is 0"),
    ],
)
def test_what_cant_be_kept_is_refused(table_of, limits, cause):
    with pytest.raises(InputError, match=cause):
        forecast(table_of(np.ones(30)), limits)


def test_the_pooled_share_doesnt_hide_a_young_series():
    tracker = Tracker(Limit.parse(LIMIT), 1, False, 2, 1)
    for t in range(500):
        series = np.arange(1 + (t >= 495))
        zero = np.zeros(len(series))
        tracker.learn(series, zero, zero, zero + 1, zero > 0, 9.0 * series)
    promise = tracker.promise(["old", "young"], 7)
    assert promise.share < 0.01 and 0.05 + promise.slack < promise.worst.share == 1
    assert promise.worst.share <= 0.05 + promise.worst.slack
    said = " ".join(promise.sentences())
    assert "'young', had a share of 1 over 5 decisions" in said and "once every 7 steps" in said
