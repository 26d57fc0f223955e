"""Unlabelled rows, suggested rows and a related model, on simulated tables."""

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.cli import main

CHEAP = {"candidates": ["bayesian-logistic"]}
EM = {"candidates": ["lda", "em-lda"]}


def blobs(n, seed, labels=None, apart=1.0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    table = pl.DataFrame(rng.normal(size=(n, 12)) + apart * y[:, None]).with_columns(y=y)
    return table.with_columns(pl.when(pl.int_range(n) < (labels or n)).then("y"))


def rings(n, seed, name="y", labels=("in", "out")):
    X = np.random.default_rng(seed).normal(size=(n, 3))
    outcome = np.where(np.hypot(X[:, 0], X[:, 1]) < 1.2, *labels)
    return pl.DataFrame(X).with_columns(pl.Series(name, outcome))


def errors(policy, table):
    return (policy.decide(table)["decision"] != table[policy.target.name]).mean()


@pytest.mark.slow
def test_unlabelled_rows_help_where_the_classes_are_clusters():
    table, new = blobs(1000, 0, labels=20), blobs(4000, 1)
    policy = mr.fit(table, "y", holdout=0, **EM)
    assert "their inputs help em-lda" in " ".join(policy.notes)
    plain = mr.fit(table[:20], "y", holdout=0, candidates=["lda"])
    assert errors(policy, new) < 0.06 < errors(plain, new)
    assert policy.certify(new).rows == 4000
    with pytest.raises(mr.InputError, match="before they had a target"):
        policy.certify(blobs(1000, 0)[500:])


@pytest.mark.slow
def test_unlabelled_rows_are_passed_over_where_clusters_mislead():
    rng = np.random.default_rng(0)
    x, cluster = rng.normal(size=2000), rng.choice([-3, 3], 2000) + rng.normal(0, 0.3, 2000)
    table = pl.DataFrame({"x": x, "z": cluster}).with_columns(
        y=pl.when(pl.int_range(2000) < 60).then(pl.col("x") > 0)
    )
    policy = mr.fit(table, "y", holdout=0, **EM)
    assert "em-lda" not in policy.predictor.members
    assert "not learned from" in " ".join(policy.notes)


@pytest.mark.slow
def test_held_back_rows_are_not_learned_from_even_unlabelled(
    held_back,
):
    table = blobs(600, 0, labels=120)
    policy = mr.fit(table, "y", model="em-lda", **EM)
    moved = table.with_columns(pl.col("column_0") + 50.0 * pl.Series(held_back(policy)))
    other = mr.fit(moved, "y", model="em-lda", **EM)
    assert other.decide(table).equals(policy.decide(table))


@pytest.mark.slow
@pytest.mark.parametrize(("miss", "threshold"), [(1, 0.5), (9, 0.1)])
def test_suggestions_lie_where_the_costs_turn_the_decision(loans, miss, threshold):
    costs = {"approve": {"good": 0, "bad": miss}, "decline": {"good": 1, "bad": 0}}
    policy = mr.fit(loans(200), "risk", costs, **CHEAP)
    pool = loans(3000, 1).drop("risk")
    picked = policy.suggest(pl.concat([pool, pool]), 15)
    assert len(picked.unique()) == 15 and picked["minrisk_suggested"].all()
    assert np.abs(policy.predict_dist(picked).pdf("bad") - threshold).max() < 0.06
    assert picked["region"].n_unique() > 1 and picked["amount"].std() > pool["amount"].std() / 2


def test_a_small_pool_is_given_whole_but_for_rows_that_need_no_label(sales, quick):
    policy = quick(sales(100), "y")
    pool = sales(10, 1).with_columns(pl.when(pl.int_range(10) < 3).then("y"))
    picked = policy.suggest(pool.to_pandas())
    assert sorted(picked.index) == list(range(3, 10))
    with pytest.raises(mr.InputError, match="suggested already"):
        policy.suggest(picked)


@pytest.mark.slow
@pytest.mark.parametrize("in_place", [False, True])
def test_suggested_rows_never_enter_a_certificate(held_back, loans, quick, in_place):
    whole = loans(1000).with_row_index("id")
    known = pl.col("id") < 400
    table = whole.with_columns(pl.when(known).then("risk")) if in_place else whole.filter(known)
    first = quick(table, "risk")
    ids = first.suggest(whole.filter(~known).drop("risk"), 60)["id"]
    picked = pl.col("id").is_in(ids.to_list())
    whole = whole.with_columns(minrisk_suggested=pl.when(picked).then(True))
    kept = known | picked
    table = whole.with_columns(pl.when(kept).then("risk")) if in_place else whole.filter(kept)

    second = quick(table, "risk")
    assert second.fitted_rows == first.fitted_rows + 60
    assert np.array_equal(held_back(second)[:400], held_back(first)[:400])
    assert "minrisk_suggested" not in second.columns
    assert "leaves out 60 rows picked" in str(second.certificate)
    assert first.certify(whole.filter(kept)).rows == first.certificate.rows
    with pytest.raises(mr.InputError, match="no random sample"):
        first.certify(whole.filter(picked))


@pytest.fixture(scope="module")
def source():
    return mr.fit(rings(800, 0, "old"), "old", candidates=["splines"], holdout=0)


@pytest.mark.slow
@pytest.mark.parametrize("labels", [("in", "out"), ("yes", "no")])
def test_a_related_model_is_worth_many_labels(source, labels, tmp_path):
    few, new = rings(30, 1, labels=labels), rings(1000, 2, labels=labels)
    policy = mr.fit(few, "y", holdout=0, transfer_from=source, **CHEAP)
    assert errors(policy, new) < 0.08 < 0.3 < errors(mr.fit(few, "y", holdout=0, **CHEAP), new)
    policy.save(tmp_path / "m")
    assert mr.load(tmp_path / "m").decide(new).equals(policy.decide(new))
    assert "transferred from never saw" in str(policy.certify(new))
    with pytest.raises(mr.InputError, match="learned from some of these rows"):
        policy.certify(rings(800, 0, labels=labels))


@pytest.mark.slow
def test_an_unrelated_model_changes_nothing(source):
    table = rings(80, 1).with_columns(y=pl.col("column_2") > 0)
    fits = [
        mr.fit(table, "y", holdout=0, transfer_from=source, model=name, **CHEAP)
        for name in ("transfer", "bayesian-logistic")
    ]
    assert "does not help" in " ".join(fits[0].notes)
    np.testing.assert_allclose(*(fit.predict_dist(table).probabilities for fit in fits))


@pytest.mark.slow
def test_a_number_transfers_across_units(sales):
    curved = pl.col("y") + 4 * pl.col("other") ** 2
    source = mr.fit(sales(600).with_columns(curved), "y", candidates=["splines"], holdout=0)
    few, new = (sales(n, n).with_columns(1e4 - 1000 * curved) for n in (25, 1000))
    policy = mr.fit(few, "y", holdout=0, transfer_from=source, candidates=["bayesian-linear"])
    assert np.median(np.abs(policy.decide(new)["decision"] - new["y"])) < 1000


@pytest.mark.parametrize("name", ["old", "y"])
def test_rows_that_the_source_learned_from_are_refused(source, name):
    with pytest.raises(mr.InputError, match="learned from some of these rows"):
        mr.fit(rings(800, 0, name)[:100], name, transfer_from=source, **CHEAP)


@pytest.mark.slow
def test_the_source_never_reads_the_new_target(sales, quick):
    source = quick(sales(300), "y")
    policy = mr.fit(
        sales(200, 1).drop("y"),
        "price",
        transfer_from=source,
        model="transfer",
        candidates=["bayesian-linear"],
    )
    assert policy.certificate.estimate > 0.5


@pytest.mark.slow
def test_the_commands(source, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source.save("old.minrisk")
    rings(80, 1).write_csv("few.csv")
    rings(300, 2).drop("y").write_csv("pool.csv")
    fit = "fit few.csv --target y --transfer-from old.minrisk --candidates logistic -o"
    assert main([*fit.split(), "old.minrisk"]) == 2
    assert main([*fit.split(), "new.minrisk"]) == 0
    assert main(["suggest", "new.minrisk", "pool.csv", "--rows", "7", "-o", "picked.csv"]) == 0
    assert "enters with a factor" in capsys.readouterr().err
    picked = pl.read_csv("picked.csv")
    assert len(picked) == 7 and picked["minrisk_suggested"].all()
    assert np.abs(np.hypot(picked["column_0"], picked["column_1"]) - 1.2).max() < 0.3


@pytest.mark.slow
def test_what_suggest_adds_is_no_input(loans, quick):
    table = loans(200)
    picked = quick(table, "risk").suggest(loans(300, 1).rename({"risk": "truth"}))
    both = pl.concat([table, picked.rename({"truth": "risk"})], how="diagonal")
    assert set(quick(both, "risk").columns) == {"score", "region", "amount"}
