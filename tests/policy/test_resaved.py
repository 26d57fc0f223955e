"""The fitted table, exported again in another style, must not pass for new rows."""

import numpy as np
import polars as pl
import pytest

import minrisk as mr


def accounts(seed, columns=2, n=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    return pl.DataFrame(X).with_columns(
        rate=rng.uniform(0.02, 0.09, n),
        owner=rng.random(n) < 0.5,
        region=rng.choice(["north", "south", "west"], n),
        y=np.where(X[:, 0] > rng.normal(size=n), "a", "b"),
    )


def rounded(table, decimals=2):
    return table.with_columns(pl.col(pl.Float64).round(decimals))


def abbreviated(table):
    return table.with_columns(pl.col("region").str.slice(0, 1))


@pytest.mark.slow
@pytest.mark.parametrize("columns", [2, 5, 30])
@pytest.mark.parametrize("change", [rounded, abbreviated, lambda t: abbreviated(rounded(t))])
@pytest.mark.some_cases(3)
def test_a_changed_copy_is_refused_and_changed_new_rows_count(quick, columns, change):
    table = accounts(0, columns)
    policy = quick(table, "y")
    part = pl.concat([table[:200], accounts(1, columns, 200)]).sample(400, shuffle=True, seed=0)
    for given in (table, part):
        with pytest.raises(mr.InputError, match="nearly the same"):
            policy.certify(change(given))
    for seed, n in enumerate([20, 400, 5000] * 2, start=2):
        assert policy.certify(change(accounts(seed, columns, n))).rows == n


@pytest.mark.slow
@pytest.mark.parametrize("words", [("1", "0"), ("WAHR", "FALSCH"), ("t", "f"), ("Yes", "No")])
def test_true_and_false_may_be_spelt_another_way(quick, words):
    table = accounts(0)
    policy = quick(table, "y")
    copy = table.with_columns(pl.col("owner").replace_strict([True, False], list(words)))
    assert policy.certify(copy).upper == policy.certificate.upper
    assert policy.decide(copy)["p_a"].equals(policy.decide(table)["p_a"])


def test_respelt_labels_are_refused_where_the_numbers_tell_too_little(quick):
    table = accounts(0).select("owner", "region", "y")
    with pytest.raises(mr.InputError, match="'region' has none of the values"):
        quick(table, "y").certify(abbreviated(table))


@pytest.mark.slow
def test_a_later_row_of_the_same_customer_is_not_a_copy(quick):
    table = accounts(0, 10)
    later = table.with_columns(accounts(1)["rate"])
    assert quick(table, "y").certify(later).rows == 400
