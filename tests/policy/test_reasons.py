"""Reasons, against Shapley values by enumeration through the public interface."""

from itertools import product
from math import factorial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import minrisk as mr

SAVED = sorted(Path(__file__).resolve().parents[1].glob("released/version-[134]/*.minrisk"))
COSTS = {
    "approve": {"good": 0, "bad": "amount/200"},
    "review": {"good": 1, "bad": 1},
    "decline": {"good": 3, "bad": 0},
}


def enumerated(gap, row, background):
    """The Shapley values of v(S), the mean gap with the row's own cells in S, and v of none."""
    names, value = background.columns, {}
    mixes = list(product([0, 1], repeat=len(names)))
    every = pl.concat(
        background.with_columns(
            pl.lit(row[n]).alias(n) for n, own in zip(names, mix, strict=True) if own
        )
        for mix in mixes
    )
    value = dict(zip(mixes, gap(every).reshape(len(mixes), -1).mean(axis=1), strict=True))
    d, shares = len(names), dict.fromkeys(names, 0.0)
    for mix, (j, name) in product(mixes, enumerate(names)):
        if not mix[j]:
            weight = factorial(sum(mix)) * factorial(d - 1 - sum(mix)) / factorial(d)
            shares[name] += weight * (value[(*mix[:j], 1, *mix[j + 1 :])] - value[mix])
    return shares | {"base": value[mixes[0]]}


def exact(policy, row, background):
    def gap(table):
        dist, loss = policy.predict_dist(table), policy.loss
        return loss.expected(row["next_best"], dist, table) - loss.expected(
            row["decision"], dist, table
        )

    return enumerated(gap, row, background)


@pytest.fixture(scope="module")
def policy(loans):
    return mr.fit(
        loans(1500), "risk", COSTS, candidates=["logistic", "boosted-trees"], effort="low"
    )


def test_few_columns_get_their_exact_shapley_values(policy, loans):
    rows, background = loans(6, 1), loans(20, 2).drop("risk")
    decided = policy.decide(rows, reasons=2, background=background)
    explained = policy.explain(rows, background=background)
    for row, found in zip(decided.to_dicts(), explained.to_dicts(), strict=True):
        assert found == pytest.approx(exact(policy, row, background), abs=1e-9)
        assert sum(found.values()) == pytest.approx(row["margin"])


@pytest.mark.parametrize("loss", ["squared", "under=4,over=1"])
def test_a_number_is_compared_with_the_usual_decision(quick, sales, loss):
    policy, background = quick(sales(300), "y", loss), sales(9, 2).drop("y")
    decided = policy.decide(sales(3, 1), reasons=1, background=background)
    usual = policy.decide(background)["decision"].median()
    assert decided["next_best"].to_list() == pytest.approx([usual] * 3)
    explained = policy.explain(sales(3, 1), background=background).to_dicts()
    for row, found in zip(decided.to_dicts(), explained, strict=True):
        assert found == pytest.approx(exact(policy, row, background), abs=1e-9)


@pytest.mark.slow
def test_the_defaults_are_near_the_shapley_values_over_the_real_rows(costs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 7))
    bad = rng.random(1200) < expit(X[:, :5] @ [1.5, -1, 0.7, 0.5, 0.3] + X[:, 0] * X[:, 1] - 1)
    table = pl.DataFrame(X).with_columns(risk=np.where(bad, "bad", "good"))
    policy = mr.fit(table, "risk", costs, model="boosted-trees", candidates=[], effort="low")
    rows, real = table.head(8), table.tail(150).drop("risk")
    truth = [exact(policy, row, real) for row in policy.decide(rows, reasons=1).to_dicts()]
    truth, found = pl.DataFrame(truth).drop("base"), policy.explain(rows).drop("base")
    misses = np.abs((found - truth).to_numpy()) / np.abs(truth.to_numpy()).max(1, keepdims=True)
    assert misses.mean() < 0.07 and misses.max() < 0.5  # as the manual states


def test_the_words_name_the_greatest_contributions(policy, loans):
    rows = loans(40, 3)
    decided, explained = policy.decide(rows, reasons=5), policy.explain(rows).drop("base")
    assert decided.drop("next_best", "margin", "^reason_.*$").equals(policy.decide(rows))
    assert (decided["margin"] >= 0).all() and decided["reason_4"].is_null().all()
    for row, shares in zip(decided.to_dicts(), explained.to_dicts(), strict=True):
        name = max(shares, key=shares.get)
        if shares[name] > 0.01:
            assert row["reason_1"].startswith(f"{name} = {row[name]} (+")


def test_the_decision_changes_at_the_value_given_and_no_sooner(policy, loans):
    pattern, steps, tried = (
        r"(\w+) = .*; (\w+) if it (\w+) to (.*)\)",
        {"score": 0.01, "amount": 10},
        set(),
    )
    for row in policy.decide(loans(40, 4), reasons=3).to_dicts():
        reasons = pl.Series([row[f"reason_{k}"] for k in (1, 2, 3)], dtype=pl.String)
        for name, action, way, value in (
            reasons.str.extract_groups(pattern).struct.unnest().drop_nulls().rows()
        ):
            sign = {"rose": 1, "fell": -1}[way]
            assert policy.decide_one(row | {name: value})["decision"] == action != row["decision"]
            nearer = float(value) - sign * min(steps[name], sign * (float(value) - row[name]))
            assert policy.decide_one(row | {name: nearer})["decision"] == row["decision"]
            tried.add((name, way))
    assert len(tried) == 4


def test_a_row_gets_the_same_reasons_alone(policy, loans):
    rows = loans(5, 5).with_columns(score=pl.Series([None, 1.0, 2.0, -1.0, 0.0]))
    together = policy.decide(rows, reasons=2).to_dicts()
    for row, expected in zip(rows.to_dicts(), together, strict=True):
        assert row | policy.decide_one(row, reasons=2) == pytest.approx(expected)
    sums = policy.explain(rows).sum_horizontal()
    assert sums.to_list() == pytest.approx([row["margin"] for row in together])


def test_a_row_with_no_cost_has_no_reasons(policy, loans):
    rows = loans(3, 6).with_columns(amount=pl.Series([900.0, None, 1200.0]))
    decided = policy.decide(rows, reasons=1)
    assert decided["next_best"][1] is None and decided["reason_1"][1] is None
    assert policy.explain(rows)["base"].is_nan().to_list() == [False, True, False]


def test_a_limit_shows_as_a_margin_below_0_and_leaves_no_turning_point(policy, loans):
    rows = loans(60, 7)
    limited = policy.decide(rows, limits="count(decision=review) <= 2", reasons=3)
    moved = limited["decision"] != policy.decide(rows)["decision"]
    assert moved.any() and (limited["margin"] < 0).equals(moved)
    assert not limited["reason_1"].str.contains(" if it ").any()


def test_pandas_keeps_its_index_and_an_input_its_name(quick, loans, costs):
    table = loans(300).rename({"score": "base"})
    rows = table.head(3).to_pandas().set_axis([7, 5, 9])
    found = quick(table, "risk", costs).explain(rows)
    assert found.index.to_list() == [7, 5, 9]
    assert found.columns.to_list() == ["base", "region", "amount", "minrisk_base"]


def test_a_pipeline_of_ones_own_is_explained_on_given_rows(loans, costs):
    train = loans(400, 8).to_pandas()
    columns = make_column_transformer((OneHotEncoder(), ["region"]), ("passthrough", ["score"]))
    own = make_pipeline(columns, LogisticRegression()).fit(
        train.drop(columns="risk"), train["risk"]
    )
    policy, background = (
        mr.adopt(own, loans(600, 9).to_pandas(), "risk", costs),
        loans(8, 2).drop("risk"),
    )
    row = policy.decide(loans(1, 1), reasons=1, background=background).row(0, named=True)
    found = policy.explain(loans(1, 1), background=background).row(0, named=True)
    assert {"amount": 0} | found == pytest.approx(exact(policy, row, background), abs=1e-9)
    assert isinstance(policy.explain(train.head(40)), pd.DataFrame)
    with pytest.raises(mr.InputError, match="background="):
        policy.explain(train.head(3))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_kind_of_saved_policy_adds_up(path):
    if not isinstance(policy := mr.load(path), mr.Policy):
        return
    table = pl.read_csv(path.with_name("rows.csv"))
    rows, options = table.head(2), {"background": table.tail(3)} if "1" in path.parent.name else {}
    if path.stem == "linear-rule":
        with pytest.raises(mr.InputError, match="linear rule"):
            policy.explain(rows)
        return
    margins = policy.decide(rows, reasons=2, **options)["margin"]
    np.testing.assert_allclose(policy.explain(rows, **options).sum_horizontal(), margins, atol=1e-9)


@pytest.mark.parametrize("count", [-1, 2.5, "4"])
def test_a_bad_count_is_refused(policy, loans, count):
    with pytest.raises(mr.InputError, match="reasons must be"):
        policy.decide(loans(2), reasons=count)


def test_a_value_that_would_get_the_fallback_is_not_offered(quick, loans):
    policy = quick(loans(4000), "risk", COSTS)
    top, rows = policy.certificate.scope.up_to, loans(150, 3)

    def offered(**options):
        decided = policy.decide(rows, reasons=3, **options).select("^reason_.*$").unpivot()
        return decided["value"].str.extract(r"^amount.* to (\d+)").cast(int).max()

    assert offered(fallback="review") <= top < offered()
