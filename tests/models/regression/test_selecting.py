"""The models that choose a degree, a penalty or columns."""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats
from sklearn import linear_model
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from minrisk import InputError
from minrisk.models import (
    Lasso,
    LassoCV,
    LeastSquares,
    PolynomialRegression,
    RidgeCV,
    SparseLogisticRegression,
    SubsetAverage,
)
from minrisk.models.regression import subsets
from minrisk.models.regression.zellner import bayes_factors
from minrisk.selection import k_fold
from minrisk.statistics import RegressionStatistic

MODELS = [Lasso(), PolynomialRegression(), SubsetAverage(), RidgeCV(cv=3), LassoCV(cv=3)]


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5)) @ (np.eye(5) + 0.4)
    return X, X @ [1, -0.4, 0, 0, 0.2] + rng.normal(size=60)


def summary(model, X):
    dist = model.predict_dist(X)
    assert_allclose(model.predict(X), dist.mean(), rtol=1e-9, atol=1e-5 * dist.std().max())
    return np.stack([dist.mean(), dist.mean() + dist.std()])


@pytest.mark.slow
@parametrize_with_checks(
    [*MODELS[:2], SubsetAverage(n_iter=300), *MODELS[3:], SparseLogisticRegression()]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1.7e9)])
def test_units_and_offsets_do_not_matter(model, scale, shift, table):
    X, y, _ = table
    expected, moved = summary(clone(model).fit(X, y), X), X * scale + shift
    found = summary(clone(model).fit(moved, y * scale + shift), moved)
    assert_allclose((found - shift) / scale, expected, atol=1e-3)


@pytest.mark.parametrize("model", MODELS[:3], ids=repr)
def test_weights_equal_repeats(model, table):
    X, y, w = table
    repeated = clone(model).fit(X.repeat(w, axis=0), y.repeat(w))
    assert_allclose(summary(clone(model).fit(X, y, w), X), summary(repeated, X), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("model", [*MODELS, SubsetAverage(n_iter=100)], ids=repr)
@pytest.mark.parametrize("shape", [(3, 1), (5, 8), (30, 2)])
@pytest.mark.parametrize("target", ["zero", "constant", "exact", "no input varies"])
def test_degenerate_tables_give_finite_predictions(model, shape, target, monkeypatch):
    if getattr(model, "n_iter", 0) == 100:
        monkeypatch.setattr(subsets, "_MOST_ENUMERATED", 0)
    X, new = np.random.default_rng(0).integers(9, size=(2, *shape)).astype(float)
    y = {"zero": 0, "constant": 7}.get(target, X[:, 0]) + np.zeros(len(X))
    dist = clone(model).fit(X * (target != "no input varies"), y).predict_dist(new)
    assert np.isfinite([dist.mean(), dist.var()]).all()
    if target == "constant":
        assert_allclose(dist.mean(), 7)


def test_a_polynomial_is_least_squares_with_classical_intervals(line):
    x, _, y = line
    assert_allclose(
        PolynomialRegression(3).fit(x, y).predict(x), np.polyval(np.polyfit(x[:, 0], y, 3), x[:, 0])
    )
    dist = PolynomialRegression(1).fit(x, y).predict_dist([[4.5]])
    assert_allclose([dist.df, dist.scale], [[6], [0.612372]], atol=1e-6)
    assert_allclose(PolynomialRegression(0).fit(x, y).predict(x), y.mean())


def test_lasso_matches_scikit_learn_on_standardised_rows(rows):
    X, y = rows
    ours, theirs = Lasso(0.05).fit(X, y), linear_model.Lasso(0.05, tol=1e-12)
    theirs.fit(stats.zscore(X), stats.zscore(y))
    assert_allclose(ours.coef_ * X.std(axis=0) / y.std(), theirs.coef_, atol=1e-8)
    assert ours.n_parameters_ == np.count_nonzero(theirs.coef_) + 2 < 7
    assert_allclose(ours.log_likelihood_, ours.predict_dist(X).logpdf(y).sum())


@pytest.mark.parametrize("classes", [2, 3])
def test_sparse_logistic_matches_scikit_learn(classes, rows):
    X, y = rows
    labels = np.argsort(np.argsort(y)) * classes // len(y)
    theirs = linear_model.LogisticRegression(C=0.3, l1_ratio=1, solver="saga", random_state=0)
    if theirs.get_params().get("penalty") == "l2":  # before 1.8, l1_ratio alone is ignored
        theirs.set_params(penalty="elasticnet")
    theirs.set_params(tol=1e-10, max_iter=10**5).fit(stats.zscore(X), labels)
    ours = SparseLogisticRegression(0.3).fit(X * 1e3 + 1.7e9, labels)
    assert_allclose(
        ours.predict_proba(X * 1e3 + 1.7e9), theirs.predict_proba(stats.zscore(X)), atol=1e-6
    )
    assert np.array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert (ours.coef_ == 0).any()


@pytest.mark.parametrize(("chooser", "model"), [(RidgeCV, LeastSquares), (LassoCV, Lasso)])
def test_a_validated_penalty_equals_refitting(chooser, model, rows):
    X, y = rows
    alphas, w = [0.3, 0.01, 30, 0.1], np.arange(60) % 3 + 1
    found = chooser(alphas, cv=4, random_state=2).fit(X, y, w)
    errors = np.array(
        [
            [
                w[b] @ (model(alpha).fit(X[a], y[a], w[a]).predict(X[b]) - y[b]) ** 2
                for alpha in alphas
            ]
            for a, b in k_fold(60, 4, 2)
        ]
    )
    assert_allclose(
        found.mse_path_, errors.T / [w[b].sum() for _, b in k_fold(60, 4, 2)], rtol=1e-7
    )
    assert found.alpha_ == alphas[errors.sum(axis=0).argmin()]
    assert_allclose(found.predict(X), model(found.alpha_).fit(X, y, w).predict(X))


@pytest.mark.parametrize("case", ["plain", "timestamps", "collinear", "weighted", "one heavy row"])
def test_the_statistic_of_many_rows_equals_that_of_merged_batches(case):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(6000, 3)), np.full(6000, 0.1)])
    y, w = X[:, 0] + rng.normal(size=6000), np.ones(6000)
    X[:, 0] += 1.7e9 * (case == "timestamps")
    X[:, 2] = X[:, 1] + 1e-6 * X[:, 2] if case == "collinear" else X[:, 2]
    w = rng.integers(5, size=6000) if case == "weighted" else w
    w[1] = 1e12 if case == "one heavy row" else w[1]
    halves = (RegressionStatistic.of(X[k::2], y[k::2], w[k::2]) for k in (0, 1))
    merged = LeastSquares().fit_statistic(RegressionStatistic.merge(*halves))
    whole = LeastSquares().fit(X, y, w)
    assert_allclose([*whole.coef_, whole.variance_], [*merged.coef_, merged.variance_], rtol=1e-7)
    X[5001, 1], w[5001] = np.inf, 1
    with pytest.raises(InputError, match="finite"):
        RidgeCV(cv=[(np.arange(10), np.arange(10, 6000))]).fit(X, y, w)


@pytest.mark.parametrize("n", [8, 47, 100_000])
@pytest.mark.parametrize(("unexplained", "size"), [(1, 0), (0.99, 1), (0.2, 5), (1e-9, 2)])
def test_the_zellner_siow_integral(n, unexplained, size):
    t = np.linspace(-10, 90, 50_001)
    logs = (n - 1 - size) / 2 * np.log1p(np.exp(t)) - (n - 1) / 2 * np.log1p(
        np.exp(t) * unexplained
    )
    logs += stats.invgamma(0.5, scale=n / 2).logpdf(np.exp(t)) + t
    found = bayes_factors(np.array([unexplained]), np.array([size]), n)[0]
    assert_allclose(found, special.logsumexp(logs) + np.log(t[1] - t[0]), atol=1e-6)


def test_subsets_match_a_fit_to_each(rows):
    X, y = rows
    g, new, masks = 60, X[:3] + 1, np.array(list(itertools.product([False, True], repeat=5)))
    logs, densities, total = [], [], np.sum((y - y.mean()) ** 2)
    for mask in masks:
        A, at = (X - X.mean(axis=0))[:, mask], (new - X.mean(axis=0))[:, mask]
        V = np.linalg.inv(A.T @ A) * g / (1 + g)
        b = V @ A.T @ y
        left = total - y @ A @ b
        logs.append(mask.sum() * (np.log(0.3 / 0.7) - np.log1p(g) / 2) - 59 / 2 * np.log(left))
        spread = left / 59 * (1 + 1 / 60 + np.sum(at @ V * at, axis=1))
        densities.append(stats.t(59, y.mean() + at @ b, np.sqrt(spread)).pdf(y[:3]))
    weights, found = special.softmax(logs), SubsetAverage(g, 0.3).fit(X, y)
    assert_allclose(found.inclusion_, weights @ masks)
    assert_allclose(found.predict_dist(new).pdf(y[:3]), weights @ densities)


def test_evidence_is_the_product_of_predictives(rows):
    """For a row at the others' mean input, which leaves the prior as it was."""
    X, y = rows
    centre, model = X.mean(axis=0)[None], SubsetAverage(g=20)
    before, after = clone(model).fit(X, y), clone(model).fit(np.vstack([X, centre]), [*y, 1.5])
    dist = before.predict_dist(centre)
    assert_allclose(after.log_evidence_ - before.log_evidence_, dist.logpdf(1.5))
    assert_allclose(
        integrate.trapezoid(dist.pdf(np.linspace(-20, 20, 401)[:, None]), dx=0.1, axis=0), 1
    )


@pytest.mark.slow
def test_the_chain_agrees_with_enumeration(rows, monkeypatch):
    X, y = rows
    X = np.column_stack([X, X[:, 0], np.ones(60), np.random.default_rng(1).normal(size=(60, 5))])
    exact = SubsetAverage().fit(X, y)
    assert_allclose(exact.inclusion_[[0, 5, 6]], [0.5, 0.5, 0], atol=1e-3)
    monkeypatch.setattr(subsets, "_MOST_ENUMERATED", 0)
    chain = SubsetAverage().fit(X, y)
    assert_allclose(chain.inclusion_, exact.inclusion_, atol=0.03)
    assert_allclose(chain.predict(X), exact.predict(X), atol=0.03)
    assert np.array_equal(*(SubsetAverage(n_iter=50).fit(X, y).coef_ for _ in range(2)))


def test_published_inclusion_probabilities_for_us_crime(data):
    index = json.loads((data / "index.json").read_text())
    entries = index.values() if isinstance(index, dict) else index
    published = next(e for e in entries if e["file"] == "uscrime.csv")["published"]
    table = pl.read_csv(data / "uscrime.csv").with_columns(pl.exclude("So").log())
    X = table.drop("crime_rate")
    found = SubsetAverage().fit(X, table["crime_rate"])
    expected = [published["inclusion_probability"][name] for name in X.columns]
    assert_allclose(found.inclusion_, expected, atol=0.02)
    assert_allclose(found.weights_ @ found.subsets_, found.inclusion_, atol=0.02)
    assert np.array(X.columns)[found.subsets_[0]].tolist() == published["top_model"]["variables"]
