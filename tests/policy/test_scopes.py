"""Costs that read an amount: scopes, each saving's own range, and the rivals."""

import json

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit

import minrisk as mr
from minrisk.bounds import upper_bound
from minrisk.certify.savings import _sequential_lower
from minrisk.certify.summaries import RowValues
from minrisk.report import page

COSTS = mr.CostMatrix(
    {"approve": {"good": 0, "bad": "0.6*amount"}, "decline": {"good": "0.1*amount", "bad": 0}}
)


def loans(n, seed=0, intercept=-1.9, slope=1.2):
    """Simulated, with log-normal amounts."""
    rng = np.random.default_rng(seed)
    x, amount = rng.normal(size=n), rng.lognormal(7, 1, n).round(2)
    risk = np.where(rng.random(n) < expit(intercept + slope * x), "bad", "good")
    return pl.DataFrame({"x": x, "amount": amount, "risk": risk})


@pytest.fixture(scope="module")
def policy(quick):
    return quick(loans(4000), "risk", COSTS)


def held_costs(policy, table, held_back):
    rows = policy.decide(table.filter(held_back(policy)))
    return rows, policy.loss(rows["decision"].to_numpy(), rows["risk"].to_numpy(), rows)


@pytest.mark.slow
def test_a_scope_is_bounded_on_its_own_rows_with_no_cap(policy, held_back):
    rows, costs = held_costs(policy, loans(4000), held_back)
    fitted = loans(4000).filter(~held_back(policy))["amount"]
    for scope, share in zip(policy.certificate.scopes, (0.9, 0.95, 0.99), strict=True):
        inside = (rows["amount"] <= scope.up_to).to_numpy()
        assert scope.column == "amount"
        assert (
            share <= scope.share == approx((fitted <= scope.up_to).mean())
            and scope.share < share + 0.01
        )
        assert scope.estimate == approx(costs[inside].mean())
        assert scope.upper == approx(upper_bound(costs[inside], 0, 0.6 * scope.up_to, 1 - 0.05 / 3))
        excess = (costs - COSTS("decline", rows["risk"].to_numpy(), rows))[inside]
        alone = -upper_bound(excess, -scope.up_to, 0.6 * scope.up_to)
        assert scope.saving.estimate == approx(-excess.mean())
        assert scope.saving.lower <= alone and scope.saving.cap is None


@pytest.mark.slow
def test_the_widest_proven_scope_leads_and_other_rows_get_a_caution(policy):
    certificate = policy.certificate
    lead = max((s for s in certificate.scopes if s.saving.proven), key=lambda s: s.up_to)
    assert certificate.scope == lead and lead.share >= 0.95
    first, _, rest = certificate.headline.partition("Over all rows")
    assert f"'amount' up to {lead.up_to:,.0f}" in first and "capped at" in rest
    assert f"up to {lead.up_to:,.0f}, which is" in page(policy)
    assert json.loads(json.dumps(certificate.to_dict()))["scopes"][0]["column"] == "amount"
    rows = {"x": [0, 0], "amount": [lead.up_to, lead.up_to + 1]}
    inside, outside = policy.decide(rows)["caution"]
    assert inside is None and "outside the certified scope" in outside


@pytest.mark.slow
def test_scopes_are_saved_and_serve_other_costs(policy, quick, tmp_path):
    policy.save(tmp_path / "m")
    assert mr.load(tmp_path / "m").certify(loans(4000)).scopes == policy.certificate.scopes
    flat = quick(loans(4000), "risk")
    assert flat.certificate.scopes == ()
    assert flat.certify(loans(4000), COSTS).scopes[0].upper == approx(
        policy.certificate.scopes[0].upper
    )


def test_a_scope_narrows_the_column_that_matters_and_limits_the_others(quick):
    table = loans(1000).with_columns(term=12.0 * (1 + pl.int_range(1000) % 5))
    costs = {"approve": {"good": 0, "bad": "20/term*amount"}, "decline": {"good": 99, "bad": 0}}
    scope = quick(table, "risk", costs).certificate.scopes[0]
    assert scope.column == "amount" and 0 < scope.limits["term"][0] <= 12


@pytest.mark.parametrize("rival", ["approve", "decline", "review", None])
def test_the_worst_excess_is_that_of_a_search(rival):
    costs = mr.CostMatrix(COSTS.to_dict() | {"review": {"good": "5+0.05*amount", "bad": 20}})
    table = costs.tabulate(["good", "bad"], {"amount": np.linspace(0, 500, 501)})
    theirs = table.min(axis=1) if rival is None else table[:, costs.choices.index(rival)]
    worst = (table - theirs[:, None]).max()
    assert (
        worst <= costs.worst_excess(rival, (-np.inf, np.inf), {"amount": (0, 500)}) <= 1.05 * worst
    )


@pytest.mark.slow
def test_the_scopes_savings_hold_together_and_the_first_is_tested_in_full():
    """Two-valued excesses, for which the bound is exact, at 50% so that a fault would show."""
    rng, missed = np.random.default_rng(0), 0
    for _ in range(300):
        left, false = 0.5, False
        for k, chance in enumerate([0.4, 0.45, 0.5]):
            excess = RowValues.of(2.0 * (rng.random(400) < chance) - 1, -1, 1)
            lower, rest = _sequential_lower([excess], left, 0.05, 1 / (3 - k))
            assert (lower > 0) == (excess.upper(1 - left) < 0)
            false, left = false or lower > 1 - 2 * chance, rest + 1e-9
        missed += false
    assert 0.3 < missed / 300 < 0.56


@pytest.mark.slow
def test_a_saving_over_a_flat_fee_is_not_capped_by_an_action_never_taken(quick):
    table = loans(3000, slope=3).with_columns(pl.col("amount") * 20)
    costs = {"approve": {"good": 0, "bad": "0.6*amount"}, "review": {"good": 3000, "bad": 3000}}
    certificate = quick(table, "risk", costs).certificate
    assert certificate.upper < 3000 and certificate.saving.proven
    assert certificate.saving.cap <= certificate.cap < 0.6 * table["amount"].max()


def test_a_baseline_does_not_hide_the_best_constant_action(quick, costs, held_back):
    table = loans(1200).with_columns(today=pl.lit("decline"))
    policy = quick(table, "risk", costs, baseline="today")
    rows, ours = held_costs(policy, table, held_back)
    baseline, constant = policy.certificate.savings
    assert baseline == policy.certificate.saving and baseline.column == "today"
    theirs = [costs(a, rows["risk"].to_numpy()).mean() for a in ("approve", "decline")]
    assert constant.estimate == approx(min(theirs) - ours.mean())
    assert "the best constant action" in str(policy.certificate)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["under=4,over=1", "squared"])
def test_a_number_is_compared_with_a_quantile_for_each_item(quick, held_back, loss):
    rng = np.random.default_rng(0)
    item, x = rng.integers(6, size=1600), rng.normal(size=1600)
    table = pl.DataFrame({"item": [f"i{k}" for k in item], "x": x})
    table = table.with_columns(y=10 * item + x + (1 + item / 3) * rng.normal(size=1600))
    policy = quick(table, "y", "under=4,over=1")
    held, chosen = held_back(policy), mr.losses.as_loss(loss)
    best = pl.col("y").mean() if loss == "squared" else pl.col("y").quantile(0.8)
    rows = policy.decide(table.filter(held), loss)
    rows = rows.join(table.filter(~held).group_by("item").agg(rule=best), on="item")
    ours, theirs = (chosen(rows[name], rows["y"]).mean() for name in ("decision", "rule"))
    constant, rule = policy.certify(table, loss).savings
    assert (rule.against, rule.column) == ("rule", "item")
    assert rule.estimate + ours == approx(theirs, rel=0.01)
    assert rule.estimate < constant.estimate / 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "cause"),
    [({}, None), ({"slope": 0.5}, "inputs tell less"), ({"intercept": -1.4}, "'bad' is more")],
)
def test_a_watch_sees_what_large_amounts_hide(policy, tmp_path, change, cause):
    for seed in range(1, 5):
        verdict = mr.watch(policy, loans(1000, seed, **change), tmp_path / "state")
    assert verdict.alarm == bool(cause) and len(verdict.checks) == 6
    assert cause is None or cause in str(verdict).splitlines()[0]
    assert mr.watch(policy, loans(99, 9), tmp_path / "own", at_most=500).checks == ()


def test_a_scopes_saving_names_the_rows_that_have_a_baseline(quick):
    table = loans(4000).with_columns(today=pl.when(pl.col("x") > 1).then(pl.lit("approve")))
    certificate = quick(table, "risk", COSTS, baseline="today").certificate
    assert f"on the {certificate.scope.saving.rows} rows with one" in certificate.headline
