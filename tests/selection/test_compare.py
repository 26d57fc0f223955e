"""Comparing estimators."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from minrisk import InputError, models
from minrisk.distributions import Normal
from minrisk.selection import compare, forward_folds, k_fold, score_weights
from minrisk.selection.merging import all_but_each

RULES = ["k-fold", "holdout", "aic", "bic", "evidence"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3))
    return X, X @ [1, -2, 0] + rng.normal(size=120), rng.integers(4, size=120)


def test_validation_matches_scikit_learn(table):
    X, y, _ = table
    folds = k_fold(len(y), 5)
    peers = {"line": LinearRegression(), "tree": DecisionTreeRegressor(random_state=0)}
    found = compare(peers, X, y, loss="squared")
    errors = {n: (cross_val_predict(m, X, y, cv=folds) - y) ** 2 for n, m in peers.items()}
    for name, each in errors.items():
        assert_allclose(found.scores[name], each.mean())
        assert_allclose(found.standard_errors[name], stats.sem(each))
    assert_allclose(found.gap_errors["tree"], stats.sem(errors["tree"] - errors["line"]))
    assert_allclose(found.best.coef_, LinearRegression().fit(X, y).coef_)
    assert not hasattr(peers["line"], "coef_")
    assert found.weights == {"line": 1, "tree": 0}


@pytest.mark.parametrize(
    "model",
    [
        models.LeastSquares(alpha=3),
        models.BayesianLinearRegression(),
        models.Lasso(0.1),
        models.SubsetAverage(),
        models.NaiveBayes(),
        models.GaussianDiscriminant("full"),
    ],
    ids=repr,
)
def test_merged_statistics_equal_a_refit_and_read_each_row_once(model, table, monkeypatch):
    X, y, w = table
    y = y if hasattr(model, "fit_statistic") else np.where(y > 0, "up", "down")
    folds, total = k_fold(len(y), 4), 0
    for train, test in folds:
        dist = clone(model).fit(X[train], y[train], w[train]).predict_dist(X[test])
        total -= w[test] @ dist.logpdf(y[test])
    fit, seen = type(model).fit, []
    monkeypatch.setattr(
        type(model), "fit", lambda m, X, y, **k: seen.extend(y) or fit(m, X, y, **k)
    )
    found = compare({"m": model}, pd.DataFrame(X).add_prefix("x"), y, sample_weight=w, folds=folds)
    assert_allclose(found.scores["m"], total / w.sum(), rtol=1e-8)
    assert len(seen) <= len(y)


def test_folds_that_are_no_partition_are_refitted(table):
    X, y, _ = table
    both = {"ours": models.LeastSquares(), "theirs": LinearRegression()}
    found = compare(both, X, y, loss="squared", folds=forward_folds(np.arange(120.0)))
    assert_allclose(found.scores["ours"], found.scores["theirs"])


def test_a_fold_too_small_to_fit_alone(table):
    X, y, _ = table
    found = compare([models.GaussianDiscriminant("full", reg_covar=0)], X, y > 0, folds=30)
    assert 0 < found.scores[found.best_name] < np.log(2)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_all_but_each(count):
    class Part(tuple):
        def merge(self, other):
            return Part(self + other)

    expected = [tuple(j for j in range(count) if j != k) for k in range(count)]
    assert all_but_each([Part([k]) for k in range(count)]) == expected


@pytest.mark.slow
@pytest.mark.parametrize("by", RULES)
def test_every_rule_finds_the_degree_in_any_units(by):
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 2, (200, 1))
    y = x[:, 0] ** 3 - x[:, 0] + rng.normal(0, 0.5, 200)
    degrees = {d: models.PolynomialRegression(d) for d in (0, 1, 2, 3, 9)}
    found = compare(degrees, x, y, by=by)
    moved = compare(degrees, 1.7e9 + 1e4 * x, 1e-6 * y, by=by)
    assert found.best_name == found.best.degree
    # Validation may pick a higher degree by chance, but not by more than it says it can tell.
    assert abs(found.scores[3] - found.scores[found.best_name]) <= found.gap_errors.get(3, 0)
    assert_allclose(list(moved.weights.values()), list(found.weights.values()), atol=1e-5)
    means = [w * found.fitted(d).predict(x[:4]) for d, w in found.weights.items()]
    assert_allclose(found.predict_dist(x[:4]).mean(), np.sum(means, axis=0))
    assert str(found).splitlines()[1].startswith(f"{found.best_name} ")


@pytest.mark.parametrize(("by", "score"), [("aic", 17.6127), ("bic", 17.8510)])
def test_a_gaussian_line_has_three_parameters(by, score):
    x = np.arange(1.0, 9)
    y = 2 * x + 0.5 * np.array([1, -1, -1, 1, 1, -1, -1, 1])
    found = compare([models.LeastSquares(), models.PolynomialRegression(1)], x[:, None], y, by=by)
    assert_allclose(list(found.scores.values()), score, atol=5e-5)


@pytest.mark.parametrize("by", ["aic", "bic", "evidence"])
def test_weights_equal_repeats(by, table):
    X, y, w = table
    degrees = [models.PolynomialRegression(d) for d in (1, 2)]
    weighted = compare(degrees, X, y, by=by, sample_weight=w)
    assert weighted.scores == pytest.approx(
        compare(degrees, X.repeat(w, 0), y.repeat(w), by=by).scores
    )


@pytest.mark.parametrize("loss", [None, "zero-one"])
def test_a_class_of_one_row_gives_finite_scores(loss):
    y = np.repeat(["a", "b", "c"], [5, 6, 1])
    X = np.random.default_rng(0).normal(size=(12, 2)) + (y == "a")[:, None]
    candidates = [models.NaiveBayes(), models.GaussianDiscriminant(), LogisticRegression()]
    found = compare(candidates, X, y, folds=3, loss=loss)
    assert np.isfinite([*found.scores.values(), *found.standard_errors.values()]).all()
    assert list(found.best.classes_) == ["a", "b", "c"]


def test_a_model_that_predicts_nan_never_wins(table):
    class Broken(LinearRegression):
        def predict(self, X):
            return np.full(len(X), np.nan)

    found = compare({"broken": Broken(), "line": LinearRegression()}, *table[:2], loss="absolute")
    assert (found.best_name, found.scores["broken"]) == ("line", np.inf)


def test_costs_read_columns(table):
    X, y, w = table
    costs = {"act": {True: 0, False: "amount"}, "wait": {True: "2*amount", False: 0}}
    frame, folds, total = pl.DataFrame(X), k_fold(120), 0
    for train, test in folds:
        p = LogisticRegression().fit(X[train], y[train] > 0).predict_proba(X[test])[:, 1]
        total += (w[test] + 1) @ np.where(p > 1 / 3, y[test] <= 0, 2 * (y[test] > 0))
    one = {"m": LogisticRegression()}
    found = compare(
        one, frame, y > 0, loss=costs, rows=pl.DataFrame({"amount": w + 1}), folds=folds
    )
    assert_allclose(found.scores["m"], total / 120)


def test_holdout_scores_its_share_of_each_class():
    y = np.repeat(["a", "b"], [80, 20])
    found = compare(
        [models.ConstantClassifier()], np.ones((100, 1)), y, by="holdout", loss="zero-one"
    )
    assert found.scores[found.best_name] == pytest.approx(0.2)
    assert found.standard_errors[found.best_name] == pytest.approx(np.sqrt(0.16 / 24))


def test_score_weights():
    assert_allclose(score_weights([1e6, 1e6 + 2 * np.log(3), np.inf], "bic"), [0.75, 0.25, 0])
    assert_allclose(score_weights([0, np.log(3)], "evidence", [0.75, 0.25]), [0.5, 0.5])
    with pytest.raises(InputError, match="NaN"):
        score_weights([1, np.nan], "aic")


@pytest.mark.parametrize(
    ("candidates", "options", "cause"),
    [
        ([], {}, "no candidates"),
        ([models.LeastSquares], {}, "not a distribution"),
        ([LinearRegression()], {}, "give a loss"),
        ([LinearRegression()], {"by": "aic"}, "no log_likelihood"),
        ([models.LeastSquares()], {"by": "evidence"}, "no log_evidence"),
        ([models.LeastSquares()], {"by": "kfold"}, "nearest: 'k-fold'"),
        ([models.LeastSquares()], {"by": "bic", "loss": "squared"}, "takes no loss"),
        ([models.LeastSquares()], {"prior": [1]}, "takes no prior"),
        ([models.LeastSquares()], {"by": "bic", "prior": {"x": 1}}, "name just"),
        ([models.LeastSquares()], {"by": "holdout", "holdout": 1}, "leaves no rows"),
        ([models.LeastSquares()], {"folds": 2.5}, "whole number"),
        ([models.LeastSquares(), models.CountRegression()], {}, "density"),
        ([models.LeastSquares(), models.CountRegression()], {"by": "aic"}, "density"),
        ([models.BayesianLinearRegression(), Normal(0, 1)], {"by": "evidence"}, "flat prior"),
    ],
)
def test_bad_input_is_named(candidates, options, cause, table):
    with pytest.raises(InputError, match=cause):
        compare(candidates, table[0], table[2], **options)
