"""Merged parts and successive partial fits equal one fit, for every model that offers them."""

from functools import reduce

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError

from minrisk import InputError, models

MODELS = [
    models.ConstantRegressor(),
    models.LeastSquares(),
    models.LeastSquares(alpha=3),
    models.BayesianLinearRegression(),
    models.Lasso(),
    models.SubsetAverage(),
    models.PolynomialRegression(0),
    models.PolynomialRegression(2),
    models.PolynomialRegression(3),
    models.TransferRegressor(),
    models.ConstantClassifier(),
    models.NaiveBayes(),
    models.GaussianDiscriminant("tied"),
    models.GaussianDiscriminant("full"),
    models.PCA(3),
    models.ProbabilisticPCA(),
    models.ProbabilisticPCA(2),
    models.FisherProjection(),
    models.FisherProjection(2),
    models.RandomProjection(),
]
WIDE = [m for m in MODELS if hasattr(m, "transform")]
CUTS = {"halves": [60], "one row first": [1], "one row last": [119], "many": [1, 2, 4, 30, 31, 90]}


def rows(model, n=120, d=4):
    """Simulated rows in order of class, so that parts lack classes. One column is 0 or 1."""
    rng = np.random.default_rng(0)
    codes = np.sort(np.arange(n) % 3)[::-1]
    X = rng.normal(size=(n, d)) @ (np.eye(d) + 0.4) + 3 * rng.normal(size=(3, d))[codes]
    X = np.column_stack([X, np.arange(n) > n / 3])
    y = 2 * X[:, 0] + X[:, 1] ** 2 / 9 + rng.normal(size=n)
    return X, y if is_regressor(model) else np.array(["a", "bb", "c"])[codes], 0.5 + rng.random(n)


def output(model, X):
    if hasattr(model, "transform"):
        density = [model.score_samples(X)] if hasattr(model, "score_samples") else []
        return np.column_stack([model.transform(X), *density])
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    dist = model.predict_dist(X)
    return np.column_stack([dist.mean(), dist.std()])


def check(model, X, y, w, cuts, tolerance=1e-9):
    whole, streamed, apart = clone(model).fit(X, y, sample_weight=w), clone(model), []
    for part in np.split(np.arange(len(X)), cuts):
        streamed.partial_fit(X[part], y[part], sample_weight=w[part])
        apart.append(clone(model).partial_fit(X[part], y[part], sample_weight=w[part]))
    for found in streamed, *(reduce(type(model).merge, each) for each in (apart, apart[::-1])):
        assert_allclose(output(found, X), output(whole, X), rtol=tolerance, atol=tolerance)
        for name in ("log_likelihood_", "log_evidence_", "n_parameters_", "dimension_weights_"):
            if hasattr(whole, name):
                assert_allclose(getattr(found, name), getattr(whole, name), tolerance, tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("cuts", CUTS)
def test_parts_equal_one_fit(model, cuts):
    check(model, *rows(model), CUTS[cuts])


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_parts_equal_one_fit_in_other_units(model):
    X, y, w = rows(model)
    check(model, 1e-6 * X, y, w, CUTS["many"])
    check(model, X + 1.7e9, y, w, CUTS["many"], 1e-4)  # the rows themselves keep 7 decimals


@pytest.mark.parametrize("model", WIDE, ids=repr)
def test_parts_of_a_wide_table(model):
    check(model, *rows(model, 15, 60), [1, 3, 9])


@pytest.mark.slow
def test_a_polynomial_with_constant_columns_and_terms():
    X, y, _ = rows(models.LeastSquares())
    X = np.column_stack([X[:, :2], np.full(120, 0.1), np.repeat([-1, 1], 60)])
    for cuts in CUTS.values():
        check(models.PolynomialRegression(3), X, y, np.ones(120), cuts)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_merging_changes_neither_part_and_fit_starts_afresh(model):
    X, y, _ = rows(model)
    first, second = (clone(model).fit(X[k::2], y[k::2]) for k in (0, 1))
    before = output(first, X), output(second, X)
    both = first.merge(second)
    assert_allclose((output(first, X)), before[0], rtol=0)
    assert_allclose((output(second, X)), before[1], rtol=0)
    assert_allclose(output(both.fit(X[::2], y[::2]), X), before[0])


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_other_columns_do_not_merge(model):
    X, y, _ = rows(model)
    ours, theirs = (clone(model).fit(pd.DataFrame(X, columns=[*c]), y) for c in ("abcde", "bacde"))
    assert list(ours.merge(ours).feature_names_in_) == list("abcde")
    for other in theirs, clone(model).fit(X[:, :4], y):
        with pytest.raises(InputError):
            ours.merge(other)


def test_only_these_models_have_the_methods():
    for method in "partial_fit", "merge":
        having = {name for name in models.__all__ if hasattr(getattr(models, name), method)}
        assert having == {type(model).__name__ for model in MODELS}


def test_what_would_not_equal_one_fit_is_refused():
    X, y, _ = rows(models.LeastSquares())
    with pytest.raises(InputError, match="same degree"):
        models.PolynomialRegression(2).fit(X, y).merge(models.PolynomialRegression(1).fit(X, y))
    with pytest.raises(InputError, match="one kind"):
        models.PCA().fit(X).merge(models.ProbabilisticPCA().fit(X))
    gaps = np.where(np.eye(*X.shape), np.nan, X)
    whole, partial = models.ProbabilisticPCA(1).fit(X), models.ProbabilisticPCA(1).fit(gaps)
    for attempt, argument in (
        (whole.merge, partial),
        (whole.partial_fit, gaps),
        (partial.partial_fit, X),
    ):
        with pytest.raises(InputError, match="missing cells"):
            attempt(argument)


def test_fisher_has_no_fit_until_it_has_two_classes():
    X, y, _ = rows(models.FisherProjection())
    with pytest.raises(NotFittedError):
        models.FisherProjection().partial_fit(X[:9], y[:9]).transform(X)
    with pytest.raises(InputError, match="two classes"):
        models.FisherProjection().fit(X[:9], y[:9])


def test_a_class_named_in_advance_has_no_chance_yet():
    model = models.ConstantClassifier().partial_fit([[0], [0]], ["b", "c"], classes=["a", "b", "c"])
    assert_allclose(model.predict_proba([[0]]), [[0, 0.5, 0.5]])
