"""The aggregates, against direct computation from the policy's public answers."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import minrisk as mr
from minrisk.distributions import Censored, Normal, Poisson
from minrisk.insights import Bins, Coverage
from minrisk.insights.decided_rows import DecidedRows
from minrisk.splits.units import Units


def held_back(policy, table):
    rows = table.filter(pl.Series(held_mask(policy, table)))
    return rows, policy.decide(rows)


def held_mask(policy, table):
    return policy.design.units(mr.read_table(table)).hold_back(0.25, seed=0)


def cost(decisions, outcomes, miss=5):
    approved, bad = np.asarray(decisions) == "approve", np.asarray(outcomes) == "bad"
    return miss * (approved & bad) + 1.0 * (~approved & ~bad)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["classes", "weights"])
def test_class_aggregates(name, fitted, table):
    policy = fitted(name)
    rows, decided = held_back(policy, table.with_columns(w=1 + pl.int_range(pl.len()) % 5))
    w = rows["w"].to_numpy() if name == "weights" else np.ones(len(rows))
    found, bad = policy.insights, (rows["risk"] == "bad").to_numpy()
    paid, chance = cost(decided["decision"], rows["risk"]), decided["p_bad"].to_numpy()
    assert (found.held_back, found.rows) == (True, policy.certificate.rows)
    assert found.comparison.own[0] == pytest.approx(np.average(paid, weights=w))
    assert {action: mean for action, mean, _ in found.comparison.constants} == pytest.approx(
        {"approve": 5 * np.average(bad, weights=w), "decline": np.average(~bad, weights=w)}
    )

    for (i, j), count in np.ndenumerate(found.outcomes.rows):
        met = decided["decision"] == found.outcomes.actions[i]
        met = (met & (rows["risk"] == found.outcomes.outcomes[j])).to_numpy()
        assert count == met.sum()
        assert found.outcomes.shares[i, j] == pytest.approx(np.average(met, weights=w), abs=6e-4)

    assert found.calibrated_class == "bad"
    expected = decided["expected_loss"].to_numpy()
    for bins, x, y in [(found.calibration, chance, bad), (found.costs, expected, paid)]:
        quarters = np.split(np.argsort(x), 4)
        assert bins.x == pytest.approx([np.average(x[q], weights=w[q]) for q in quarters])
        assert bins.y == pytest.approx([np.average(y[q], weights=w[q]) for q in quarters])

    shift = found.sensitivity
    for factor, shares, again, kept in zip(
        shift.factors, shift.decisions, shift.cost, shift.kept, strict=True
    ):
        miss = 5 * factor
        new = np.where(chance < 1 / (1 + miss), "approve", "decline")
        assert shares[0] == pytest.approx(np.average(new == "approve", weights=w), abs=6e-4)
        assert again == pytest.approx(np.average(cost(new, rows["risk"], miss), weights=w))
        same = cost(decided["decision"], rows["risk"], miss)
        assert kept == pytest.approx(np.average(same, weights=w))


@pytest.mark.slow
def test_number_aggregates(fitted, table):
    policy = fitted("numbers")
    rows, decided = held_back(policy, table)
    found, y, dist = policy.insights, rows["size"].to_numpy(), policy.predict_dist(rows)
    below = [np.mean(y <= dist.ppf(level)) for level in found.calibration.levels]
    assert found.calibration.below == pytest.approx(below, abs=6e-4)
    quarters = np.split(np.argsort(decided["decision"].to_numpy()), 4)
    assert found.outcomes.y == pytest.approx([y[q].mean() for q in quarters])
    assert found.outcomes.error == pytest.approx([stats.sem(y[q]) for q in quarters])
    doubled = policy.decide(rows, loss="under=8,over=1")["decision"].to_numpy()
    at = list(found.sensitivity.factors).index(2)
    assert found.sensitivity.decisions[at] == pytest.approx(doubled.mean())
    paid = np.maximum(8 * (y - doubled), doubled - y)
    assert found.sensitivity.cost[at] == pytest.approx(paid.mean())


def test_without_held_back_rows_the_folds_are_used(fitted):
    policy = fitted("no certificate")
    assert (policy.insights.held_back, policy.insights.rows) == (False, 400)
    shipped = policy.leaderboard.shipped
    assert policy.insights.comparison.own == pytest.approx((shipped.cv_loss, shipped.cv_se))


@pytest.mark.slow
def test_the_comparison_agrees_with_the_certificate(fitted):
    policy = fitted("baseline")
    found = policy.insights.comparison
    assert found.baseline[0] - found.own[0] == pytest.approx(policy.certificate.saving.estimate)
    assert fitted("withheld").insights.comparison is None


@pytest.mark.parametrize("outcome", ["count", "censored"])
def test_ties_are_placed_at_random_so_a_true_model_is_calibrated(outcome):
    rng = np.random.default_rng(0)
    centre = rng.normal(size=6000) / 2
    y, dist = np.maximum(centre + rng.normal(size=6000), 0), Censored(Normal(centre, 1.0))
    if outcome == "count":
        y, dist = rng.poisson(np.exp(centre)).astype(float), Poisson(np.exp(centre))
    units = Units(np.arange(6000), np.ones(6000), None)
    found = Coverage.of(
        DecidedRows(None, SimpleNamespace(outcomes=y), None, units, None, [dist]), rng
    )
    assert found.below == pytest.approx(found.levels, abs=0.02)


@pytest.mark.slow
def test_shuffling_a_column_of_a_line_costs_twice_its_variance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    table = pl.DataFrame(X, ["a", "b", "c"]).with_columns(y=X @ [1, 3, 0] + rng.normal(size=2000))
    found = mr.fit(table, "y", candidates=["least-squares"]).insights.importance
    assert (found.measure, found.columns) == ("cost", ("b", "a", "c"))
    assert np.all(np.abs(found.rise - [18, 2, 0]) < 3 * found.error + 0.01)
    assert found.error[0] < 1.5


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["adopted", "adopted regressor", "function", "rule for classes", "neighbours", "counts"]
)
def test_the_column_that_matters_is_found(name, fitted):
    found = fitted(name).insights.importance
    assert found.columns[0] == "signal"
    assert found.rise[0] > 2 * found.error[0]


@pytest.mark.slow
def test_a_wide_table_has_only_its_likeliest_columns_tried(fitted):
    found = fitted("wide").insights.importance
    assert len(found.columns) <= 24
    assert found.columns[0] == "x250"


def test_bins_keep_ties_together_and_are_never_small():
    x = np.array([0.0] * 2 + [1.0] * 40 + [2.0] * 30 + [3.0] * 3)
    bins = Bins.of(x, x, Units(np.arange(75), np.ones(75), None))
    assert bins.rows.tolist() == [42, 33]


def test_copies_in_a_group_do_not_narrow_an_error():
    y = np.random.default_rng(0).normal(size=20)
    units = Units(np.repeat(np.arange(20), 3), np.ones(60), None)
    bins = Bins.of(np.zeros(60), np.repeat(y, 3), units)
    assert (bins.error[0], bins.effective_rows[0]) == pytest.approx((stats.sem(y), 20))


@pytest.mark.slow
def test_every_kind_of_policy_holds_only_small_finite_aggregates(kind, fitted):
    found = fitted(kind).insights
    assert (found is None) == (kind == "four rows")
    for part in vars(found).values() if found else []:
        if isinstance(part, Bins):
            assert part.rows.min() >= 5
        for value in getattr(part, "__dict__", {}).values():
            if isinstance(value, np.ndarray):
                assert np.isfinite(value).all()
                assert max(value.shape) <= 30


@pytest.mark.slow
def test_a_class_that_only_held_back_rows_have(fitted, table):
    first = int(held_mask(fitted("classes"), table).argmax())
    risk = table["risk"].clone().scatter(first, "fraud")
    policy = mr.fit(table.select("signal", risk), "risk", candidates=["logistic"])
    assert policy.insights.outcomes.outcomes == ("bad", "good", None)
    assert policy.insights.outcomes.rows[:, -1].sum() == 1
    assert np.isfinite(policy.insights.importance.rise).all()
