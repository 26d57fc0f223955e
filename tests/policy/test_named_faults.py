"""One message names all the missing columns, and the place of a cost that doesn't suit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import minrisk as mr

COSTS = {"go": {True: "0.5*amount", False: 0}, "stop": {True: 0, False: 1}}


def rows(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, 200))
    late = x + y + rng.normal(size=200) > 0
    return pl.DataFrame({"x": x, "y": y, "amount": rng.uniform(1, 5, 200), "late": late})


@pytest.fixture(scope="module")
def policy():
    return mr.fit(rows(0), "late", COSTS, model="logistic", ignore="amount", independent=True)


@pytest.fixture
def costs(tmp_path):
    def read(text):
        (tmp_path / "costs.csv").write_text("Source,ledger\n\n" + text)
        return mr.CostMatrix.read(tmp_path / "costs.csv")

    return read


def test_every_missing_column_is_named(policy):
    other = pl.DataFrame({"amonut": [1.0]})
    for use in policy.decide, policy.explain, lambda table: policy.decide_one(table.to_dicts()[0]):
        with pytest.raises(
            mr.InputError, match="no column 'x', 'y' or 'amount'; nearest: 'amonut'"
        ):
            use(other)
    with pytest.raises(mr.InputError, match="no column 'x', 'y', 'late' or 'amount'"):
        policy.certify(other)


@pytest.mark.parametrize(
    ("text", "cause", "place"),
    [
        ("action,0,1\ngo,0,5\nstop,1,amout\n", "no column 'amout'", "line 5, column '1'"),
        ("action,0,1\ngo,0,5*late\nstop,1,0\n", "read the target", "line 4, column '1'"),
        ("action,0,2\ngo,0,5\nstop,1,0\n", "lack the outcome", "line 3"),
        ("action,cost\ngo,5*latte\nstop,1\n", "no cost reads", "line 4, column 'cost'"),
        ("action,cost\ngo,5*late\nstop,fee\n", "no column 'fee'", "line 5, column 'cost'"),
        ("action,0,1\ngo,0,N/A\nstop,1,0\n", "is no cost", "line 4, column '1'"),
        ("action,a,A\ngo,0,5\nstop,1,0\n", "outcome 'A' twice", "line 3"),
    ],
)
def test_a_bad_cost_is_placed(policy, costs, text, cause, place):
    with pytest.raises(mr.InputError, match=cause) as error:
        policy.decide(rows(1), costs(text))
    assert f"costs.csv', {place}" in str(error.value)


def test_a_model_file_holds_no_path_of_its_costs(policy, costs, tmp_path):
    loss = costs("action,0,1\ngo,0,amount\nstop,1,0\n")
    replace(policy, loss=loss).save(tmp_path / "m")
    assert loss.cited("amount") and not mr.load(tmp_path / "m").loss.cited("amount")


def test_costs_may_be_a_dataframe(policy):
    frame = pd.DataFrame(COSTS).T
    assert policy.decide(rows(1), frame).equals(policy.decide(rows(1)))
    limited = policy.with_limits(rows(1), "share(decision=stop) <= 0.9", frame)
    assert limited.loss.choices == ["go", "stop"]


def test_true_and_false_may_come_back_as_numbers(policy):
    coded = rows(1).with_columns(pl.col("late").cast(int))
    assert policy.certify(coded, "zero-one") == policy.certify(rows(1), "zero-one")
