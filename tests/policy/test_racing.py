"""Long tables: the race, trees on every row, and the time limit."""

import gc
import itertools

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.models import BoostedRegressor, NetworkRegressor
from minrisk.models.nonlinear import boosting
from minrisk.passes import deadline, threads
from minrisk.training import racing

TREES = {"model": "boosted-trees", "effort": "low", "sample": 1000}


def product(n, seed=0):
    """Simulated, with noise of variance 0.01."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.uniform(-2, 2, (3, n))
    y = np.sin(3 * a) * np.sign(b) + (c > 1) * b + rng.normal(0, 0.1, n)
    return pl.DataFrame({"a": a, "b": b, "c": c, "y": y})


def squared_error(policy):
    new = product(3000, 1)
    return np.mean((policy.predict_dist(new).mean() - new["y"].to_numpy()) ** 2)


@pytest.fixture(scope="module")
def on_all_rows():
    return mr.fit(product(20_000), "y", **TREES)


def test_trees_learn_from_every_row_that_fits_in_the_memory_given(on_all_rows):
    few = mr.fit(product(20_000), "y", memory=53 * 2000 / 1e9, **TREES)
    rows = [policy.leaderboard["boosted-trees"].rows for policy in (few, on_all_rows)]
    assert rows[0] == pytest.approx(2000, rel=0.1) and rows[1] > on_all_rows.fitted_rows - 600
    assert squared_error(on_all_rows) < 0.7 * squared_error(few)
    # The rows that it was scored on were not among them.
    assert on_all_rows.leaderboard.shipped.cv_loss > 0.7 * squared_error(on_all_rows)


def test_a_fit_to_every_row_leaves_no_pass_open():
    gc.disable()
    try:
        mr.fit(product(4000), "y", **TREES)
        assert not threads._callers
    finally:
        gc.enable()


@pytest.mark.long
def test_the_trees_are_the_same_on_any_number_of_threads(on_all_rows, monkeypatch):
    monkeypatch.setattr(boosting, "_THREADED_ROWS", 0)
    assert squared_error(mr.fit(product(20_000), "y", **TREES)) == squared_error(on_all_rows)


@pytest.mark.slow
def test_the_trees_are_the_same_on_a_cluster(on_all_rows, dask_cluster, tmp_path):
    product(20_000).write_parquet(path := tmp_path / "rows.parquet")
    policy = mr.fit(path, "y", scheduler=dask_cluster.scheduler_address, **TREES)
    assert squared_error(policy) == pytest.approx(squared_error(on_all_rows), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"time": "t"}, {"group": "g"}, {"weight": "t"}])
@pytest.mark.parametrize("model", ["log-boosted-trees", "linear-then-trees"])
@pytest.mark.some_cases(2)
def test_every_row_is_learned_under_any_design(options, model):
    row = pl.int_range(pl.len())
    table = product(12_000).with_columns(pl.col("y") + 5, t=row + 1, g=row // 4)
    unused = {"t", "g"} - set(options.values())
    policy = mr.fit(table, "y", ignore=unused, **options, **TREES | {"model": model})
    assert policy.leaderboard[model].rows > 7000
    new = product(2000, 1).with_columns(t=12_001)
    assert np.mean((policy.predict_dist(new).mean() - 5 - new["y"].to_numpy()) ** 2) < 0.06


@pytest.mark.slow
def test_the_race_drops_the_losers_and_keeps_the_winner(monkeypatch, sales):
    for name, value in {"_FEWEST_ROWS": 2000, "_FIRST": 600, "_SCORED": 600}.items():
        monkeypatch.setattr(racing, name, value)
    curved, straight = (mr.fit(t(3000), "y", effort="low", holdout=0) for t in (product, sales))
    assert curved.leaderboard["bayesian-linear"].rows == 600
    assert squared_error(curved) < 0.05
    assert any(entry.rows == 600 for entry in straight.leaderboard)
    assert straight.leaderboard.shipped.cv_loss < 1.05


@pytest.fixture
def clock(monkeypatch):
    """A clock on which a millisecond passes whenever it is read."""
    ticks = itertools.count()
    monkeypatch.setattr(deadline, "monotonic", lambda: next(ticks) / 1000)
    return ticks


def test_a_time_limit_gives_the_best_model_so_far(clock):
    policy = mr.fit(product(600), "y", time_limit=0.25)
    assert next(clock) < 500
    assert squared_error(policy) < min(policy.certificate.upper, 0.7 * product(600)["y"].var())


def test_trees_that_are_the_only_candidate_stop_at_the_limit_too(clock):
    policy = mr.fit(product(600), "y", time_limit=0.05, candidates=["boosted-trees"])
    assert policy.decider.main.predictor.members["boosted-trees"].estimator.n_estimators_ < 50


@pytest.mark.parametrize("model", [BoostedRegressor(), NetworkRegressor(n_steps=150)])
def test_a_single_fold_in_time_is_followed_by_a_fit_to_the_later_rows(model):
    x = np.linspace(0, 1, 400)[:, None]
    model.fit_folds(x, 5 * x[:, 0], [(np.arange(200), np.arange(200, 400))])
    assert model.predict([[0.9]])[0] == pytest.approx(4.5, abs=0.3)


def test_with_no_time_at_all_the_model_is_a_plain_one_and_says_so(clock, loans, sales):
    for table, target in (loans(2000), "risk"), (sales(2000), "y"):
        policy = mr.fit(table, target, time_limit=1e-6)
        assert policy.certificate.saving.proven and not policy.holds_rows
        assert any("no time for" in note for note in policy.notes)


@pytest.mark.parametrize("options", [{"time_limit": 0}, {"time_limit": "1m"}, {"memory": -1}])
def test_a_budget_must_be_above_zero(sales, options):
    with pytest.raises(mr.InputError, match="above 0"):
        mr.fit(sales(100), "y", **options)
