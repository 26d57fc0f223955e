"""What holds for every classifier."""

from functools import cached_property

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from minrisk import models

MODELS = [
    models.ConstantClassifier(),
    models.NeighborsClassifier(),
    models.LinearRuleClassifier(),
    models.NaiveBayes(),
    models.GaussianDiscriminant("tied"),
    models.GaussianDiscriminant("full"),
    models.GaussianDiscriminant("diag"),
    models.LogisticRegression(),
    models.BayesianLogisticRegression(),
]


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


@pytest.fixture(params=[2, 3], ids="{} classes".format)
def table(request):
    """Simulated rows: two numbers, a whole number with many ties, and a collinear one-hot group."""
    rng = np.random.default_rng(1)
    y = rng.integers(request.param, size=150)
    numbers = np.round(64 * (rng.normal(size=(150, 2)) + y[:, None])) / 64
    X = np.column_stack([numbers, rng.poisson(1 + y), np.eye(3)[rng.integers(3, size=150)]])
    return X[:120], np.array(["a", "b", "c"])[y[:120]], X[120:]


def output(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.choose(X)


@pytest.mark.slow
@parametrize_with_checks(MODELS)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1.7e9), (np.logspace(-6, 6, 6), 0)]
)
def test_units_and_offsets_change_nothing(model, table, scale, shift):
    X, y, new = table
    expected = output(clone(model).fit(X, y), new)
    assert_allclose(
        output(model.fit(X * scale + shift, y), new * scale + shift), expected, atol=1e-5
    )


def test_weights_equal_repeats_and_zero_equals_none(model, table):
    X, y, new = table
    weights = np.random.default_rng(2).integers(0, 4, len(X))
    expected = output(clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights)), new)
    model.fit(np.vstack([X, X[0] + 1e12]), [*y, "far"], sample_weight=[*weights, 0])
    assert_allclose(output(model, new), expected, atol=1e-8)


def test_a_column_constant_in_the_fitting_rows_is_ignored(model, table):
    X, y, new = table
    expected = output(clone(model).fit(X, y), new)
    model.fit(np.insert(X, 1, 0.1, axis=1), y)
    assert_allclose(output(model, np.insert(new, 1, 1e9, axis=1)), expected, atol=1e-8)


def test_only_constant_columns_give_the_shares(model):
    model.fit(np.ones((40, 2)), [0] * 10 + [1] * 30)
    expected = [[0.25, 0.75]] if hasattr(model, "predict_proba") else [1]
    assert_allclose(output(model, [[1, 5]]), expected, atol=1e-2)


@pytest.mark.parametrize("rows", [1, 5])
def test_one_class(model, table, rows):
    X, _, new = table
    assert set(model.fit(X[:rows], ["only"] * rows).predict(new)) == {"only"}
    if hasattr(model, "predict_dist"):
        assert_array_equal(model.predict_dist(new).logpdf("only"), 0)


def test_more_columns_than_rows_and_a_class_of_one_row(model):
    X = np.random.default_rng(3).normal(size=(20, 40))
    model.fit(X[:12], [0] * 5 + [1] * 6 + [2])
    assert set(model.predict(X)) <= {0, 1, 2}
    if hasattr(model, "predict_dist"):
        assert np.isfinite(model.predict_log_proba(X)).all()


def rebuilt(value):
    """A copy through plain data alone, as a model file makes."""
    if isinstance(value, list | tuple):
        return type(value)(rebuilt(item) for item in value)
    if value is None or isinstance(value, bool | int | float | str | np.ndarray):
        return value
    assert type(value).__module__.startswith("minrisk.")
    made = object.__new__(type(value))
    for name, item in vars(value).items():
        if not isinstance(getattr(type(value), name, None), cached_property):
            vars(made)[name] = rebuilt(item)
    return made


def test_the_fitted_state_is_plain_data(model, table):
    X, y, new = table
    assert_array_equal(output(rebuilt(model.fit(X, y)), new), output(model, new))
