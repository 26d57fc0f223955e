"""Rows unlike the fitted ones: what is predicted for them, and how they are marked."""

import json

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import minrisk as mr
from minrisk.cli import main

BY_AMOUNT = {"approve": {"good": 0, "bad": "amount"}, "review": {"good": 300, "bad": 300}}


def blanked(table, *names):
    return table.with_columns(pl.lit(None).alias(name) for name in names)


@pytest.fixture(scope="module")
def policy(loans, quick):
    return quick(loans(1200), "risk", BY_AMOUNT)


@pytest.mark.parametrize("model", ["logistic", "boosted-trees"])
def test_a_row_with_no_inputs_gets_the_base_rate(loans, model):
    table = loans(800)
    policy = mr.fit(table, "risk", candidates=[model], effort="low", holdout=0)
    row = policy.decide(blanked(table[:1], "score", "region", "amount")).row(0, named=True)
    assert row["p_bad"] == approx((table["risk"] == "bad").mean(), abs=0.01)
    assert row["caution"] == "missing 'score', 'region', 'amount'"


def test_an_unknown_number_gets_its_conditional_distribution(quick):
    """y = a + b + noise, where b = 0.8 a + 0.6 z. Given a, its mean is 1.8 a."""
    a, z, noise = np.random.default_rng(0).normal(size=(3, 3000))
    table = pl.DataFrame({"a": a, "b": 0.8 * a + 0.6 * z, "y": 1.8 * a + 0.6 * z + 0.3 * noise})
    policy, given = quick(table, "y"), np.array([-1.0, 0.0, 1.0])
    rows = policy.decide({"a": given, "b": [None] * 3})
    assert rows["mean"].to_numpy() == approx(1.8 * given, abs=0.06)
    assert rows["expected_loss"].to_numpy() == approx([0.45] * 3, rel=0.15)
    assert rows["q95"].to_numpy() == approx(stats.norm.ppf(0.95, 1.8 * given, 0.45**0.5), abs=0.15)


def test_an_unknown_category_is_told_by_a_related_one(quick):
    rng = np.random.default_rng(0)
    town = rng.integers(6, size=900)
    table = pl.DataFrame({"town": [f"t{k}" for k in town], "land": [f"l{k // 2}" for k in town]})
    table = table.with_columns(y=10.0 * (town // 2) + rng.normal(size=900))
    rows = quick(table, "y").decide(blanked(table[:30], "land"))
    assert rows["decision"].to_numpy() == approx(10 * (town[:30] // 2), abs=0.6)


def test_a_row_is_decided_alike_in_any_batch_and_after_saving(policy, loans, tmp_path):
    table = pl.concat([loans(5, 1), blanked(loans(5, 2), "score")], how="vertical_relaxed")[::-1]
    together = policy.decide(table)["p_bad"].to_numpy()
    policy.save(tmp_path / "m")
    saved = mr.load(tmp_path / "m")
    assert [saved.decide(table[k])["p_bad"][0] for k in range(10)] == approx(together)
    assert policy.predict_dist(table).pdf("bad") == approx(together)


def test_gaps_that_the_fitting_rows_had_keep_their_meaning(loans, quick):
    table = loans(1000)
    silent = (pl.col("risk") == "bad") & (pl.int_range(1000) % 3 == 0)
    policy = quick(table.with_columns(amount=pl.when(~silent).then("amount")), "risk")
    usual = policy.decide(blanked(table[:50], "amount"))
    assert usual["p_bad"].mean() > 0.7 and usual["caution"].count() == 0
    failed = policy.decide(blanked(table[:50], "amount", "score"))
    assert failed["p_bad"].mean() == approx((table["risk"] == "bad").mean(), abs=0.05)


@pytest.mark.parametrize(
    ("change", "caution"),
    [
        ({}, None),
        ({"score": None}, "missing 'score'"),
        ({"region": "east"}, "a rare or unseen value in 'region'"),
        ({"score": 40.0}, "far outside the fitted range in 'score'"),
        ({"amount": -900.0}, "a negative amount in 'amount'"),
        ({"amount": None}, "its costs can't be worked out"),
    ],
)
def test_a_caution_names_its_cause_and_takes_the_fallback(policy, change, caution):
    usual = {"score": 2.0, "region": "north", "amount": 200.0}
    rows = policy.decide(pl.DataFrame([usual, usual | change]), fallback="Review")
    assert rows["caution"][0] is None and rows["decision"][0] == "approve"
    if caution is not None:
        assert caution in rows["caution"][1] and rows["decision"][1] == "review"
        assert "amount" in change or rows["expected_loss"][1] == 300


def test_ordinary_rows_have_no_caution_and_no_warning(loans, quick, caplog):
    policy = quick(loans(1200), "risk")
    assert policy.decide(loans(3000, 1))["caution"].count() <= 3
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_a_fallback_must_be_an_action(policy, loans, quick, sales):
    with pytest.raises(mr.InputError, match="no action 'reveiw'; nearest: 'review'"):
        policy.decide(loans(3), fallback="reveiw")
    numbers, row = quick(sales(200), "y"), {"price": [None], "other": [0.0]}
    assert numbers.decide(row, fallback="2.5")["decision"][0] == 2.5
    with pytest.raises(mr.InputError, match="must be a number"):
        numbers.decide(row, fallback="review")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"score": 0.25}, "column 'score': it has one value in every row"),
        ({"region": pl.lit("west")}, "column 'region': it has one value in every row"),
        ({"score": pl.col("score") + 1}, "column 'score': it has shifted"),
    ],
)
def test_a_stuck_or_shifted_column_is_named_once(policy, loans, caplog, change, said):
    policy.decide(loans(500, 1).with_columns(**change))
    (warning,) = (record.getMessage() for record in caplog.records if record.levelname == "WARNING")
    assert warning.startswith(said)


def test_the_command_counts_the_cautions(policy, loans, tmp_path, capsys):
    policy.save(model := tmp_path / "m")
    loans(4, 1).with_columns(amount=100, score=pl.Series([1, 2, None, 3])).write_csv(
        tmp_path / "t.csv"
    )
    assert (
        main(["decide", str(model), str(tmp_path / "t.csv"), "--fallback", "review", "--json"]) == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["cautions"] == 1 and found["columns"]["decision"][2] == "review"
