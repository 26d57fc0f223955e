"""Rows that the model learned from never count."""

import numpy as np
import polars as pl
import pytest

import minrisk as mr


def ticks(n, seed, columns=3):
    """Simulated yes/no answers: so few distinct rows that every one repeats."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, columns)) < 0.5
    y = rng.random(n) < 0.2 + 0.6 * X[:, 0]
    return pl.DataFrame(np.where(X, "yes", "no")).with_columns(y=np.where(y, "a", "b"))


def shuffled(table):
    return table[np.random.default_rng(5).permutation(len(table))]


@pytest.fixture(scope="module")
def fitted(loans, quick):
    table = loans(400)
    return quick(table, "risk"), table


def test_the_original_in_any_form_gives_the_same_certificate(fitted, tmp_path):
    policy, table = fitted
    table.write_csv(tmp_path / "t.csv", separator=";", decimal_comma=True)
    reworked = shuffled(table).with_row_index("id").select(reversed(["id", *table.columns]))
    for same in (tmp_path / "t.csv", table.to_pandas(), reworked):
        certificate = policy.certify(same)
        assert certificate.rows == 100
        assert certificate.upper == pytest.approx(policy.certificate.upper)


@pytest.mark.parametrize("arrange", [lambda t: t, shuffled, lambda t: t.sort("risk")])
@pytest.mark.parametrize("more", [1, 300, 30000])
def test_a_table_that_holds_the_original_loses_the_fitted_rows(fitted, loans, arrange, more):
    policy, table = fitted
    assert policy.certify(arrange(pl.concat([loans(more, 1), table]))).rows == 100 + more


@pytest.mark.parametrize("arrange", [lambda t: t, shuffled])
def test_the_original_and_more_copies_of_it_are_refused(fitted, arrange):
    policy, table = fitted
    with pytest.raises(mr.InputError, match="beyond chance"):
        policy.certify(arrange(pl.concat([table, table[:50]])))


@pytest.mark.parametrize("taken", [1, 10, 299])
def test_any_other_overlap_is_refused(held_back, fitted, loans, taken):
    policy, table = fitted
    learned = table.filter(~held_back(policy))
    with pytest.raises(mr.InputError, match=f"beyond chance: {taken} row"):
        policy.certify(shuffled(pl.concat([loans(500, 1), learned[:taken]])))


@pytest.mark.parametrize("with_original", [False, True])
def test_two_halves_of_a_table_with_a_few_duplicates_certify_without_them(
    held_back, loans, quick, with_original
):
    table = loans(1000)
    old, new = shuffled(pl.concat([table, table[:20]])).iter_slices(510)
    policy = quick(old, "risk")
    learned = old.filter(~held_back(policy))
    strays = len(new.join(learned, on=new.columns, how="semi"))
    certificate = policy.certify(pl.concat([old, new]) if with_original else new)
    assert strays and certificate.rows == 510 - strays + with_original * (510 - len(learned))
    with pytest.raises(mr.InputError, match="beyond chance"):
        policy.certify(shuffled(pl.concat([new, learned[:40]])))


def test_nothing_is_left_of_the_fitting_rows(loans, quick):
    with pytest.raises(mr.InputError, match="learned from all"):
        quick(loans(200), "risk", holdout=0).certify(loans(200))


@pytest.mark.parametrize("columns", [1, 3, 7, 12])
def test_honest_duplicates_all_count(quick, columns):
    policy = quick(ticks(600, 0, columns), "y")
    for seed, n in enumerate([30, 200, 600, 1500, 6000] * 3, start=1):
        new = ticks(n, seed, columns)
        assert policy.certify(new.sort(new.columns) if seed > 10 else new).rows == n


def test_a_table_of_categories_is_still_recognised(quick):
    table, new = ticks(600, 0), ticks(900, 1)
    policy = quick(table, "y")
    assert policy.certify(shuffled(table)).upper == pytest.approx(policy.certificate.upper)
    honest = policy.certify(pl.concat([table, new]))
    assert honest.rows == 150 + 900
    assert policy.certify(shuffled(pl.concat([table, new]))).upper >= honest.upper - 1e-9
    with pytest.raises(mr.InputError, match="beyond chance"):
        policy.certify(pl.concat([table[:300], new[:100]]))


def readings(n, seed, columns=6):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    return pl.DataFrame(X).with_columns(y=np.where(X[:, 0] > rng.normal(size=n), "a", "b"))


@pytest.mark.parametrize(
    ("columns", "change"),
    [
        (1, lambda c: c.round(6)),
        (2, lambda c: c.cast(pl.Float32).cast(pl.Float64)),
        (6, lambda c: c.round(2)),
    ],
)
def test_a_copy_that_lost_digits_is_refused(quick, columns, change):
    table = readings(400, 0, columns)
    policy, copy = quick(table, "y"), table.with_columns(change(pl.col(pl.Float64)))
    for given in (copy, shuffled(pl.concat([copy[:200], readings(200, 1, columns)]))):
        with pytest.raises(mr.InputError, match="nearly the same"):
            policy.certify(given)
    for seed, n in enumerate([20, 400, 20000] * 3, start=1):
        assert policy.certify(readings(n, seed, columns)).rows == n


def test_a_fit_to_copies_does_not_take_its_rows_for_chance(quick):
    table = readings(150, 0)
    policy = quick(shuffled(pl.concat([table] * 3)), "y")
    with pytest.raises(mr.InputError, match="beyond chance"):
        policy.certify(pl.concat([table[:20], readings(200, 1)]))


def test_a_file_without_fingerprints_decides_and_issues_no_certificate(quick, tmp_path, caplog):
    table = ticks(300, 0)
    policy = quick(table, "y")
    policy.save(tmp_path / "bare", fingerprints=False)
    assert "fingerprints" not in caplog.text
    policy.save(tmp_path / "whole")
    assert "few possible rows" in caplog.text
    bare = mr.load(tmp_path / "bare")
    assert bare.ledger is None and bare.certificate == policy.certificate
    assert bare.decide(table).equals(policy.decide(table))
    with pytest.raises(mr.InputError, match="without fingerprints"):
        bare.certify(ticks(50, 1))
