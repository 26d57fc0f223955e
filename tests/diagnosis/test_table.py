import os
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.diagnosis import diagnose, table
from minrisk.diagnosis.refitting import constant


def frame(X, y, **more):
    return pl.DataFrame({**{f"x{j}": X[:, j] for j in range(X.shape[1])}, "y": y, **more})


def line(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return frame(X, 2 * X.sum(axis=1) / np.sqrt(p) + rng.normal(size=n))


@pytest.fixture
def short_ladder(monkeypatch):
    """For tests that read no rung but the constant."""
    monkeypatch.setattr(table, "ladder", lambda problem: {"constant": constant(problem)})


@pytest.fixture
def draws(monkeypatch, short_ladder):
    """Every sample that is fitted to, with its problem."""
    seen, refit = [], table.refit
    monkeypatch.setattr(table, "refit", lambda *pair: seen.append(pair) or refit(*pair))
    return seen


@pytest.mark.slow
def test_least_squares_follows_its_closed_forms(short_ladder):
    # p normal inputs, unit noise: E_in = 1 - (p + 1)/n, E_out = (1 + 1/n)(n - 2)/(n - p - 2)
    def e_out(n):
        return (1 + 1 / n) * (n - 2) / (n - 42)

    found = diagnose(line(600, 40), "y", model="least-squares")
    for point in found.by_size[-3:]:
        assert point.e_in.mean == pytest.approx(1 - 41 / point.rows, abs=3 * point.e_in.se)
        assert point.e_out.mean == pytest.approx(e_out(point.rows), abs=3 * point.e_out.se)
    pairs = found.resampling
    assert pairs.exact
    assert pairs.variance.mean == pytest.approx(e_out(pairs.rows) - 1, rel=0.3)
    assert pairs.variance.mean + pairs.bias_and_noise.mean == pytest.approx(pairs.cost.mean)
    assert found.gain.low <= e_out(600) - e_out(1200) <= found.gain.high
    assert found.noise is None
    assert "can't be told apart" in str(found)


def test_the_general_split_is_the_exact_one_under_squared_loss(draws):
    found = diagnose(line(100, 5), "y", model="least-squares")
    problem = draws[0][0]
    member = next(draw.member for _, draw in draws)
    sides = [[table.refit(problem, d) for d in each] for each in table.halves(problem, member)]

    class Disguised:
        best, __call__, statistic = problem.loss.best, problem.loss.__call__, None

    general = table.Resampling.of(replace(problem, loss=Disguised()), *sides)
    assert not general.exact
    assert general.variance.mean == pytest.approx(found.resampling.variance.mean)


@pytest.mark.slow
def test_a_line_through_a_curve_is_bias_and_the_ladder_shows_it():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (400, 1))
    data = frame(X, X[:, 0] + X[:, 0] ** 2 + rng.normal(0, 0.5, 400))
    found = diagnose(data, "y", model="bayesian-linear")
    assert found.cause == "bias or noise"
    assert found.better.model.endswith("trees")
    assert found.gain.low == 0
    assert found.gain.high < 0.05 * found.cost
    e_in = [point.e_in.mean for point in found.by_complexity]
    assert e_in == sorted(e_in, reverse=True)
    assert found.by_complexity[-1].e_out.mean > found.better.e_out.mean


@pytest.mark.slow
def test_many_inputs_and_few_rows_is_variance(short_ladder):
    found = diagnose(line(200, 50), "y", model="least-squares")
    assert found.cause == "variance"
    assert found.gain.high > 0


@pytest.mark.slow
@pytest.mark.parametrize("classes", [False, True])
def test_pure_noise_promises_nothing(short_ladder, classes):
    for seed, model in enumerate([None, "neighbours", "lda" if classes else "least-squares"]):
        rng = np.random.default_rng(seed)
        y = rng.choice(["a", "b"], 80) if classes else rng.normal(size=80)
        found = diagnose(frame(rng.normal(size=(80, 3)), y), "y", model=model)
        assert found.cause == "no pattern"
        assert found.gain.low is None
        assert "Can't tell" in str(found)


def test_repeated_inputs_give_the_noise(short_ladder):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.uniform(-2, 2, (200, 1)), 3, axis=0)
    y = X[:, 0] ** 2 + rng.normal(0, 0.5, 600)
    noise = diagnose(frame(X, y), "y", model="least-squares", independent=True).noise
    assert noise.low == noise.high
    assert noise.low.mean == pytest.approx(y.reshape(200, 3).var(axis=1, ddof=1).mean())
    assert noise.cost.mean > 4 * noise.low.mean


@pytest.mark.slow
def test_repeated_inputs_bracket_the_bayes_error(short_ladder):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 30, (900, 1))
    y = np.where((X[:, 0] > 14) ^ (rng.random(900) < 0.2), "a", "b")
    noise = diagnose(frame(X, y), "y", model="lda").noise
    assert noise.low.mean - 2 * noise.low.se < 0.2 < noise.high.mean + 2 * noise.high.se
    assert noise.low.mean <= noise.high.mean < 0.25


def test_groups_stay_whole(draws):
    who = np.repeat(np.arange(60), 4)
    diagnose(line(240, 2).with_columns(who=who), "y", group="who", model="least-squares")
    assert len(draws) > 30
    for _, draw in draws:
        assert set(np.bincount(who[draw.train])) <= {0, 4}
        assert not set(who[draw.train]) & set(who[draw.test])


@pytest.mark.slow
@pytest.mark.parametrize("time", ["day", None])
def test_time_stays_forward_even_unasked(draws, time):
    day = np.random.default_rng(1).permutation(300)
    data = line(300, 2).with_columns(
        y=pl.col("y") + day / 30, day=np.datetime64("2020-01-01") + day
    )
    found = diagnose(data, "y", time=time, model="bayesian-linear")
    assert found.forward
    assert found.rows == 300
    assert all(day[draw.train].max() < day[draw.test].min() for _, draw in draws)


@pytest.mark.slow
def test_threads_and_units_change_nothing(monkeypatch):
    data = line(60, 2)
    monkeypatch.setattr(os, "cpu_count", lambda: 4)
    found = diagnose(data, "y", "absolute", model="bayesian-linear")
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    assert diagnose(data, "y", "absolute", model="bayesian-linear") == found
    moved = data.with_columns(pl.col("y") * 1e-6, pl.col("x0") * 1e6 + 1.7e9)
    other = diagnose(moved, "y", "absolute", model="bayesian-linear")
    for a, b in zip(*(d.by_size + d.by_complexity for d in (found, other)), strict=True):
        assert b.e_out.mean == pytest.approx(1e-6 * a.e_out.mean, rel=1e-4)


@pytest.mark.slow
def test_a_rare_class_and_profits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    y = np.where(X[:, 0] > 0.8, "b", "a")
    y[0] = "c"
    costs = mr.CostMatrix({"go": {"a": -10, "b": 5, "c": 5}, "stop": {"a": 0, "b": 0, "c": 0}})
    found = diagnose(frame(X, y), "y", costs, model="logistic")
    assert found.floor == pytest.approx(-10 * np.mean(y == "a"))
    assert found.floor <= found.cost < 0


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (12, {}, "at least 20"),
        (40, {"group": "who"}, "only 4 groups"),
        (40, {"model": "nonsense"}, "nonsense"),
        (40, {"model": "blend"}, "combines models"),
        (40, {"model": "linear-rule"}, "no distribution"),
        (40, {"seed": -1}, "seed"),
    ],
)
def test_refusals(rows, options, cause):
    with pytest.raises(mr.InputError, match=cause):
        diagnose(line(rows, 2).with_columns(who=np.arange(rows) % 4), "y", **options)
