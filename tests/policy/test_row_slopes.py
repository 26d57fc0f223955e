"""`under` and `over` that read columns. All tables are simulated."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import minrisk as mr
from minrisk.distributions import Normal
from minrisk.errors import InputError
from minrisk.losses import as_loss

MARGINS = "under=[Unit Price]-cost,over=cost"


def shop(rows, seed):
    rng = np.random.default_rng(seed)
    item, heat = rng.integers(3, size=rows), rng.normal(size=rows)
    cost = rng.uniform(1, 3, rows)
    price = cost * np.array([1.2, 2, 8])[item] * rng.uniform(0.9, 1.1, rows)
    demand = 50 + 15 * item + 8 * heat + rng.normal(0, 6, rows)
    columns = {"item": np.array(list("abc"))[item], "heat": heat, "Unit Price": price}
    return pl.DataFrame(columns | {"cost": cost, "demand": demand})


def costs(table, orders):
    short = table["demand"].to_numpy() - orders
    cost = table["cost"].to_numpy()
    return np.where(short > 0, (table["Unit Price"].to_numpy() - cost) * short, -cost * short)


def fitted(loss):
    return mr.fit(shop(1500, 0), "demand", loss, candidates=["bayesian-linear"])


@pytest.fixture(scope="module")
def policy():
    return fitted(MARGINS)


def test_a_spec_keeps_its_columns_and_reads_back():
    loss = as_loss(" Over = min(Waste, 2), UNDER = [Unit Price] - cost")
    assert loss == mr.UnderOver(under="[Unit Price] - cost", over="min(Waste, 2)")
    assert loss == as_loss(str(loss))
    assert loss.columns == ("Unit Price", "cost", "Waste") and loss.slopes is None
    assert as_loss("under=2*2,over=50%").slopes == (4, 0.5)
    assert mr.Absolute().row_slopes(None) == (1, 1) and mr.Squared().row_slopes(None) is None


def test_each_row_gets_the_newsvendors_quantile_and_cost():
    under, over = np.array([4.0, 1, 0.5]), np.array([1.0, 1, 3])
    z = stats.norm.ppf(under / (under + over))
    found = mr.UnderOver(under="u", over="o").decide(Normal(100, 400), {"u": under, "o": over})
    assert found.action == pytest.approx(100 + 20 * z)
    assert found.expected_loss == pytest.approx((under + over) * 20 * stats.norm.pdf(z))


def test_a_free_side_gives_a_finite_decision():
    rows = {"u": [0, 1, 0], "o": [1, 0, 0]}
    found = mr.UnderOver(under="u", over="o").decide(Normal(0, 1), rows)
    assert found.action == pytest.approx([-4.753, 4.753, 0], abs=1e-3)
    assert np.all(found.expected_loss < 1e-5)


def test_the_best_constant_is_that_of_a_search():
    table, w = shop(200, 1), np.random.default_rng(1).exponential(size=200)
    best = min(table["demand"], key=lambda order: w @ costs(table, order))
    assert as_loss(MARGINS).best_constant(table["demand"].to_numpy(), w, table) == best


@pytest.mark.slow
def test_the_certificate_holds_and_its_rivals_are_the_best_of_their_kind(policy, tmp_path):
    policy.save(tmp_path / "m.minrisk")
    loaded, new = mr.load(tmp_path / "m.minrisk"), shop(20_000, 2)
    own = costs(new, loaded.decide(new)["decision"].to_numpy()).mean()
    assert own < policy.certificate.upper < 1.6 * own
    grid = np.arange(40, 110)
    constant = min(costs(new, order).mean() for order in grid)
    assert 0 < policy.certificate.saving.lower < constant - own
    rule = policy.decider.main.rule
    by_item = sum(min(costs(part, a).sum() for a in grid) for part in new.partition_by("item"))
    assert costs(new, rule.act(mr.tables.read_table(new))).sum() < 1.05 * by_item
    assert "[Unit Price]-cost a unit" in loaded._repr_html_()


@pytest.mark.slow
def test_a_saved_model_takes_them_as_a_new_loss():
    plain, new = fitted("squared"), shop(20_000, 3)
    certificate = plain.certify(shop(2000, 4), MARGINS)
    own = costs(new, plain.decide(new, MARGINS)["decision"].to_numpy()).mean()
    constant = min(costs(new, order).mean() for order in np.arange(40, 110))
    assert own < certificate.upper and 0 < certificate.saving.lower < constant - own
    with pytest.raises(InputError, match="--cap"):
        plain.certify(shop(500, 5).with_columns(fee=2.0), "under=fee,over=1")


@pytest.mark.slow
def test_a_row_with_a_negative_or_missing_slope_has_no_cost(policy):
    table = shop(300, 6).with_columns(cost=pl.Series([1e3, None] + [1.0] * 298))
    assert policy.decide(table)["decision"].is_null().to_list() == [True] * 2 + [False] * 298
    with pytest.raises(InputError, match="below 0"):
        policy.certify(table)
    with pytest.raises(InputError, match="below 0"):
        mr.fit(table, "demand", MARGINS)
