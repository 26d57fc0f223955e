import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from threadpoolctl import threadpool_limits

import minrisk as mr

APPROACHES = {"no model", "prediction rule", "probabilistic model", "distribution over models"}


@pytest.fixture(scope="module")
def credit(loans, costs):
    return mr.fit(loans(500), "risk", costs, effort="low")


@pytest.fixture(scope="module")
def stock(sales):
    return mr.fit(sales(300), "y", "under=4,over=1", effort="low")


@pytest.mark.slow
def test_the_leaderboard_has_all_four_approaches(credit, stock):
    for board in (credit.leaderboard, stock.leaderboard):
        assert {entry.approach for entry in board} == APPROACHES
        assert sum(entry.weight for entry in board) == pytest.approx(1)
        assert [e.cv_loss for e in board] == sorted(e.cv_loss for e in board)
        assert board["neighbours"].weight == board["linear-rule"].weight == 0
        assert all(0 < entry.cv_se < entry.cv_loss for entry in board)


@pytest.mark.slow
def test_decisions_are_near_the_best_possible(credit, stock, loans, sales):
    new, chance = loans(5000, 1, truth=True)
    approve = (credit.decide(new)["decision"] == "approve").to_numpy()
    best = np.minimum(5 * chance, 1 - chance).mean()
    assert np.where(approve, 5 * chance, 1 - chance).mean() < 1.06 * best
    new = sales(2000, 1)
    ideal = 3 * new["price"] + stats.norm.ppf(0.8)
    assert (stock.decide(new)["decision"] - ideal).abs().mean() < 0.2


def test_new_costs_need_no_refit(credit, loans):
    decided = credit.decide(
        loans(200, 1), {"yes": {"good": 0, "bad": 1}, "no": {"good": 3, "bad": 0}}
    )
    assert decided.columns[-5:] == ["decision", "expected_loss", "p_bad", "p_good", "caution"]
    p = decided["p_bad"].to_numpy()
    assert (decided["decision"] == "no").to_list() == (p > 0.75).tolist()
    np.testing.assert_allclose(decided["expected_loss"], np.minimum(p, 3 * (1 - p)))


def test_the_callers_kind_of_table_comes_back_in_its_order(credit, loans):
    new = loans(30, 1).drop("risk")
    expected = credit.decide(new)["expected_loss"].to_numpy()
    frame = new.to_pandas().set_index(np.arange(30)[::-1])[["amount", "region", "score"]]
    decided = credit.decide(frame.assign(decision="mine"))
    assert decided.index.equals(frame.index)
    assert set(decided["decision"]) == {"mine"}
    assert set(decided["minrisk_decision"]) <= {"approve", "decline"}
    np.testing.assert_allclose(decided["expected_loss"], expected)
    assert isinstance(credit.decide(new.to_arrow()), pa.Table)
    assert credit.decide(new[7])["expected_loss"][0] == pytest.approx(expected[7])


def test_unseen_categories_and_missing_cells_get_decisions(credit):
    odd = {"score": [None, 1e30, 0.5], "region": ["mars", None, " WEST"], "amount": [None, 1, 2]}
    decided = credit.decide(odd)
    assert decided["expected_loss"].is_finite().all()
    plain = credit.decide(odd | {"region": ["west"] * 3})
    assert decided["p_bad"][2] == pytest.approx(plain["p_bad"][2], rel=1e-14)


def test_a_row_whose_cost_is_unknown_stays_with_no_decision(credit, loans, caplog):
    new = loans(3, 1).with_columns(amount=pl.Series([100, None, 300]))
    costs = {"approve": {"good": 0, "bad": "amount"}, "decline": {"good": 20, "bad": 0}}
    assert credit.decide(new, costs)["decision"].is_null().to_list() == [False, True, False]
    assert "no decision for 1 row" in caplog.text


@pytest.mark.parametrize(
    ("y", "loss", "task"),
    [
        ([0, 1], None, "classification"),
        ([True, False], None, "classification"),
        ([0, 1], "under=5,over=1", "classification"),
        ([1, 2, 3], None, "classification"),
        ([1, 2, 3], "absolute", "count"),
        (range(40), None, "count"),
        (range(-5, 35), None, "regression"),
        ([0.5, 1.5, 4], None, "regression"),
    ],
)
def test_the_task_is_inferred(y, loss, task):
    table = pd.DataFrame({"x": np.sin(np.arange(120)), "y": np.resize(list(y), 120)})
    name = "logistic" if task == "classification" else "least-squares"
    policy = mr.fit(table, "y", loss, candidates=[name], model=name)
    assert policy.task == task
    if task == "classification":
        assert policy.decide(table)["decision"].dtype == table["y"].dtype


@pytest.mark.slow
@pytest.mark.parametrize("model", [None, "least-squares", "linear-rule", "neighbours", "constant"])
def test_a_count_gets_a_whole_decision_that_is_never_negative(model):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    table = {"x": x, "y": rng.poisson(np.exp(x))}
    names = ["count-regression", "least-squares"]
    policy = mr.fit(table, "y", "under=1,over=2", model=model, candidates=names)
    decisions = policy.decide({"x": np.linspace(-9, 3, 50)})["decision"]
    assert decisions.dtype == pl.Int64
    assert decisions.min() >= 0


@pytest.mark.slow
def test_an_amount_that_is_often_zero_is_never_negative():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    table = {"x": x, "y": np.maximum(x + rng.normal(size=300), 0)}
    decided = mr.fit(table, "y", "absolute", effort="low").decide({"x": [-4.0, 2.0]})
    assert decided["decision"].to_list() == [0, pytest.approx(2, abs=0.5)]


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1.7e9)])
def test_units_and_offsets_change_nothing(stock, sales, scale, shift):
    table = sales(300)
    moved = table.select(pl.all() * scale + shift)
    other = mr.fit(moved, "y", "under=4,over=1", effort="low")
    back = (other.decide(moved)["decision"] - shift) / scale
    np.testing.assert_allclose(back, stock.decide(table)["decision"], atol=0.01 if shift else 1e-6)
    assert other.certificate.upper / scale == pytest.approx(stock.certificate.upper, rel=5e-3)


@pytest.mark.slow
def test_the_seed_fixes_everything_whatever_the_threads(credit, loans, costs, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0}, raising=False)
    with threadpool_limits(1):
        again = mr.fit(loans(500), "risk", costs, effort="low")
    assert again.decide(loans(50, 1)).equals(credit.decide(loans(50, 1)))
    assert again.certificate == credit.certificate


@pytest.mark.slow
def test_ids_and_a_column_constant_in_the_fitting_rows_do_no_harm(held_back, stock, sales):
    table = sales(300)
    extra = table.with_columns(
        ref=pl.format("A-{}", pl.int_range(300)), flag=pl.Series(held_back(stock)) * 1e6
    )
    other = mr.fit(extra, "y", "under=4,over=1", effort="low")
    assert other.columns["ref"] == "identifier"
    assert other.decide(extra)["decision"].equals(stock.decide(table)["decision"])


def test_a_class_of_one_row_gives_finite_scores():
    table = {"x": np.sin(np.arange(12.0)), "y": ["a"] * 5 + ["b"] * 6 + ["c"]}
    board = mr.fit(table, "y").leaderboard
    assert all(np.isfinite([e.cv_loss, e.cv_se, e.log_loss or 0]).all() for e in board)


@pytest.mark.slow
@pytest.mark.parametrize("y", [np.arange(100) % 3 > 0, np.sin(np.arange(100.0))])
def test_a_table_with_no_inputs_gets_the_best_constant(y):
    policy = mr.fit({"y": y}, "y")
    assert policy.decide({"y": y})["decision"].n_unique() == 1
    assert not policy.certificate.saving.proven


@pytest.mark.slow
@pytest.mark.parametrize("select", ["k-fold", "holdout", "aic", "bic", "evidence"])
def test_every_rule_of_selection_ships_its_best(sales, select):
    table = sales(300).with_columns(y=pl.col("y") + 2 * pl.col("price") ** 2)
    names = ["least-squares", "bayesian-linear", "quadratic", "splines"]
    board = mr.fit(table, "y", select=select, candidates=names).leaderboard
    judged = [entry for entry in board if entry.score is not None]
    best = (max if select == "evidence" else min)(judged, key=lambda entry: entry.score)
    assert best.name == board.shipped.name
    assert best.name in ("quadratic", "splines", "blend")


def test_aic_is_the_textbook_one_and_weighs_an_average(sales):
    table = sales(100)
    names = ["least-squares", "quadratic"]
    board = mr.fit(table, "y", holdout=0, select="aic", average=True, candidates=names).leaderboard
    squares = np.linalg.lstsq(np.c_[np.ones(100), table["price"], table["other"]], table["y"])[1]
    line, curve = board["least-squares"], board["quadratic"]
    assert line.score == pytest.approx(100 * np.log(2 * np.pi * np.e * squares[0] / 100) + 8, 1e-5)
    assert line.weight / curve.weight == pytest.approx(np.exp((curve.score - line.score) / 2))
