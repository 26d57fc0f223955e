"""Point masses, peaks and limits reach the decisions. All tables are simulated."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import minrisk as mr
from minrisk.models.nonlinear.errors import Shape

pytestmark = pytest.mark.slow
FREE = "free-form-blend"


def happens(rng, logit):
    return rng.random(logit.shape) < expit(logit)


SHAPES = {
    "zeros": lambda rng, a, b: happens(rng, 1.5 * a - 1) * rng.poisson(40 * np.exp(b / 3)),
    "claims": lambda rng, a, b: happens(rng, a) * rng.lognormal(5 + b / 2, 0.4),
    "peaks": lambda rng, a, b: rng.normal(40 * happens(rng, 1.5 * a) + 5 * b, 3),
    "bounded": lambda rng, a, b: rng.beta(4 * expit(a), 4 * expit(-a)),
    "censored": lambda rng, a, b: np.minimum(rng.normal(50 + 10 * a, 8), 55),
    "sold out": lambda rng, a, b: np.minimum(rng.poisson(28 * np.exp(a / 4)), 30),
}


def table_of(draw, rows=800, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    return pl.DataFrame({"a": a, "b": b, "y": draw(rng, a, b)})


def fitted(table, **options):
    return mr.fit(table, "y", candidates=["bayesian-linear"], **options)


def test_the_default_fit_orders_for_the_days_that_sell():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.normal(size=800)})
    policy = mr.fit(table.with_columns(y=(rng.random(800) < 0.3) * rng.poisson(40, 800)), "y")
    truth = mr.distributions.ZeroInflated(mr.distributions.Poisson(40), 0.7)
    for under, cost in (4, 31.4), (19, 37.7), (99, 42.7):
        decided = policy.decide(table, loss=(loss := mr.UnderOver(under=under, over=1)))
        assert loss.expected(decided["decision"].to_numpy(), truth).mean() < 1.1 * cost
        assert decided["expected_loss"].mean() == pytest.approx(cost, rel=0.1)


@pytest.mark.parametrize("draw", SHAPES.values(), ids=SHAPES)
def test_costs_are_near_the_best_and_as_expected(draw):
    policy, new = fitted(table_of(draw)), table_of(draw, 200, seed=1)
    truth = draw(np.random.default_rng(2), *(np.tile(new[c].to_numpy(), (2000, 1)) for c in "ab"))
    for under in 1, 9, 99:
        loss = mr.UnderOver(under=under, over=1)
        best = loss(np.quantile(truth, loss.level, axis=0), truth).mean()
        decided = policy.decide(new, loss=loss)
        assert loss(decided["decision"].to_numpy(), truth).mean() < 1.1 * best
        assert decided["expected_loss"].mean() == pytest.approx(best, rel=0.15)


@pytest.mark.parametrize(("shape", "limit"), [("censored", 55), ("sold out", 30)])
def test_no_order_passes_a_hard_limit(shape, limit):
    new = {"a": [1.0, 3.0, 30.0], "b": [0.0] * 3}
    decided = fitted(table_of(SHAPES[shape])).decide(new, loss="under=99,over=1")
    assert decided["decision"].to_list() == [limit] * 3


def test_one_wild_row_does_not_move_the_orders():
    table = table_of(SHAPES["zeros"], 400)
    wild = table.with_columns(table["y"].scatter(0, 10**8))
    policy = fitted(wild, holdout=0)
    assert (
        40 <= policy.decide({"a": [1.0], "b": [0.0]}, loss="under=19,over=1")["decision"][0] <= 60
    )
    assert "free-form" in repr(policy.leaderboard)


def test_units_and_offsets_change_nothing():
    table = table_of(SHAPES["censored"], 300)
    moved = table.with_columns(a=pl.col("a") * 1e6 + 5, y=pl.col("y") * 1e-3 - 7)
    first, second = (fitted(each).decide(each, loss="under=4,over=1") for each in (table, moved))
    np.testing.assert_allclose((second["decision"] + 7) * 1e3, first["decision"], rtol=1e-5)


def test_a_saved_model_decides_alike_and_holds_no_row(tmp_path):
    table = table_of(SHAPES["claims"], 300)
    policy = fitted(table, model=FREE)
    policy.save(tmp_path / "m")
    assert mr.load(tmp_path / "m").decide(table).equals(policy.decide(table))
    experts = policy.predictor.blends[FREE].free_form.experts
    held = np.append(experts.grid.edges, experts.warp.values)
    assert set(held) & set(table["y"]) == {0}


def test_it_is_left_out_where_a_bell_curve_fits():
    policy = fitted(table_of(lambda rng, a, b: rng.normal(a + b)))
    assert FREE not in [entry.name for entry in policy.leaderboard]


def test_lumps_are_found_in_a_series_with_a_trend():
    rng, day = np.random.default_rng(0), np.arange(600)
    y = (rng.random(600) < 0.4) * rng.poisson(30 + day / 20)
    policy = fitted({"day": day, "y": y}, time="day", holdout=0)
    assert 68 <= policy.decide({"day": [610]}, loss="under=99,over=1")["decision"][0] <= 84


def test_a_rare_amount_in_a_long_table_keeps_its_chance():
    table = table_of(lambda rng, a, b: happens(rng, 0 * a - 4) * rng.normal(500, 20, len(a)), 9000)
    dist = fitted(table, holdout=0).predict_dist(table[:500])
    assert dist.sf(0).mean() == pytest.approx((table["y"] > 0).mean(), rel=0.1)


def test_the_tail_kept_for_surprises_does_not_swell_a_lognormal():
    z = np.random.default_rng(0).normal(0, 1.25, 600)
    shape = Shape.of(z, np.ones(600)).for_logs(z, 0.8)
    assert shape.exp_around(0.0, 0.8).mean() == pytest.approx(np.exp(0.8 * z).mean(), rel=0.04)
