"""What holds for every regressor."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from minrisk.errors import InputError
from minrisk.models import (
    BayesianLinearRegression,
    ConstantRegressor,
    CountRegression,
    LeastSquares,
    LinearRuleRegressor,
    NeighborsRegressor,
    TransferRegressor,
)
from minrisk.statistics import RegressionStatistic

MERGEABLE = [LeastSquares(), LeastSquares(alpha=3), BayesianLinearRegression()]
DEFAULTS = [ConstantRegressor(), NeighborsRegressor(), LinearRuleRegressor(), CountRegression()]
CHECKED = [*MERGEABLE, *DEFAULTS, TransferRegressor(), LinearRuleRegressor("under=4,over=1")]
MODELS = [*CHECKED, BayesianLinearRegression(0), LinearRuleRegressor("absolute", degree=2)]


def summary(model, X):
    if not hasattr(model, "predict_dist"):
        return model.predict(X)[None]
    dist = model.predict_dist(X)
    assert dist.shape == (len(X),)
    return np.stack([model.predict(X), dist.mean() + dist.std(), *dist.interval(0.77)])


@pytest.mark.slow
@parametrize_with_checks(CHECKED)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1.7e9)])
def test_units_and_offsets_do_not_matter(model, scale, shift, table):
    X, y, _ = table
    expected = summary(clone(model).fit(X, y), X)
    moved = X * scale + shift
    assert_allclose(summary(clone(model).fit(moved, y), moved), expected, atol=1e-4)
    if not isinstance(model, CountRegression):
        found = summary(clone(model).fit(X, y * scale + shift), X)
        assert_allclose((found - shift) / scale, expected, atol=1e-4)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_weights_equal_repeats_and_zero_equals_no_row(model, table):
    X, y, w = table
    weighted = clone(model).fit(X + 1e9 * (w == 0)[:, None], y, w)
    repeated = clone(model).fit(X.repeat(w, axis=0)[::-1], y.repeat(w)[::-1])
    assert_allclose(summary(weighted, X), summary(repeated, X), atol=1e-6)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_column_that_was_constant_is_ignored(model, table):
    X, y, _ = table
    found = summary(clone(model).fit(X, y), X + 1e5 * np.eye(6)[5])
    assert_allclose(found, summary(clone(model).fit(X[:, :5], y), X[:, :5]), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("model", CHECKED, ids=repr)
@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (3, 1), (5, 20), (30, 2)])
@pytest.mark.parametrize("target", ["zero", "constant", "exact", "no input varies"])
def test_degenerate_tables_give_finite_predictions(model, shape, target):
    X, new = np.random.default_rng(0).integers(9, size=(2, *shape)).astype(float)
    y = {"zero": 0, "constant": 7}.get(target, X[:, 0]) + np.zeros(len(X))
    fitted = clone(model).fit(X * (target != "no input varies"), y)
    assert np.isfinite(summary(fitted, new)).all()
    if not isinstance(model, ConstantRegressor | NeighborsRegressor | LinearRuleRegressor):
        assert np.all(fitted.predict_dist(new).var() > 0)
    if target == "constant":
        assert_allclose(fitted.predict(new), 7)


@pytest.mark.parametrize("model", MERGEABLE, ids=repr)
def test_merged_halves_equal_one_pass(model, table):
    X, y, w = table
    first, second = (X[:50], y[:50], w[:50]), (X[50:], y[50:], w[50:])
    expected = summary(clone(model).fit(X, y, w), X)
    for found in (
        clone(model).fit(*first).merge(clone(model).fit(*second)),
        clone(model).partial_fit(*first).partial_fit(*second),
        clone(model).fit_statistic(RegressionStatistic.of(X, y, w)),
    ):
        assert_allclose(summary(found, X), expected, atol=1e-9)


def test_fits_to_different_columns_do_not_merge(table):
    X, y, _ = table
    ab, ba = (LeastSquares().fit(pd.DataFrame(X[:, :2], columns=list(c)), y) for c in ("ab", "ba"))
    assert list(ab.merge(ab).feature_names_in_) == ["a", "b"]
    with pytest.raises(InputError, match="same columns"):
        ab.merge(ba)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (LeastSquares(alpha=-1), "alpha"),
        (BayesianLinearRegression(alpha=np.nan), "alpha"),
        (NeighborsRegressor(0), "n_neighbors"),
        (CountRegression("poison"), "nearest: 'poisson'"),
        (LinearRuleRegressor(degree=1.5), "degree"),
        (LinearRuleRegressor(degree=30), "terms"),
        (LinearRuleRegressor("zero-one"), "any number"),
    ],
)
def test_bad_parameters_are_named(model, cause, table):
    with pytest.raises(InputError, match=cause):
        model.fit(*table)
