import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import StandardScaler

from minrisk.models import LeastSquares


@pytest.mark.parametrize("halves", [False, True])
@pytest.mark.parametrize(
    ("name", "degree", "digits"), [("longley", 1, 10), ("wampler1", 5, 9), ("filip", 10, 6.5)]
)
def test_nist(data, name, degree, digits, halves):
    rows = np.loadtxt(data / "nist" / f"{name}.csv", delimiter=",", skiprows=1)
    certified = json.loads((data / "nist" / "certified.json").read_text())[name]["coefficients"]
    X, y = rows[:, 1:] ** np.arange(1, degree + 1), rows[:, 0]
    model = LeastSquares()
    for part in np.array_split(np.arange(len(y)), 1 + halves):
        model.partial_fit(X[part], y[part])
    found = np.append(model.intercept_, model.coef_)
    assert_allclose(found, np.array(certified, dtype=float), rtol=10.0**-digits)


def test_columns_of_very_different_sizes(line):
    x, e, _ = line
    model = LeastSquares().fit(np.column_stack([1e4 * x, 0.01 * e]), x[:, 0] + 5 * e)
    assert_allclose(model.coef_, [1e-4, 500], rtol=1e-12)


def test_a_timestamp_input(line):
    x, _, y = line
    assert_allclose(LeastSquares().fit(1.7e9 + 60 * x, y).coef_, [1 / 30], rtol=1e-12)


def test_information_criteria_count_the_variance(line):
    x, _, y = line
    model = LeastSquares().fit(x, y)
    assert model.n_parameters_ == 3
    assert_allclose([model.aic_, model.bic_], [17.6127, 17.8510], atol=5e-5)


@pytest.mark.parametrize("rows", [4, 121])
def test_open_coefficients_are_the_shortest_on_standardised_columns(table, rows):
    X, y = table[0][:rows], table[1][:rows]
    scaler = StandardScaler().fit(X)
    shortest = np.linalg.pinv(scaler.transform(X), rcond=1e-10) @ (y - y.mean())
    assert_allclose(LeastSquares().fit(X, y).coef_, shortest / scaler.scale_, atol=1e-9)


def test_ridge_on_several_targets(table):
    X, y, w = table
    Y, Z = np.column_stack([y, np.sqrt(y)]), StandardScaler().fit(X, sample_weight=w).transform(X)
    expected = Ridge(alpha=20).fit(Z, Y, w).predict(Z)
    spread = np.sqrt(np.average((Y - expected) ** 2, axis=0, weights=w))
    model = LeastSquares(alpha=20).fit(X, Y, w)
    assert model.coef_.shape == (2, 6)
    assert_allclose(model.predict(X), expected, atol=1e-9)
    assert_allclose(model.predict_dist(X).logpdf(Y), stats.norm.logpdf(Y, expected, spread))
    assert_allclose(model.log_likelihood_, np.sum(w @ stats.norm.logpdf(Y, expected, spread)))
    gram = Z.T * w @ Z
    assert_allclose(
        model.n_parameters_ / 2, 2 + np.trace(gram @ np.linalg.inv(gram + 20 * np.eye(6)))
    )


def test_no_intercept(table):
    X, y = table[0][:, [0, 1, 5]], table[1]
    model = LeastSquares(fit_intercept=False).fit(X, y)
    assert model.intercept_ == 0
    assert_allclose(model.coef_, LinearRegression(fit_intercept=False).fit(X, y).coef_)
