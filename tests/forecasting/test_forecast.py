"""Forecasts against the distributions that the series were simulated from."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import minrisk as mr
from minrisk.errors import InputError
from minrisk.forecasting import errors, panel
from minrisk.passes import mapping

pytestmark = pytest.mark.slow
STOCK = "under=4,over=1"


def forecast(table, loss=STOCK, **options):
    return mr.forecast(table, "demand", loss, time="date", series="item", **options)


def cost(y, orders):
    return np.maximum(4 * (y - orders), orders - y).mean()


def ahead(y, steps):
    return np.where(np.arange(y.shape[1]) < y.shape[1] - steps, y, np.nan)


@pytest.fixture(scope="module")
def shop(table_of, rates):
    """Promotions double demand, and heat is known only afterwards. The last week is empty."""
    rng = np.random.default_rng(0)
    promotion, heat = rng.random((5, 280)) < 0.15, ahead(rng.normal(size=(1, 280)), 7)
    rate = rates([3, 10, 20, 40, 80], 280) * (1 + promotion)
    table = table_of(ahead(rng.poisson(rate), 7), promotion=promotion, heat=heat)
    return table, rate, forecast(table)


def test_the_decisions_are_near_those_of_the_true_distribution(shop):
    table, rate, result = shop
    found = result.decisions
    assert found.columns == "item date decision expected_loss mean q05 q50 q95".split()  # noqa: SIM905
    assert_frame_equal(
        found["item", "date"], table.filter(pl.col("demand").is_null())["item", "date"]
    )
    assert found["decision"].dtype == found["q95"].dtype == pl.Int64
    truth = rate[:, -7:].ravel()
    draws = np.random.default_rng(1).poisson(truth, (2000, 35))
    least = cost(draws, stats.poisson.ppf(0.8, truth))
    assert cost(draws, found["decision"].to_numpy()) < 1.3 * least
    assert found["expected_loss"].mean() == pytest.approx(1.15 * least, rel=0.25)
    assert {
        "columns known ahead: 'promotion'",
        "columns used only through their past: 'heat'",
    } <= set(result.notes)


def test_the_backtest_adds_up(shop):
    backtest = shop[2].backtest
    rows = backtest.rows.join(shop[0], left_on=["series", "time"], right_on=["item", "date"])
    assert backtest.cost == pytest.approx(
        cost(rows["demand"].to_numpy(), rows["decision"].to_numpy())
    )
    assert backtest.cost < 0.6 * backtest.naive_cost
    assert backtest.coverage == rows["demand"].is_between(rows["q05"], rows["q95"]).mean()
    assert 0.88 < backtest.coverage < 0.96
    for table, key in ((backtest.by_step, "step"), (backtest.by_series, "series")):
        means = rows.group_by(key).agg(pl.mean("cost")).sort(key)
        assert table.sort(key)["cost"].to_list() == pytest.approx(means["cost"].to_list())


@pytest.mark.parametrize("dated", [True, False])
def test_nothing_after_an_origin_reaches_its_forecast(table_of, rates, dated):
    rng = np.random.default_rng(2)
    y, heat = (
        rng.poisson(rates([1, 9, 30], 420 if dated else 120)).astype(float),
        rng.normal(size=(3, 420)),
    )
    heat, origin = heat[:, : y.shape[1]], y.shape[1] - 30

    def forecasts():
        table = table_of(y, heat=heat, sky=np.where(heat > 5, "red", np.where(heat > 0, "a", "b")))
        table = table if dated else table.with_columns(pl.col("date").cast(int) - 19359)
        rows = forecast(table, horizon=3).backtest.rows
        time = table["date"][origin]
        beliefs = rows.select("series", "origin", "step", "decision", "mean", "q05", "q50", "q95")
        return beliefs.filter(pl.col("origin") <= time), beliefs.filter(pl.col("origin") > time)

    before, after = forecasts()
    y[:, origin:], heat[:, origin:] = rng.normal(-50, 1e4, (2, 3, 30))
    y[0, origin:] = 0
    same, changed = forecasts()
    assert len(before) > 100 and same.equals(before)
    assert (changed["mean"] != after["mean"]).mean() > 0.9


def test_units_row_order_blocks_and_threads_change_nothing(table_of, rates, monkeypatch):
    rng = np.random.default_rng(3)
    table = table_of(rng.gamma(20, rates([1, 2, 5], 70)), heat=rng.normal(size=70))
    first = forecast(table, horizon=3).decisions
    monkeypatch.setattr(mapping, "cores", lambda: 1)
    assert forecast(table.sample(210, shuffle=True, seed=1), horizon=3).decisions.equals(first)
    monkeypatch.setattr(panel, "_CELLS", 100)
    other = table.with_columns(pl.col("demand") / 1e6, pl.col("heat") * 1.8 + 32)
    found = forecast(other, horizon=3).decisions
    assert (1e6 * found["decision"]).to_list() == pytest.approx(
        first["decision"].to_list(), rel=2e-3
    )


def test_nothing_is_ordered_for_closed_days(table_of, rates):
    day, rng = np.arange(147), np.random.default_rng(4)
    holiday, y = np.isin(day, [20, 51, 93, 142]), rng.poisson(rates([8, 20, 30], 147))
    y[:, holiday] = y[0, day % 7 == 0] = 0
    found = forecast(table_of(ahead(y, 7), holiday=holiday)).decisions
    closed = np.zeros((3, 7), bool)
    closed[0, 0] = closed[:, 2] = True
    assert np.array_equal(found["q95"] == 0, closed.ravel())
    assert np.array_equal(found["decision"] == 0, closed.ravel())


def test_rare_sales_and_a_new_item(table_of):
    rng, rate = np.random.default_rng(5), np.geomspace(0.05, 1.5, 20)
    y = rng.poisson(rate[:, None], (20, 150))
    y[-1] = np.append(np.zeros(147), [30, 34, 28])
    result = forecast(table_of(y).filter(pl.col("demand") > 0), "under=9,over=1", horizon=1)
    found = result.decisions
    assert len(found) == 20 and result.skipped == {}
    assert np.abs(found["decision"][:-1] - stats.poisson.ppf(0.9, rate[:-1])).mean() < 0.4
    assert found["q05"][-1] < 28 and 34 < found["q95"][-1] < 90


def test_a_lone_outlier_is_passed_over_and_a_jump_is_followed(table_of):
    y = np.random.default_rng(10).poisson(50, (2, 80))
    y[0, -4], y[1, -8:] = 5000, y[1, -8:] + 200
    assert forecast(table_of(y)).decisions["q50"].to_list() == pytest.approx([50, 250], rel=0.25)


@pytest.mark.parametrize("persistence", [0, 0.9])
def test_cover_allows_for_errors_that_last(table_of, persistence):
    rng, y = np.random.default_rng(6), np.zeros((8, 200))
    for t in range(1, 200):
        y[:, t] = persistence * y[:, t - 1] + rng.normal(size=8)
    result = forecast(table_of(y), cover=5)
    sd = np.sqrt(np.sum(np.cumsum(persistence ** np.arange(5)) ** 2))
    found = result.decisions
    assert len(found) == 8 and found["q05"].min() < 0
    assert (found["q95"] - found["q05"]).mean() == pytest.approx(3.29 * sd, rel=0.25)
    assert 0.85 < result.backtest.coverage < 0.95


def test_each_item_has_its_own_margin_and_a_limit_shares_out_the_stock(table_of):
    y = np.random.default_rng(7).poisson(50, (3, 60))
    table = table_of(y, margin=[[9.0], [1.0], [0.1]], today=55)
    free = forecast(table, "under=margin,over=1", horizon=2, baseline="today")
    rich, even, poor = free.decisions.partition_by("item")
    assert (rich["decision"] > rich["q50"]).all() and (poor["decision"] < poor["q50"]).all()
    assert (even["decision"] == even["q50"]).all()
    rows = free.backtest.rows.join(table, left_on=["series", "time"], right_on=["item", "date"])
    miss = (rows["demand"] - 55).to_numpy()
    assert free.backtest.baseline_cost == pytest.approx(
        np.maximum(rows["margin"] * miss, -miss).mean()
    )
    held = forecast(
        table, "under=margin,over=1", horizon=2, limits="total(decision) <= 90", by="date"
    )
    assert held.decisions.group_by("date").agg(pl.sum("decision"))["decision"].to_list() == [90, 90]
    assert held.decisions["decision"][-2:].to_list() == [0, 0]
    assert held.allocation.expected_loss == pytest.approx(held.decisions["expected_loss"].sum())


def test_a_cost_table_and_a_function(table_of):
    table = table_of(np.random.default_rng(8).binomial(2, [[0.05], [0.9]], (2, 50)))
    costs = {"rest": {0: 0, 1: 3, 2: 6}, "staff": {0: 2, 1: 2, 2: 2}}
    assert forecast(table, costs).decisions["decision"].to_list() == ["rest", "staff"]
    with pytest.raises(InputError, match="lack the outcome '2'"):
        forecast(table, {"rest": {0: 0, 1: 3}})
    own = forecast(table, lambda a, y: np.maximum(4 * (y - a), a - y)).decisions
    assert own["decision"].to_list() == pytest.approx(
        forecast(table).decisions["decision"].to_list()
    )


@pytest.mark.parametrize(
    "y", [np.zeros(30), np.full(30, 7.5), np.arange(8.0)], ids=["0", "flat", "line"]
)
def test_plain_series_are_continued(table_of, y):
    found = forecast(table_of(y).to_pandas(), "absolute").decisions
    assert found["decision"].item() == pytest.approx(
        2 * y[-1] - y[-2], abs=1.01 * (y[1] - y[0]) + 1e-3
    )


@pytest.mark.parametrize(
    ("whole", "floored", "truth"),
    [
        (True, True, stats.nbinom(2, 0.4)),
        (False, True, stats.gamma(1.2, scale=2.5)),
        (False, False, stats.norm(3, 7.5**0.5)),
    ],
    ids=["counts", "amounts", "signed"],
)
def test_the_base_distributions_are_scipys(whole, floored, truth):
    n, rng = 4000, np.random.default_rng(9)
    support = (np.full(n, flag) for flag in (floored, whole, False))
    guesses = errors.Guesses(np.full(n, 3.0), np.full(n, 7.5), np.ones((n, 1)), *support)
    values = guesses.take([0]).values(stats.norm.ppf([[0.1, 0.5, 0.99]]), np.zeros(1, int))
    assert values[0] == pytest.approx(truth.ppf([0.1, 0.5, 0.99]), abs=0.01)
    assert stats.kstest(guesses.scores(truth.rvs(n, random_state=rng), rng), "norm").pvalue > 0.01


def test_a_column_doesnt_tell_which_days_an_export_left_out(table_of):
    y = np.random.default_rng(11).poisson(0.5, (1, 400))
    y[0, [0, -3]] = 1
    table = table_of(ahead(y, 2), weekday=np.arange(400) % 7, price=np.arange(400) // 100)
    result = forecast(table.filter(pl.col("demand").fill_null(1) > 0))
    assert result.backtest.rows.select(pl.corr("mean", "actual")).item() < 0.15
    assert result.notes[-1].startswith("'weekday' can't be used for 1 series")


def test_costs_that_are_arithmetic_on_the_target(table_of):
    y = np.random.default_rng(12).poisson([[3], [30]], (2, 25))
    costs = {"small": "5 + fee*max(demand - 5, 0)", "large": "25 + fee*max(demand - 25, 0)"}
    result = forecast(table_of(y, fee=3, today="small"), costs, baseline="today")
    assert result.decisions["decision"].to_list() == ["small", "large"]
    actual = result.backtest.rows["actual"].to_numpy()
    assert result.backtest.baseline_cost == pytest.approx(np.mean(5 + 3 * (actual - 5).clip(0)))


def test_a_baseline_that_is_seen_only_beside_sales_says_so(table_of):
    y = np.random.default_rng(13).poisson(0.7, (2, 25))
    table = table_of(y, today=3).filter(pl.col("demand") > 0)
    backtest = forecast(table, baseline="today", absent="zero").backtest
    assert backtest.left_out == (backtest.rows["actual"] == 0).sum() > 0
    assert "flatters whichever orders more" in str(backtest)


def test_an_item_with_only_future_rows_takes_the_range_of_its_store(table_of):
    y = ahead(np.random.default_rng(14).poisson([[4], [9], [200], [300], [0]], (5, 25)), 2)
    y[4] = np.nan
    table = table_of(y, store=[["a"], ["a"], ["b"], ["b"], ["b"]])
    table = table.filter(pl.col("demand").is_not_null() | (pl.col("date") >= table["date"][23]))
    result = mr.forecast(table, "demand", STOCK, time="date", series=["store", "item"])
    new = result.decisions.filter(item="item 04")
    assert len(new) == 2 and new["decision"].dtype == pl.Int64 and "rough guess" in result.notes[-1]
    assert new["mean"].to_list() == pytest.approx([250, 250], rel=0.15)
    assert 50 < new["q05"].min() < 200 and 300 < new["decision"].max() < 450
